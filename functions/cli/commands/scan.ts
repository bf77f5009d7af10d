import { setFlagsFromString } from "node:v8";
import { scopeOf } from "../../../shared/commands/plan/scope.js";
import { livePods, type Pods, savedPods } from "../../../shared/commands/scan/pods.js";
import { scan } from "../../../shared/commands/scan/scan.js";
import { suggestPolicy } from "../../../shared/commands/scan/suggest.js";
import { plural } from "../../../shared/core/words.js";
import { requireNamespace } from "../../../shared/kube/missing.js";
import { eachCluster } from "../../../shared/runtime/clusters/reach.js";
import { readObjects } from "../files.js";
import { type FleetFlags, openFleet } from "../fleet.js";
import { renderLines, show, startProgress, warn } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";
import { scanLines, suggestionYaml } from "../views/scan.js";

interface ScanFlags extends CommandFlags, Partial<FleetFlags> {
  readonly suggest?: string;
  readonly objects?: readonly string[];
  readonly allNamespaces?: boolean;
  readonly limit: number;
}

/** The clusters that could not be read to the end, with the reason. */
type Failures = Map<string, string>;

async function report(flags: ScanFlags, pods: Pods, failed: Failures = new Map()): Promise<void> {
  const { suggest, namespace, output, limit } = flags;
  const failures = (): object[] => [...failed].map(([name, error]) => ({ name, error }));
  let warnings: readonly string[];
  if (suggest === undefined) {
    const result = await scan(pods);
    const scope = namespace === undefined ? "" : ` -n ${namespace}`;
    show(flags, "Scan", { ...result, failures: failures() }, () => scanLines(result, limit, scope));
    ({ warnings } = result);
  } else {
    const suggestion = await suggestPolicy(suggest, pods, namespace);
    // As in kubectl, `-o yaml` gives what can be applied.
    if (output === "json") show(flags, "Suggestion", { ...suggestion, failures: failures() }, () => []);
    else process.stdout.write(suggestionYaml(suggestion));
    ({ warnings } = suggestion);
  }
  for (const warning of warnings) warn(warning);
}

async function wholeFleet(flags: ScanFlags, fleet: string): Promise<void> {
  const { selected, reach } = await openFleet({ ...flags, fleet });
  const failed: Failures = new Map();
  const pods: Pods = async (round) => {
    // A cluster that failed in one round would only make the next one wait for it again.
    const entries = selected.filter(({ name }) => !failed.has(name));
    const visits = await eachCluster(entries, reach, (cluster, signal) => {
      const inCluster = livePods(cluster, { namespace: flags.namespace, clusterName: cluster.name, signal });
      return inCluster({ ...round, count: (result) => round.count(result, cluster.name) });
    });
    for (const visit of visits) if ("error" in visit) failed.set(visit.entry.name, visit.error);
    return visits.flatMap((visit) =>
      "value" in visit ? visit.value.map((text) => `${visit.entry.name}: ${text}`) : [],
    );
  };
  await report(flags, pods, failed).finally(() => {
    const errors = [...failed].map(
      ([name, error]) => `error: ${name} is missing from the counts, or part of it: ${error}`,
    );
    process.stderr.write(renderLines(errors, false));
    if (errors.length > 0) process.exitCode = 2;
  });
}

function oneCluster(flags: ScanFlags): Promise<void> {
  return withSession(flags, async (session) => {
    await requireNamespace(session.connection, flags.namespace);
    const { namespace, warnings } = await scopeOf(session, flags, "Pods");
    for (const warning of warnings) warn(warning);
    const progress = startProgress();
    const onProgress = (count: number): void => progress.update(`scanned ${plural(count, "Pod")}`);
    const pods = livePods(session, { namespace, onProgress });
    await report({ ...flags, namespace }, (round) => pods(round).finally(progress.done));
  });
}

export default async function scanCommand(flags: ScanFlags): Promise<void> {
  const { objects, fleet, namespace } = flags;
  // A scan holds a few pages at a time. Left alone, V8 lets their garbage pile up for as long as the scan runs.
  setFlagsFromString("--heap-growing-percent=20");
  if (fleet !== undefined) return wholeFleet(flags, fleet);
  return objects ? report(flags, savedPods(await readObjects(objects), namespace)) : oneCluster(flags);
}
