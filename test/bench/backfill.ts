// One label onto every Pod, by podmark and by its rivals. Each is running already, kubectl aside, and
// is timed from the moment it is asked to its last patch.
import { setTimeout } from "node:timers/promises";
import { waitFor } from "../../infra/sandbox/wait.js";
import { parsePolicy, plan, sourcesFrom } from "../../shared/index.js";
import { settings } from "../support/factories.js";
import { type Arena, NAMESPACE, POLICY } from "./support/arena.js";
import { inTurns, median, type Row, whole } from "./support/figures.js";
import { fromRoot, NODE, start, startPodmark } from "./support/programs.js";
import { startStack } from "./support/stack.js";

/** Long enough for the scan at the start, and two sweeps. */
const SILENCE_MS = 5000;
const READY = '"msg":"ready"';
const PATCHED = '"msg":"patched"';

/** The very patch that podmark would send. */
export function patcher({ owners }: Arena) {
  const sources = sourcesFrom(owners, settings());
  const policies = [parsePolicy(POLICY, sources.settings)];
  return ({ metadata }) => ({
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    ...plan(policies, { apiVersion: "v1", kind: "Pod", metadata }, sources).patch,
  });
}

function contenders(arena: Arena, stack: Awaited<ReturnType<typeof startStack>>) {
  const { sandbox, size } = arena;

  async function rateOf(work: () => Promise<unknown>) {
    const began = performance.now();
    await work();
    return (size * 1000) / (performance.now() - began);
  }

  /** Applies the policy, and also counts the requests until it is Ready. */
  async function withPolicy(patched: () => Promise<unknown>) {
    const before = await arena.requests();
    const rate = await rateOf(() => Promise.all([arena.applyPolicy(), patched()]));
    await arena.policyReady();
    return { rate, requests: ((await arena.requests()).all - before.all) / size };
  }

  /** A restart and a sweep, with nothing to do. */
  async function writesOnceSettled() {
    const before = await arena.requests();
    const again = startPodmark(["run", "--kubeconfig", sandbox.kubeconfig, "--sweep-interval", "2s"]);
    await again.printed(READY);
    await setTimeout(SILENCE_MS);
    await again.stop();
    return (await arena.requests()).writes - before.writes;
  }

  return {
    async "bare loop"() {
      const patchOf = patcher(arena);
      const patches = (await arena.pods()).map((pod) => [pod.metadata.name, patchOf(pod)] as const);
      return {
        rate: await rateOf(() => arena.limit.map(patches, ([name, patch]) => arena.patch(name, patch))),
      };
    },
    async "podmark run"() {
      const podmark = startPodmark(["run", "--kubeconfig", sandbox.kubeconfig]);
      await podmark.printed(READY);
      await arena.still();
      const result = { ...(await withPolicy(() => podmark.printed(PATCHED, size))), ...podmark.usage() };
      await podmark.stop();
      const writes = await writesOnceSettled();
      await arena.deletePolicy();
      return { ...result, writes };
    },
    async informer() {
      const informer = start(NODE, [fromRoot("test/bench/rivals/informer.mjs"), sandbox.kubeconfig]);
      await informer.printed("ready");
      await arena.still();
      informer.signal("SIGUSR2");
      const result = { rate: await rateOf(() => informer.printed("patched", size)), ...informer.usage() };
      await informer.stop();
      return result;
    },
    async kubectl() {
      const flags = [
        `--kubeconfig=${sandbox.kubeconfig}`,
        `--cache-dir=${sandbox.dir}/cache`,
        "-n",
        NAMESPACE,
      ];
      const args = [...flags, "label", "pods", "--all", "team=a"];
      return { rate: await rateOf(() => start(sandbox.binaries.kubectl, args).printed("labeled", size)) };
    },
    async SQS() {
      const stop = await stack.connect();
      const logs = stack.instances.map(({ output }) => ({ output, read: output().length }));
      let patched = 0;
      function done() {
        for (const log of logs) {
          const fresh = log.output().slice(log.read);
          const lines = fresh.slice(0, fresh.lastIndexOf("\n") + 1);
          log.read += lines.length;
          patched += lines.split(PATCHED).length - 1;
        }
        return patched >= size;
      }
      const result = await withPolicy(() => waitFor("the backfill", done));
      await stop();
      await arena.deletePolicy();
      return result;
    },
  };
}

export async function backfill(arena: Arena, rounds: number): Promise<Row[]> {
  const stack = await startStack(arena);
  const only = process.env.BENCH_ONLY?.split(",");
  const runs = Object.entries(contenders(arena, stack))
    .filter(([name]) => only?.includes(name) ?? true)
    .map(([name, run]) => [
      name,
      async () => {
        const result = await run();
        await arena.reset();
        return result;
      },
    ]);
  const results = await inTurns<Record<string, number>>(rounds, Object.fromEntries(runs)).finally(
    stack.close,
  );
  if (only) return [];

  const of = (name: string, figure = "rate") => median(results[name].map((result) => result[figure]));
  function beside(measure: string, ours: string, theirs: string, least: number): Row {
    const ratio = median(results[ours].map(({ rate }, round) => rate / results[theirs][round].rate));
    const result = `${ratio.toFixed(2)} times: ${whole(of(ours))} and ${whole(of(theirs))} Pods a second`;
    return { measure, result, target: least === 1 ? "faster" : `at least ${least}`, met: ratio >= least };
  }
  const [ours, theirs] = [of("podmark run", "peakMiB"), of("informer", "peakMiB")];
  const requests = [of("podmark run", "requests"), of("SQS", "requests")];
  const writes = results["podmark run"].reduce((sum, result) => sum + result.writes, 0);
  return [
    beside(
      `Backfill of ${whole(arena.size)} Pods with \`podmark run\`, beside a bare loop`,
      "podmark run",
      "bare loop",
      0.8,
    ),
    beside("The same, beside `kubectl label --all`", "podmark run", "kubectl", 2),
    beside("The same, beside an informer controller", "podmark run", "informer", 1),
    {
      measure: "Peak memory of those two",
      result: `${whole(ours)} and ${whole(theirs)} MiB`,
      target: "less",
      met: ours < theirs,
    },
    beside("Through SQS and the packaged handler, beside the bare loop", "SQS", "bare loop", 0.6),
    {
      measure: "API requests for each Pod changed",
      result: `${requests[0].toFixed(2)}, and ${requests[1].toFixed(2)} through SQS`,
      target: "at most 1.1",
      met: Math.max(...requests) <= 1.1,
    },
    { measure: "Writes once settled", result: String(writes), target: "none", met: writes === 0 },
  ];
}
