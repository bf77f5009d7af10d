import { readInstallation } from "../../controller/read/cluster.js";
import { messageOf, UserError } from "../../core/errors.js";
import type { RolloutRecord } from "../../core/policy/rollout.js";
import type { FleetEntry } from "../../files/fleet/schema.js";
import { eachCluster, type FleetCluster, type Reach } from "../../runtime/clusters/reach.js";
import { editedStop, recordFor } from "./changes.js";
import { IDENTITY } from "./content.js";
import { type Delivery, type Draft, draft, previewDraft, wavesOf } from "./draft.js";
import { awaitGate, withGrace } from "./gate.js";
import { leavingIn, leavingStop } from "./leaving.js";
import { fetchObject, takeStep } from "./objects.js";
import { createResults, type Results, type RolloutContext, successes } from "./progress.js";
import { type RecordSummary, type Run, readRecord, readSummary, startRun, writeRecord } from "./record.js";
import type { Leaving, RolloutResult, Stop } from "./types.js";

export interface ApplyRequest extends Delivery, RolloutContext {
  /** Both limits apply to each cluster separately. */
  readonly maxChanges?: number;
  readonly maxConflicts?: number;
  /** Stop before a wave that would take a Pod out of a selector. */
  readonly guardSelectors?: boolean;
  onWave?(wave: readonly FleetEntry[]): void;
  /** Called before anything is written in the cluster's wave. */
  onLeaving?(cluster: string, leaving: Leaving): void;
}

interface Foreseen {
  readonly leaving?: Leaving;
  readonly stop?: Stop;
}

interface Prepared extends Draft, Foreseen {
  /** Absent if the stored one can stay. */
  readonly record?: RolloutRecord;
}

async function identify({ connection }: FleetCluster): Promise<{ uid?: string; summary?: RecordSummary }> {
  if ((await readInstallation(connection)).uninstalling)
    throw new UserError("no policy is in force since `podmark uninstall`. Run `podmark install` there.");
  const [installation, summary] = await Promise.all([
    fetchObject(connection, IDENTITY),
    readSummary(connection),
  ]);
  return { uid: installation?.metadata.uid, summary };
}

/** Refuses two entries for one cluster: a wrong context could send the first wave to production. */
function refuseDuplicates(identities: ReadonlyMap<FleetEntry, { uid?: string }>): void {
  const names = new Map<string | undefined, string>();
  for (const [{ name }, { uid }] of identities) {
    const first = names.get(uid);
    if (first !== undefined)
      throw new UserError(`${first} and ${name} are the same cluster. Correct one entry in the Fleet file.`);
    names.set(uid, name);
  }
}

/** Previews the targets, for the gates that come before a wave. */
async function foresee(
  cluster: FleetCluster,
  request: ApplyRequest,
  drafted: Draft,
  signal: AbortSignal,
): Promise<Foreseen> {
  const { maxChanges, guardSelectors } = request;
  const writes = drafted.steps.length > 0;
  if (!writes && maxChanges === undefined) return {};
  try {
    const preview = await previewDraft(cluster, request, drafted, signal);
    const leaving = writes ? leavingIn(preview) : undefined;
    const { toChange } = preview.summary;
    const message = `objects to change: ${toChange}, and --max-changes is ${maxChanges}. See them with \`podmark fleet plan\``;
    if (toChange > (maxChanges ?? Infinity)) return { leaving, stop: { reason: "TooManyChanges", message } };
    return { leaving, stop: guardSelectors && leaving ? leavingStop(leaving) : undefined };
  } catch (error) {
    // Unless a gate depends on it, the preview only informs.
    if (guardSelectors || maxChanges !== undefined || signal.aborted) throw error;
    return { leaving: { selectors: [], unknown: [messageOf(error)] } };
  }
}

/** Works out and checks one cluster's changes, without writing. */
async function prepare(
  cluster: FleetCluster,
  request: ApplyRequest,
  run: Run,
  signal: AbortSignal,
): Promise<Prepared> {
  const drafted = await draft(cluster, request);
  const edited = request.force ? undefined : editedStop(drafted);
  if (edited) return { ...drafted, stop: edited };
  const { leaving, stop } = await foresee(cluster, request, drafted, signal);
  if (stop) return { ...drafted, leaving, stop };
  const record = recordFor(drafted, drafted.stored.record, run);
  if (record) await writeRecord(cluster.connection, record, drafted.stored, true);
  for (const step of drafted.steps) await takeStep(cluster.connection, step, true);
  return { ...drafted, leaving, record };
}

/** Returns whether it changed any cluster. */
async function applyWave(
  entries: readonly FleetEntry[],
  request: ApplyRequest,
  run: Run,
  results: Results,
): Promise<boolean> {
  const { reach, bundle, maxConflicts, onWait } = request;
  const visits = await eachCluster(entries, withGrace(reach), (cluster, signal) =>
    prepare(cluster, request, run, signal),
  );
  results.addErrors(visits);
  const prepared = successes(visits);
  for (const [{ name }, { leaving }] of prepared) if (leaving) request.onLeaving?.(name, leaving);
  const stopped = [...prepared].filter(([, { stop }]) => stop !== undefined);
  for (const [entry, { stop, listed, leaving }] of stopped) results.add(entry, stop, listed, { leaving });
  if (stopped.length > 0) return false;

  let recorded = false;
  const delivered = await eachCluster([...prepared.keys()], withGrace(reach), async (cluster, signal) => {
    const { entry, connection } = cluster;
    const { record, stored, steps, listed, delivered, leaving } = prepared.get(entry) as Prepared;
    // The record is written first, so that a rollback is possible wherever this process dies.
    if (record) {
      await writeRecord(connection, record, stored);
      recorded = true;
    }
    for (const step of steps) await takeStep(connection, step);
    const ready = Object.keys(delivered).filter((id) => bundle.contents.has(id));
    const gate = { ready, steps, maxConflicts, timeoutMs: reach.timeoutMs };
    const stop = await awaitGate(cluster, gate, reach.clock, signal, (text) => onWait?.(entry.name, text));
    const notDelivered = [...bundle.contents.keys()].filter((id) => !Object.hasOwn(delivered, id));
    results.add(entry, stop, listed, { delivered: ready, notDelivered, leaving });
  });
  results.addErrors(delivered);
  return recorded;
}

async function complete({ connection }: FleetCluster, { id, startedAt }: Run): Promise<void> {
  const stored = await readRecord(connection);
  const { record } = stored;
  // A record that is newer than this run belongs to another command, which will finish it.
  if (record?.phase !== "Applying" || (record.id !== id && record.startedAt > startedAt)) return;
  await writeRecord(connection, { ...record, phase: "Complete" }, stored);
}

/** Records a stopped apply, or a rollback would undo the rollout before it. One cluster's note is enough. */
async function noteStop(entries: readonly FleetEntry[], reach: Reach, { startedAt }: Run): Promise<void> {
  for (const entry of entries) {
    const visits = await eachCluster([entry], reach, async ({ connection }) => {
      const stored = await readRecord(connection);
      if (stored.record) await writeRecord(connection, { ...stored.record, stoppedAt: startedAt }, stored);
    });
    if (successes(visits).size > 0) return;
  }
}

/** Delivers wave by wave, and stops after the first wave in which a cluster fails. */
export async function applyFleet(
  entries: readonly FleetEntry[],
  request: ApplyRequest,
): Promise<RolloutResult> {
  const { bundle } = request;
  const reach = withGrace(request.reach);
  const waves = wavesOf(entries);
  const results = createResults(request);
  const visits = await eachCluster(entries, reach, identify);
  const identities = successes(visits);
  refuseDuplicates(identities);
  results.addErrors(visits);
  const summaries = [...identities.values()].flatMap(({ summary }) => summary ?? []);
  const run = startRun(summaries, bundle.revision, reach.clock.now());

  let recorded = summaries.some(({ id }) => id === run.id);
  for (const wave of waves) {
    request.onWave?.(wave);
    const reachable = wave.filter((entry) => identities.has(entry));
    if (await applyWave(reachable, request, run, results)) recorded = true;
    if (wave.some(results.failed)) break;
  }
  if (!entries.some(results.failed)) {
    results.addErrors(await eachCluster(entries, reach, (cluster) => complete(cluster, run)));
  } else if (!recorded) {
    await noteStop(
      waves.flat().filter((entry) => identities.get(entry)?.summary),
      reach,
      run,
    );
  }
  const clusters = results.list(waves.flat());
  return { rollout: recorded ? run.id : undefined, revision: bundle.revision, clusters };
}
