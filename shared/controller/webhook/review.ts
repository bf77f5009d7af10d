// Turns one admission request into a patch.

import * as z from "zod";
import { admitBinding, admitPod, prepareAdmission } from "../../core/admission/admit.js";
import { type Operation, toJsonPatch } from "../../core/admission/json-patch.js";
import { LEDGER_KEY } from "../../core/ledger/ledger.js";
import { ledgerFilter } from "../../core/ledger/trust.js";
import { readPath } from "../../core/object/field-path.js";
import { POD } from "../../core/object/kind.js";
import { isRecord, type KubeObject, type OwnerReference } from "../../core/object/object.js";
import type { MetadataPatch } from "../../core/plan/types.js";
import { isPaused, limitOf } from "../../core/policy/installation.js";
import type { Collection } from "../../kube/api.js";
import { getObject } from "../../kube/objects.js";
import { withHolds } from "../read/holds.js";
import { type Computed, createReader, type ReaderOptions, type ReadThrough } from "../read/reader.js";
import type { SourceCache } from "./cache.js";
import type { InForce } from "./policies.js";

export const reviewSchema = z.object({
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    namespace: z.string().optional(),
    dryRun: z.boolean().optional(),
    // The API server has decoded it into its type already.
    object: z.custom<KubeObject>((value) => isRecord(value) && isRecord(value.metadata)),
  }),
});

export type AdmissionRequest = z.output<typeof reviewSchema>["request"];

export interface Review {
  readonly patch: readonly Operation[];
  /** Why some keys may be missing: a source could not be read. */
  readonly gap?: string;
}

const NOTHING: Review = { patch: [] };

/** What `podSelectorOf` reads. */
const SELECTOR_FIELDS = ["selector", "podSelector", "type"];

/** A plan lists objects only for their selectors, and a namespace can hold megabytes of old ReplicaSets. */
function slim<T>(value: T): T {
  if (!Array.isArray(value)) return value;
  return value.map(({ apiVersion, kind, metadata: { name, namespace, uid }, spec }: KubeObject) => ({
    apiVersion,
    kind,
    metadata: { name, namespace, uid },
    spec: Object.fromEntries(SELECTOR_FIELDS.map((field) => [field, readPath(spec, [field])])),
  })) as T;
}

/** A kept object whose UID no owner reference names may be an older namesake of the owner. */
function throughCache(cache: SourceCache, pod: KubeObject): ReaderOptions {
  const references: OwnerReference[] = [...(pod.metadata.ownerReferences ?? [])];
  const isObject = (value: unknown): value is KubeObject => isRecord(value);
  const isNoNamesake = (value: unknown): boolean =>
    !isObject(value) ||
    !references.some(
      ({ kind, name, uid }) =>
        kind === value.kind && name === value.metadata.name && uid !== value.metadata.uid,
    );
  function noteOwners<T>(value: T): T {
    if (isObject(value)) references.push(...(value.metadata.ownerReferences ?? []));
    return value;
  }
  return {
    strict: true,
    through: (collection, name, load) =>
      cache.read(collection, name, () => load().then(slim), isNoNamesake).then(noteOwners),
    atHand: <T>(collection: Collection, name: string | undefined) =>
      noteOwners(cache.peek<T>(collection, name, isNoNamesake)),
  };
}

function toReview(object: KubeObject, { result, reads }: Computed<MetadataPatch | undefined>): Review {
  const [gap] = reads.flatMap(({ query, answer }) =>
    answer.state === "Unknown" && answer.cause === "Unreadable"
      ? `cannot read ${query.kind}: ${answer.message}`
      : [],
  );
  return { patch: result ? toJsonPatch(object, result) : [], gap };
}

async function reviewPod(
  { view, admission }: InForce,
  cache: SourceCache,
  { object, namespace }: AdmissionRequest,
): Promise<Review> {
  const { name = "" } = object.metadata;
  const creationTimestamp = new Date(view.now).toISOString();
  const metadata = { ...object.metadata, name, namespace, uid: undefined, creationTimestamp };
  const pod = ledgerFilter(view.policies, view.installation)({ ...object, metadata });
  const reader = createReader(view, throughCache(cache, pod));
  return toReview(object, await reader.compute((from) => admitPod(admission, pod, from)));
}

async function reviewBinding(
  { view, admission }: InForce,
  cache: SourceCache,
  { object: binding, namespace }: AdmissionRequest,
): Promise<Review> {
  const { name, uid, annotations } = binding.metadata;
  const nodeName = readPath(binding, ["target", "name"]);
  const stored = await getObject(view.connection, { resource: POD, namespace }, name, view.signal);
  if (stored === undefined || typeof nodeName !== "string" || (uid && uid !== stored.metadata.uid))
    return NOTHING;
  const { metadata } = ledgerFilter(view.policies, view.installation)(stored);
  // The scheduler's own annotations reach the Pod too, but it has no say in the ledger.
  const { [LEDGER_KEY]: _, ...theirs } = annotations ?? {};
  const pod = { ...stored, metadata: { ...metadata, annotations: { ...metadata.annotations, ...theirs } } };
  const reader = createReader(view, throughCache(cache, pod));
  return toReview(binding, await reader.compute((from) => admitBinding(admission, pod, nodeName, from)));
}

/** What is in force in one namespace, without the versions that `maxChanges` holds. */
async function approved(
  { view, admission }: InForce,
  namespace: string,
  through: ReadThrough,
): Promise<InForce> {
  const policies = view.policies.filter((policy) => (policy.namespace ?? namespace) === namespace);
  if (!policies.some((policy) => policy.valid && limitOf(policy, view.installation.settings) !== undefined))
    return { view, admission };
  const held = await withHolds({ ...view, policies }, namespace, through);
  const isSame = held.policies.every((policy, index) => policy === policies[index]);
  return {
    view: { ...held, policies: view.policies },
    admission: isSame ? admission : prepareAdmission(held.policies),
  };
}

/** It reads nothing unless a policy acts at this step. */
export async function review(
  inForce: InForce,
  cache: SourceCache,
  request: AdmissionRequest,
): Promise<Review> {
  const { operation, namespace, object } = request;
  if (operation !== "CREATE" || namespace === undefined || isPaused(inForce.view.installation))
    return NOTHING;
  if (object.kind !== POD.kind && object.kind !== "Binding") return NOTHING;
  const { atCreation, atBinding } = inForce.admission;
  const [policies, work] = object.kind === POD.kind ? [atCreation, reviewPod] : [atBinding, reviewBinding];
  if (![...policies.values()].some((policy) => (policy.namespace ?? namespace) === namespace)) return NOTHING;
  return work(await approved(inForce, namespace, cache.read), cache, request);
}
