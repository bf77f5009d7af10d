import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../core/errors.js";
import type { KubeObject } from "../../core/object/object.js";
import { isPaused } from "../../core/policy/installation.js";
import { policyId, policyResource } from "../../core/policy/parse.js";
import { type PolicyStatus, readyCondition, statusOf } from "../../core/policy/status-schema.js";
import { type Announcement, announce } from "../../kube/announce.js";
import { failureOf, isTransient } from "../../kube/errors.js";
import { mergePatch } from "../../kube/objects.js";
import type { StatusChange } from "../events/schema.js";
import { type Cluster, openWholeView, type View } from "../read/cluster.js";
import { inScope, type Job, type Results, runMerged } from "../reconcile/jobs.js";
import type { PassContext } from "../reconcile/pass.js";
import { type Finding, isRoutine } from "../reconcile/report.js";
import { DONE, failed, type Result } from "../reconcile/result.js";
import { MAX_ATTEMPTS } from "../reconcile/retry.js";
import { admissionState } from "./admission.js";
import { measure } from "./measure.js";
import { noMatchWarning } from "./no-value.js";
import { review } from "./review.js";
import { findUnwatched } from "./tables.js";
import {
  emptyTally,
  examplesOf,
  PROBED,
  skippedKindOf,
  statusFor,
  type Tally,
  toStatusExample,
} from "./tally.js";

function showsProbed(manifest: KubeObject): boolean {
  return statusOf(manifest)?.examples.some(({ reason }) => PROBED.has(reason)) ?? false;
}

/** Only a dry run tells a refused write from a pending one, so a handler that was refused asks for a probe. */
export function probesFor(findings: readonly Finding[], { manifests }: View): StatusChange[] {
  const refusals = findings.filter(({ reason }) => PROBED.has(reason));
  const concerned = manifests.filter((manifest) =>
    refusals.some(({ policy = policyId(manifest) }) => policy === policyId(manifest)),
  );
  // A denial names no policy, so one status that shows it is enough.
  if (concerned.some(showsProbed) && refusals.every(({ policy }) => policy === undefined)) return [];
  const scopes = new Set(
    concerned.filter((manifest) => !showsProbed(manifest)).map(({ metadata }) => metadata.namespace),
  );
  return [...scopes].map((namespace) => ({ scope: "status", namespace, probe: true }));
}

/** Only what the last status did not show, so a standing conflict is announced once. */
function announcementsFor(
  manifest: KubeObject,
  before: PolicyStatus | undefined,
  after: PolicyStatus,
  tally: Tally,
): Announcement[] {
  const announcements = noMatchWarning(manifest, before, after);
  const ready = readyCondition(after);
  const isStopped = ready?.reason === "PolicyInvalid" || ready?.reason === "TooManyChanges";
  if (isStopped && readyCondition(before)?.message !== ready.message) {
    announcements.push({ object: manifest, reason: ready.reason, message: ready.message });
  }
  for (const example of ready?.reason === "TooManyChanges" ? [] : examplesOf(tally)) {
    const shown = toStatusExample(example);
    if (isRoutine(example.finding) || before?.examples.some((old) => isDeepStrictEqual(old, shown))) continue;
    const message = `${manifest.kind} ${manifest.metadata.name}: ${shown.key ? `${shown.key}: ` : ""}${shown.message}`;
    announcements.push({ object: example.object, reason: shown.reason, message });
  }
  return announcements;
}

async function refresh(
  stored: View,
  namespace: string | undefined,
  jobs: readonly Job<StatusChange>[],
  { clock, log }: PassContext,
): Promise<Result> {
  const { connection, signal, installation } = stored;
  // A cluster policy's counts need every namespace.
  const manifests = stored.manifests.filter(
    ({ metadata }) => namespace === undefined || metadata.namespace !== undefined,
  );
  if (manifests.length === 0 || installation.uninstalling) return DONE;
  const { view, verdicts } = await review(stored, manifests, namespace);

  const probe = jobs.some(({ change }) => change.probe) || manifests.some(showsProbed);
  const { tallies, skipped, error: sourceError } = await measure(view, namespace, probe, clock);
  // A transient error shows in the status only if it lasts until the final attempt.
  const willRetry = signal?.aborted || jobs.every(({ attempt }) => attempt < MAX_ATTEMPTS);
  if (sourceError !== undefined && willRetry) return failed(sourceError);
  let result = DONE;

  const { lags, hasWebhook } = await admissionState(view, namespace);
  const unwatched = await findUnwatched(stored, namespace);
  for (const manifest of manifests) {
    const policy = view.policies.find(({ id }) => id === policyId(manifest));
    const { fields, excess, isUnchanged } = verdicts.get(policyId(manifest)) ?? {};
    if (policy === undefined || isUnchanged) continue;
    const listError = skippedKindOf(policy, skipped)?.error;
    if (willRetry && listError !== undefined && readyCondition(statusOf(manifest))?.reason !== "Blocked") {
      result = failed(listError);
      continue;
    }
    const { name, uid, generation = 0 } = manifest.metadata;
    const tally = excess?.tally ?? tallies.get(policy.id) ?? emptyTally();
    const previous = statusOf(manifest);
    const lag = lags.get(policy.id);
    const brakes = { excess: excess?.message, paused: isPaused(installation) };
    const status = statusFor({
      policy,
      generation,
      previous,
      tally,
      skipped,
      lag,
      hasWebhook,
      unwatched: unwatched.get(policy.id),
      ...brakes,
      now: view.now,
    });
    if (fields === undefined && isDeepStrictEqual(status, previous)) continue;
    try {
      const resource = policyResource(manifest);
      const address = { resource, namespace: policy.namespace, name, subresource: "status" };
      await mergePatch(
        connection,
        address,
        { metadata: { uid }, status: { ...status, ...fields } },
        { signal },
      );
      for (const item of announcementsFor(manifest, previous, status, tally))
        await announce(connection, item, clock.now(), signal);
    } catch (error) {
      // Deleted or replaced meanwhile, which brings an event of its own.
      if (failureOf(error) === "NotFound" || failureOf(error) === "Conflict") continue;
      if (isTransient(error)) return failed(error);
      log.warn(
        { reason: "Denied", policy: policy.id },
        `cannot report on ${policy.id}: ${messageOf(error)}; see \`podmark doctor\``,
      );
    }
  }
  return result;
}

/** Brings policies' status up to date. It has a message group of its own, so it never holds up a write. */
export function updateStatus(
  cluster: Cluster,
  jobs: readonly Job[],
  { signal, ...context }: PassContext & { readonly signal: AbortSignal },
): Promise<Results> {
  const requests = inScope(jobs, "status");
  const everything = requests.some(({ change }) => change.namespace === undefined);
  return runMerged(
    requests,
    ({ namespace = "" }) => (everything ? "" : namespace),
    async (change, merged) => {
      const namespace = everything ? undefined : change.namespace;
      const result = await openWholeView(cluster, namespace, signal, context.clock)
        .then((view) => refresh(view, namespace, merged, context))
        .catch(failed);
      if (result.type === "done" || !signal.aborted) return result;
      // Another try would run out of time as well.
      context.log.info({ namespace }, "status not updated: the survey did not end in time");
      return DONE;
    },
  );
}
