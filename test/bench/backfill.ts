// One label onto every Pod, by podmark and by its rivals. Programs are timed from their start to their last patch.
import { waitFor } from "../../infra/sandbox/wait.js";
import { parsePolicy, plan, sourcesFrom } from "../../shared/index.js";
import { settings } from "../support/factories.js";
import { type Arena, NAMESPACE, POLICY } from "./support/arena.js";
import { inTurns, median, type Row, whole } from "./support/figures.js";
import { fromRoot, NODE, start, startPodmark } from "./support/programs.js";
import { startStack } from "./support/stack.js";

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
  const rateSince = (began: number) => (size * 1000) / (performance.now() - began);

  /** Also counts the requests until the policy is Ready. */
  async function withPolicy<T>(backfill: (settled: () => Promise<number>) => Promise<T>) {
    await arena.applyPolicy();
    const before = await arena.requests();
    const result = await backfill(async () => {
      await arena.policyReady();
      return ((await arena.requests()).all - before.all) / size;
    });
    await arena.deletePolicy();
    return result;
  }

  async function timed(program: () => ReturnType<typeof start>, line: string) {
    const began = performance.now();
    const running = program();
    await running.printed(line, size);
    return { running, rate: rateSince(began) };
  }

  /** A restart and a sweep, with nothing to do. */
  async function writesOnceSettled() {
    const before = await arena.requests();
    const again = startPodmark(["run", "--kubeconfig", sandbox.kubeconfig, "--sweep-interval", "2s"]);
    await again.printed('"msg":"ready"');
    await new Promise((resolve) => setTimeout(resolve, 5000));
    await again.stop();
    return (await arena.requests()).writes - before.writes;
  }

  return {
    async "bare loop"() {
      const patchOf = patcher(arena);
      const patches = (await arena.pods()).map((pod) => [pod.metadata.name, patchOf(pod)] as const);
      const began = performance.now();
      await arena.limit.map(patches, ([name, patch]) => arena.patch(name, patch));
      return { rate: rateSince(began) };
    },
    "podmark run": () =>
      withPolicy(async (settled) => {
        const { running, rate } = await timed(
          () => startPodmark(["run", "--kubeconfig", sandbox.kubeconfig]),
          PATCHED,
        );
        const requests = await settled();
        const usage = running.usage();
        await running.stop();
        return { rate, requests, ...usage, writes: await writesOnceSettled() };
      }),
    async informer() {
      const program = () => start(NODE, [fromRoot("test/bench/rivals/informer.mjs"), sandbox.kubeconfig]);
      const { running, rate } = await timed(program, "patched");
      const usage = running.usage();
      await running.stop();
      return { rate, ...usage };
    },
    async kubectl() {
      const flags = [
        `--kubeconfig=${sandbox.kubeconfig}`,
        `--cache-dir=${sandbox.dir}/cache`,
        "-n",
        NAMESPACE,
      ];
      const program = () => start(sandbox.binaries.kubectl, [...flags, "label", "pods", "--all", "team=a"]);
      return { rate: (await timed(program, "labeled")).rate };
    },
    SQS: () =>
      withPolicy(async (settled) => {
        const began = performance.now();
        const { instances, stop } = await stack.deploy();
        const patched = () =>
          instances.reduce((sum, each) => sum + each.output().split(PATCHED).length - 1, 0);
        await waitFor("the backfill", () => patched() >= size);
        const rate = rateSince(began);
        const requests = await settled();
        await stop();
        return { rate, requests };
      }),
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
    stack.aws.close,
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
