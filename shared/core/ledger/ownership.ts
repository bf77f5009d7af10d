import { readPath } from "../object/field-path.js";
import type { KubeObject, ManagedFieldsEntry, MapName, StringMap } from "../object/object.js";
import { copyWith, FIELD_MANAGER, own } from "../object/object.js";
import type { Obstacle } from "../plan/types.js";
import { isInPlace, LEDGER_KEY, type Ledger, readLedger } from "./ledger.js";

/** An object split into what is ours and what is everyone else's. */
export interface Ownership {
  readonly ledger: Ledger;
  /** The object as it would be without podmark. */
  readonly base: KubeObject;
  /** Whether every key in the ledger is still ours. */
  readonly intact: boolean;
}

/** The `managedFields` entries that cover a key. */
export function managersOf(object: KubeObject, map: MapName, key: string): ManagedFieldsEntry[] {
  const path = ["f:metadata", `f:${map}`, `f:${key}`];
  return object.metadata.managedFields?.filter((entry) => readPath(entry.fieldsV1, path) !== undefined) ?? [];
}

export function isApply({ operation }: ManagedFieldsEntry): boolean {
  return operation === "Apply";
}

export function isPodmark({ manager }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER;
}

/** The names of a key's field managers, other than podmark. */
export function holdersOf(object: KubeObject, map: MapName, key: string): string[] {
  const others = managersOf(object, map, key).filter((entry) => !isPodmark(entry));
  return [...new Set(others.flatMap(({ manager }) => manager || []))];
}

export function ownershipOf(object: KubeObject): Ownership | Obstacle {
  const read = readLedger(object);
  if ("reason" in read) return read;
  const ledger = read;
  if (own(object.metadata.annotations, LEDGER_KEY) === undefined)
    return { ledger, base: object, intact: true };

  const { metadata } = object;
  const anyApplied = metadata.managedFields?.some(isApply) ?? false;
  let intact = true;

  function without(map: MapName): StringMap | undefined {
    const theirs: [string, string][] = [];
    let inPlace = 0;
    for (const [key, value] of Object.entries(metadata[map] ?? {})) {
      const entry = ledger[map].get(key);
      // Our write takes a key from its managers, so one that applies it now has done so since.
      const ours =
        entry !== undefined &&
        isInPlace(entry, value) &&
        !(anyApplied && managersOf(object, map, key).some(isApply));
      const left = ours ? entry.was : value;
      if (ours) inPlace++;
      if (left !== undefined && !(map === "annotations" && key === LEDGER_KEY)) theirs.push([key, left]);
    }
    for (const [key, { hash, was }] of ledger[map]) {
      if (hash !== undefined || own(metadata[map], key) !== undefined) continue;
      inPlace++;
      if (was !== undefined) theirs.push([key, was]);
    }
    intact &&= inPlace === ledger[map].size;
    // The API server leaves an empty map out, and a `field` source can tell the difference.
    return theirs.length > 0 ? Object.fromEntries(theirs) : undefined;
  }

  const maps = { labels: without("labels"), annotations: without("annotations") };
  return { ledger, base: copyWith(object, { metadata: copyWith(metadata, maps) }), intact };
}
