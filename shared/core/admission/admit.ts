// What the webhook does to a Pod: the part of the planner's plan that is asked for at creation, and safe there.

import type { Reader } from "../input/reader.js";
import {
  buildLedger,
  encodeLedger,
  LEDGER_KEY,
  type Ledger,
  ledgerAfter,
  readLedger,
  withLedger,
} from "../ledger/ledger.js";
import { annotationBytes } from "../ledger/size.js";
import { injectorOf } from "../object/creation-keys.js";
import { type FieldPath, readPath, samePath } from "../object/field-path.js";
import { type KubeObject, MAP_NAMES, type MapName, own, type StringMap } from "../object/object.js";
import { plan } from "../plan/plan.js";
import type { KeyPlan, MetadataPatch, Plan } from "../plan/types.js";
import { dependenciesOf, NODE_NAME } from "../policy/dependencies.js";
import { byPrecedence, type Policy, type ValidPolicy } from "../policy/policy.js";
import { NOT_CREATED } from "../template/pod.js";
import { isCheckedByKubernetes, MAX_ANNOTATION_BYTES } from "./rule-set.js";
import { actsAtAdmission } from "./rules.js";

/** The policies in force, prepared once for many Pods. */
export interface AdmissionPolicies {
  readonly all: readonly Policy[];
  /** The same, through `forNewPods`. */
  readonly eager: readonly Policy[];
  /** By id: those that act while a Pod is created, and those of them that read its Node. */
  readonly atCreation: ReadonlyMap<string, ValidPolicy>;
  readonly atBinding: ReadonlyMap<string, ValidPolicy>;
}

/** The planner holds a `Creation` key back from any Pod that it is shown, so a new Pod needs it as `Always`. */
export function forNewPods(policy: Policy): Policy {
  return policy.valid && policy.when === "Creation" ? { ...policy, when: "Always" } : policy;
}

export function prepareAdmission(all: readonly Policy[]): AdmissionPolicies {
  const admitting = all.filter(actsAtAdmission);
  const byId = (policies: ValidPolicy[]): Map<string, ValidPolicy> =>
    new Map(policies.map((policy) => [policy.id, policy]));
  return {
    all,
    eager: all.map(forNewPods),
    atCreation: byId(admitting),
    atBinding: byId(
      admitting.filter((policy) =>
        dependenciesOf(policy).fields.some(({ path }) => samePath(path, NODE_NAME)),
      ),
    ),
  };
}

const SET_AFTER_ADMISSION: readonly unknown[] = ["uid", "creationTimestamp", "resourceVersion", "generation"];

function isDecidedLater(pod: KubeObject, path: FieldPath): boolean {
  if (path[0] === "status" || (path[0] === "metadata" && SET_AFTER_ADMISSION.includes(path[1]))) return true;
  return (samePath(path, ["metadata", "name"]) || samePath(path, NODE_NAME)) && !readPath(pod, path);
}

/** Only the Pod that is being created has no UID. */
function beforeStorage(reader: Reader): Reader {
  return {
    ...reader,
    field: (object, path) =>
      object.kind === "Pod" && object.metadata.uid === undefined && isDecidedLater(object, path)
        ? NOT_CREATED
        : reader.field(object, path),
  };
}

/** The bytes that must go for the annotations to stay under `MAX_ANNOTATION_BYTES`. */
function excessOf(annotations: StringMap | undefined, changes: MetadataPatch["annotations"]): number {
  let bytes = 0;
  for (const [key, value] of Object.entries({ ...annotations, ...changes }))
    bytes += annotationBytes(key, value);
  return bytes - MAX_ANNOTATION_BYTES + 1;
}

/** Leaves the weakest new annotations to the handlers, until `excess` bytes are saved. */
function withoutWeakest(
  keys: readonly KeyPlan[],
  excess: number,
  policies: ReadonlyMap<string, ValidPolicy>,
): KeyPlan[] {
  const written = keys.flatMap((key) => {
    const policy = policies.get(key.policy);
    const isWritten = key.map === "annotations" && (key.action === "Add" || key.action === "Change");
    return policy && isWritten ? { key, policy } : [];
  });
  const kept = new Set(keys);
  let saved = 0;
  for (const { key } of written.sort((a, b) => byPrecedence(a.policy, b.policy)).reverse()) {
    if (saved >= excess) break;
    saved += annotationBytes(key.key, key.new);
    kept.delete(key);
  }
  return [...kept];
}

/** The patch for `keys`, with their entries from `after` and all others from `rest`. */
function patchFor(
  pod: KubeObject,
  keys: readonly KeyPlan[],
  [rest, after]: readonly [Ledger, Ledger],
  policies: ReadonlyMap<string, ValidPolicy>,
): MetadataPatch | undefined {
  const changes: Record<MapName, [string, string | null][]> = { labels: [], annotations: [] };
  const taken = { labels: new Set<string>(), annotations: new Set<string>() };
  for (const { map, key, action, new: value } of keys) {
    taken[map].add(key);
    if (action !== "None") changes[map].push([key, value ?? null]);
  }
  const ledger = buildLedger([rest, after], (map, key) => {
    if (!taken[map].has(key)) return rest[map].get(key);
    const entry = after[map].get(key);
    const when = entry && policies.get(entry.by)?.when;
    if (entry === undefined) return undefined;
    return when === "Always" || when === "Creation" ? { ...entry, when } : rest[map].get(key);
  });
  const text = encodeLedger(ledger, pod);
  if (MAP_NAMES.every((map) => changes[map].length === 0) && text === encodeLedger(rest, pod))
    return undefined;
  changes.annotations.push([LEDGER_KEY, text ?? null]);
  const patch = {
    labels: Object.fromEntries(changes.labels),
    annotations: Object.fromEntries(changes.annotations),
  };
  const excess = excessOf(pod.metadata.annotations, patch.annotations);
  if (excess <= 0) return patch;
  const fewer = withoutWeakest(keys, excess, policies);
  return fewer.length > 0 && fewer.length < keys.length
    ? patchFor(pod, fewer, [rest, after], policies)
    : undefined;
}

/** A new Pod has had no life yet, so nothing that its ledger lists has to stay for it. */
function withoutTimes(pod: KubeObject, ledger: Ledger): KubeObject {
  if (own(pod.metadata.annotations, LEDGER_KEY) === undefined) return pod;
  return withLedger(
    pod,
    buildLedger([ledger], (map, key) => {
      const entry = ledger[map].get(key);
      return entry && { ...entry, when: undefined };
    }),
  );
}

/** For a Pod that is being created, and so has no UID. Its ledger must hold only what can be believed. */
export function admitPod(
  { eager, atCreation }: AdmissionPolicies,
  pod: KubeObject,
  cluster: Reader,
): MetadataPatch | undefined {
  if ("reason" in readLedger(pod)) return undefined;
  const before = ledgerAfter(pod);
  const [seen, reader] = [withoutTimes(pod, before), beforeStorage(cluster)];
  const isTaken = ({ policy, map, key }: KeyPlan): boolean =>
    atCreation.has(policy) && !isCheckedByKubernetes(map, key);

  let planned: Plan = plan(eager, seen, reader);
  // Labels that are safe together may cross a selector when some of them wait for the handlers.
  const later = planned.keys.filter((key) => key.map === "labels" && key.action !== "None" && !isTaken(key));
  if (later.length > 0) {
    const held = later.map(({ map, key }) => ({ map, key, message: "it is set after creation" }));
    planned = plan(eager, seen, reader, held);
  }
  return patchFor(pod, planned.keys.filter(isTaken), [before, ledgerAfter(seen, planned.patch)], atCreation);
}

/**
 * A Binding replaces the ledger whole, and a handler may patch the Pod just before it does. So it lists the keys that
 * the handlers are about to set too: an entry whose key never came claims nothing. Undefined if they are about to change
 * an entry, since a ledger cannot hold both.
 */
function ledgerDespiteHandlers(pod: KubeObject, { patch }: Plan): Ledger | undefined {
  const [before, after] = [ledgerAfter(pod), ledgerAfter(pod, patch)];
  const changesEntry = MAP_NAMES.some((map) =>
    [...after[map]].some(([key, { hash }]) => before[map].has(key) && before[map].get(key)?.hash !== hash),
  );
  if (changesEntry) return undefined;
  return buildLedger([before, after], (map, key) => before[map].get(key) ?? after[map].get(key));
}

/** The annotations to put on a stored Pod's Binding, from which the API server copies no label and no removal. */
export function admitBinding(
  { all, eager, atBinding }: AdmissionPolicies,
  pod: KubeObject,
  nodeName: string,
  reader: Reader,
): MetadataPatch | undefined {
  const rest = ledgerDespiteHandlers(pod, plan(all, pod, reader));
  if (rest === undefined) return undefined;
  const bound = { ...pod, spec: { ...(pod.spec as object), nodeName } };
  const planned = plan(eager, bound, reader);
  const keys = planned.keys.filter(
    ({ policy, map, key, action }) =>
      map === "annotations" &&
      (action === "Add" || action === "Change") &&
      atBinding.has(policy) &&
      rest[map].get(key)?.when !== "Creation" &&
      !isCheckedByKubernetes(map, key) &&
      // It is too late for an injector, which the handlers report only for a key that they set.
      injectorOf(map, key) === undefined,
  );
  return keys.length === 0
    ? undefined
    : patchFor(pod, keys, [rest, ledgerAfter(bound, planned.patch)], atBinding);
}
