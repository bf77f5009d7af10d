// The writes that carry a template's edit over to the ReplicaSet and the Pods that already exist.
import pLimit from "p-limit";
import { CONCURRENCY } from "../../controller/reconcile/pass.js";
import { POD, REPLICA_SET, STATEFUL_SET } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { classifyStored, type KeyChange, type PodTemplate } from "../../core/template/classify.js";
import { deleteObject } from "../../kube/objects.js";
import { AS_HELD, type Journal } from "./journal.js";
import { planPod } from "./pod-patch.js";
import { isActive, REVISION_LABEL, type Revision, type Survey, sameTemplate } from "./survey.js";
import {
  editsFor,
  guardedPatch,
  ignoreGone,
  isDeployment,
  numberAt,
  type Run,
  templateOf,
} from "./workload.js";

export interface PodWrite {
  readonly pod: KubeObject;
  readonly writes: readonly KeyChange[];
}

/**
 * The revisions whose Pods can count as current, since they differ from the template only by the journal's
 * changes. The templates themselves are compared, so that a forged journal cannot cancel the rollout of a spec.
 */
export function revisionsToCarry({ workload, revisions }: Survey, journal: Journal): Revision[] {
  const listed = ({ map, key, old }: KeyChange): boolean =>
    journal.changes.some((change) => change.map === map && change.key === key && change.old === old);
  return revisions.filter(({ id, template }) => {
    if (isDeployment(workload) && id !== journal.replicaSet) return false;
    const { reasons, changes } = classifyStored(template, templateOf(workload), AS_HELD);
    return reasons.length === 0 && changes.every(listed);
  });
}

/** `hash` is the revision to mark the Pods with. A Deployment's Pods need none. */
export function podWrites(
  revisions: readonly Revision[],
  changes: readonly KeyChange[],
  hash?: string,
): PodWrite[] {
  return revisions
    .flatMap(({ id, pods }) => {
      const rehash: KeyChange[] =
        hash && hash !== id ? [{ map: "labels", key: REVISION_LABEL, new: hash }] : [];
      return pods.map((pod) => ({ pod, writes: [...planPod(pod, changes).writes, ...rehash] }));
    })
    .filter(({ writes }) => writes.length > 0);
}

/** Every write has ended when this throws, so none can land after an undo. */
export async function patchPods(run: Run, pending: readonly PodWrite[], dryRun = false): Promise<void> {
  const limit = pLimit(CONCURRENCY);
  const results = await Promise.allSettled(
    pending.map(({ pod, writes }) =>
      limit(() => guardedPatch(run, POD, pod, { metadata: editsFor(writes) }, dryRun).catch(ignoreGone)),
    ),
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

export async function patchReplicaSet(
  run: Run,
  { object }: Revision,
  changes: readonly KeyChange[],
  dryRun = false,
): Promise<void> {
  // A new ReplicaSet gets its template's labels as its own, so those change too.
  const labels = changes.filter(({ map }) => map === "labels");
  const metadata = editsFor(planPod(object, labels).writes);
  const spec = { template: { metadata: editsFor(changes) } };
  await guardedPatch(run, REPLICA_SET, object, { metadata, spec }, dryRun).catch(ignoreGone);
}

/** A Deployment prefers the oldest ReplicaSet with its template, and would move every Pod to one of these. */
export function duplicateReplicaSets(
  { workload, revisions }: Survey,
  template: PodTemplate,
  keep?: string,
): Revision[] {
  if (!isDeployment(workload)) return [];
  return revisions.filter(
    (other) => other.id !== keep && !isActive(other) && sameTemplate(other.template, template),
  );
}

export async function removeDuplicates(
  run: Run,
  duplicates: readonly Revision[],
  dryRun = false,
): Promise<void> {
  for (const { object } of duplicates) {
    const { name, uid, resourceVersion } = object.metadata;
    const address = { resource: REPLICA_SET, namespace: run.namespace, name };
    await deleteObject(run.connection, address, { uid, resourceVersion }, { dryRun });
  }
}

/** The controller caches Pods separately, and rolls if it is released before it has seen the new hashes. */
export function hasSeenPods({ workload, current }: Survey): boolean {
  if (isDeployment(workload)) return true;
  const [all, updated] =
    workload.kind === STATEFUL_SET.kind
      ? ["replicas", "updatedReplicas"]
      : ["currentNumberScheduled", "updatedNumberScheduled"];
  const expected = Math.min(numberAt(workload, "status", all), current?.pods.length ?? 0);
  return numberAt(workload, "status", updated) >= expected;
}
