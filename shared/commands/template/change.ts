// `template diff`, `apply` and `set` for one workload.

import { findInstallation } from "../../controller/read/cluster.js";
import { messageOf, UserError } from "../../core/errors.js";
import type { KubeObject } from "../../core/object/object.js";
import { PROTECTED } from "../../core/plan/reserved-keys.js";
import { type Classification, classifyStored, type PodTemplate } from "../../core/template/classify.js";
import type { KeyOverrides } from "../../core/template/restart-keys.js";
import type { Clock } from "../../core/time/clock.js";
import type { Connection } from "../../kube/api.js";
import { failureOf, onFailure } from "../../kube/errors.js";
import { templateIfApplied } from "./applied.js";
import { duplicateReplicaSets, patchPods, patchReplicaSet, podWrites, removeDuplicates } from "./carry.js";
import { refuseChange, refuseUnsettled, refuseWorkload } from "./guards.js";
import { checkJournal, dropCopies, endHold } from "./hold.js";
import { holdPatch, type Journal, newJournal, readJournal, resumeCommand } from "./journal.js";
import { planPod } from "./pod-patch.js";
import { reachOfChange } from "./reach.js";
import { isSameIntent, type Survey, sameTemplate, takeSurvey } from "./survey.js";
import type { Edits, Refusal, WorkloadReport } from "./types.js";
import {
  edited,
  findWorkload,
  guardedPatch,
  isDeployment,
  type Run,
  readWorkload,
  templateOf,
  until,
  type WorkloadName,
} from "./workload.js";

export type Wish =
  { readonly edits: Edits } | { readonly manifest: KubeObject; readonly fieldManager?: string };

export interface ChangeOptions {
  readonly clock: Clock;
  readonly timeoutMs: number;
  /** `Diff` only compares. `DryRun` also checks that the workload is settled, and has the server try the writes. */
  readonly mode: "Diff" | "DryRun" | "Write";
  readonly keys?: KeyOverrides;
}

type Finding = Omit<WorkloadReport, "kind" | "namespace" | "name">;

interface Job {
  readonly run: Run;
  readonly wish: Wish;
  readonly mode: ChangeOptions["mode"];
  readonly keys?: KeyOverrides;
  readonly protectedKeys: readonly string[];
}

function refused(refusal: Refusal, classification?: Classification): Finding {
  return { outcome: "Refused", ...classification, refusal };
}

/** These commands need no installation, nor the right to read one. */
async function protectedKeysOf(connection: Connection): Promise<readonly string[]> {
  const installation = await findInstallation(connection).catch(onFailure("Forbidden"));
  return installation?.settings.protectedKeys ?? [];
}

/** Has the server try one write of each sort, so that a missing right shows before anything is held. */
async function dryRunWrites(
  run: Run,
  survey: Survey,
  journal: Journal,
  template: PodTemplate,
): Promise<void> {
  const { workload, current } = survey;
  const admitted = await guardedPatch(run, run.resource, workload, holdPatch(journal), true);
  if (!sameTemplate(templateOf(admitted), template))
    throw new UserError("admission would change its template further, so it would roll; apply it as usual");
  await removeDuplicates(run, duplicateReplicaSets(survey, template, current?.id), true);
  if (current === undefined) return;
  if (isDeployment(workload)) await patchReplicaSet(run, current, journal.changes, true);
  await patchPods(run, podWrites([current], journal.changes).slice(0, 1), true);
}

/** Returns undefined if the workload changed meanwhile, so that the plan is made again. */
async function attempt(
  { run, wish, mode, keys, protectedKeys }: Job,
  live: KubeObject,
): Promise<Finding | undefined> {
  const template =
    "edits" in wish
      ? edited(templateOf(live), wish.edits)
      : await templateIfApplied(run, live, wish.manifest, wish.fieldManager);
  const classification = classifyStored(templateOf(live), template, keys);
  const { verdict, changes } = classification;
  if (verdict === "NONE") return { outcome: "Unchanged", ...classification };
  const refusal =
    refuseWorkload(live) ??
    refuseChange(live, classification, [...PROTECTED, ...protectedKeys], "manifest" in wish);
  if (refusal) return refused(refusal, classification);
  // An earlier hold would have to be ended before the rest could be checked.
  if (mode === "Diff" || readJournal(live)) {
    const reach = await reachOfChange(run, templateOf(live), changes);
    return { outcome: "WouldChange", ...classification, reach };
  }

  const survey = await takeSurvey(run);
  if (!isSameIntent(survey.workload, live)) return undefined;
  const unsettled = refuseUnsettled(survey);
  if (unsettled) return refused(unsettled, classification);
  const { id, pods = [] } = survey.current ?? {};
  const journal = newJournal(live, template, changes, isDeployment(live) ? id : undefined);
  const duplicates = duplicateReplicaSets(survey, template, id);
  const effects = {
    ...classification,
    pods: pods.length,
    kept: pods.flatMap((pod) => planPod(pod, changes).kept),
    reach: await reachOfChange(run, templateOf(live), changes, pods),
    removedReplicaSets: duplicates.map(({ id }) => id),
  };
  await dryRunWrites(run, survey, journal, template);
  if (mode === "DryRun") return { outcome: "WouldChange", ...effects };

  await removeDuplicates(run, duplicates);
  const fresh = await readWorkload(run);
  if (!isSameIntent(fresh, live)) return undefined;
  await guardedPatch(run, run.resource, fresh, holdPatch(journal));
  const ending = await endHold(run, journal);
  return ending === "Superseded"
    ? { outcome: ending, ...classification }
    : { outcome: "Changed", ...effects };
}

function change(job: Job): Promise<Finding> {
  const { run, wish, mode, protectedKeys } = job;
  let earlierHold: Finding["earlierHold"];
  return until(run, "other writers to leave it alone", async (): Promise<Finding | undefined> => {
    let live = await findWorkload(run);
    if (live === undefined && "edits" in wish)
      throw new UserError("it does not exist; check its name, and -n");
    if (live === undefined)
      return refused({ reason: "NotFound", message: "it does not exist; check -n, or create it as usual" });
    const journal = readJournal(live);
    if (journal) {
      const refusal = "reason" in journal ? journal : checkJournal(live, journal, protectedKeys);
      if (refusal) return refused(refusal);
      earlierHold = mode === "Write" && !("reason" in journal) ? await endHold(run, journal) : "Pending";
      live = await readWorkload(run);
      if (mode === "Write" && readJournal(live)) return undefined;
    }
    const finding = await attempt(job, live);
    // A run that was killed at its last write can leave copies of the journal behind.
    if (mode === "Write" && finding?.outcome === "Unchanged") await dropCopies(run);
    return finding && { ...finding, earlierHold };
  });
}

async function explainFailure(run: Run, error: unknown): Promise<string> {
  const resume = `\`${resumeCommand(run.resource.kind, run.name, run.namespace)}\``;
  const advice = await findWorkload(run).then(
    (live) => (live && readJournal(live) ? `. It is still held: run this again, or ${resume}` : ""),
    () => (failureOf(error) === "Transient" ? `. If it was left held, ${resume} ends that` : ""),
  );
  return messageOf(error) + advice;
}

/** A failure is reported, not thrown, so that one workload does not hide what became of the others. */
export async function changeTemplate(
  connection: Connection,
  target: WorkloadName,
  wish: Wish,
  { clock, timeoutMs, mode, keys }: ChangeOptions,
): Promise<WorkloadReport> {
  const run: Run = { ...target, connection, clock, deadline: clock.now() + timeoutMs };
  const subject = { kind: target.resource.kind, namespace: target.namespace, name: target.name };
  const protectedKeys = await protectedKeysOf(connection);
  try {
    return { ...subject, ...(await change({ run, wish, mode, keys, protectedKeys })) };
  } catch (error) {
    if (failureOf(error) === undefined && !(error instanceof UserError)) throw error;
    return { ...subject, outcome: "Failed", error: await explainFailure(run, error) };
  }
}
