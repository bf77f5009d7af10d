// What follows from a change, beyond the key itself. Pure.

import { groupBy } from "../../core/group.js";
import type { Reader } from "../../core/input/reader.js";
import { injectorOf, keysReadIntoEnvironment } from "../../core/object/creation-keys.js";
import { DEPLOYMENT, isCustom, kindMatches, NAMESPACE, POD } from "../../core/object/kind.js";
import { describeKey, type KubeObject, kindOf } from "../../core/object/object.js";
import { relabel } from "../../core/plan/selector-guard.js";
import { type Selectors, selectorReach } from "./selectors.js";
import type { Change, Effect, ObjectPreview, Reach } from "./types.js";

/** Two Pods with two values are no pattern. */
const MIN_UNIQUE = 3;

function keyReach(effect: Effect, { map, key }: Pick<Change, "map" | "key">, what: string): Reach {
  return { effect, map, key, detail: `${describeKey({ map, key })} ${what}` };
}

function podReach(pod: KubeObject, changes: readonly Change[], reader: Reader, all: Selectors): Reach[] {
  const { namespace = "", labels: before = {} } = pod.metadata;
  const relabelled = changes.filter(({ map }) => map === "labels");
  const injected = changes.flatMap((change) => {
    const injector = injectorOf(change.map, change.key);
    if (injector === undefined) return [];
    return keyReach("CreationOnly", change, `is read by ${injector} only when a Pod is created`);
  });
  const variables = keysReadIntoEnvironment(pod.spec)
    .filter((read) => changes.some(({ map, key }) => map === read.map && key === read.key))
    .map((read) =>
      keyReach(
        "ReadIntoEnvironment",
        read,
        `is read into $${read.variable}, which keeps its old value until container ${read.container} restarts`,
      ),
    );
  const selected = selectorReach(all, {
    namespace,
    keys: relabelled.map(({ key }) => key),
    before,
    after: relabel(before, relabelled),
    readNamespace: () => reader.get({ kind: NAMESPACE.kind, name: namespace }),
  });
  return [...selected, ...injected, ...variables];
}

export function reachOf(
  object: KubeObject,
  changes: readonly Change[],
  reader: Reader,
  selectors: Selectors,
): Reach[] {
  const kind = kindOf(object);
  if (changes.length === 0) return [];
  if (kindMatches(POD, kind)) return podReach(object, changes, reader, selectors);
  if (kindMatches(DEPLOYMENT, kind)) {
    const what = "is copied to the Deployment's ReplicaSet, and stays there when it is removed";
    return changes
      .filter(({ map }) => map === "annotations")
      .map((change) => keyReach("CopiedToReplicaSets", change, what));
  }
  if (!isCustom(kind)) return [];
  const detail =
    kind.kind === "KafkaNodePool" && changes.some(({ map }) => map === "labels")
      ? "Strimzi passes a KafkaNodePool's labels on to its Pods, and rolls the brokers; target the Pods instead"
      : `the operator of ${kind.kind} may pass the change on to its Pods by restarting them`;
  return [{ effect: "MayRestart", detail }];
}

/** Adds the reach that shows only across a workload: a label with another value on each of its Pods. */
export function withUniqueValues(objects: readonly ObjectPreview[]): ObjectPreview[] {
  const written = objects
    .filter(({ kind }) => kind === POD.kind)
    .flatMap((pod) =>
      pod.changes
        .filter(({ map, action }) => map === "labels" && (action === "Add" || action === "Change"))
        .map((change) => ({ pod, change })),
    );
  const unique = new Set(
    groupBy(written, ({ pod, change }) => [pod.namespace, pod.workload, change.key])
      .filter((group) => group.length >= MIN_UNIQUE)
      .filter((group) => new Set(group.map(({ change }) => change.new)).size === group.length)
      .flatMap((group) => group.map(({ change }) => change)),
  );
  const what = "has another value on each Pod; Cilium makes an identity for each, unless it ignores the key";
  return objects.map((object) => {
    const found = object.changes.filter((change) => unique.has(change));
    return {
      ...object,
      reach: [...object.reach, ...found.map((change) => keyReach("UniqueValues", change, what))],
    };
  });
}
