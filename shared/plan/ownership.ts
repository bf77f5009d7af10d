import { type KubeObject, MAP_NAMES, type MapName, own, type StringMap } from "../object/object.js";
import { readPath } from "../policy/field-path.js";
import { digest } from "./digest.js";
import { LEDGER_KEY, type Ledger, readLedger } from "./ledger.js";
import type { Obstacle } from "./types.js";

/** An object split into what is ours and what is everyone else's. */
export interface Ownership {
  readonly ledger: Ledger;
  /** The object as it would be without podmark. */
  readonly base: KubeObject;
  /** Whether every key in the ledger is still ours. */
  readonly intact: boolean;
}

/** The `managedFields` entries that cover a key. */
export function managersOf(
  object: KubeObject,
  map: MapName,
  key: string,
): { manager?: string; operation?: string }[] {
  const path = ["f:metadata", `f:${map}`, `f:${key}`];
  return object.metadata.managedFields?.filter((entry) => readPath(entry.fieldsV1, path) !== undefined) ?? [];
}

export function ownershipOf(object: KubeObject): Ownership | Obstacle {
  const ledger = readLedger(object);
  if ("reason" in ledger) return ledger;
  if (own(object.metadata.annotations, LEDGER_KEY) === undefined)
    return { ledger, base: object, intact: true };

  let intact = true;
  const maps: Partial<Record<MapName, StringMap>> = {};
  for (const map of MAP_NAMES) {
    const values = new Map(Object.entries(object.metadata[map] ?? {}));
    for (const [key, { hash, was }] of ledger[map]) {
      const value = values.get(key);
      // Our write takes a key from its managers, so one that applies it now has done so since.
      const applied = managersOf(object, map, key).some((entry) => entry.operation === "Apply");
      if (value === undefined || digest(value) !== hash || applied) intact = false;
      else if (was === undefined) values.delete(key);
      else values.set(key, was);
    }
    if (map === "annotations") values.delete(LEDGER_KEY);
    // The API server leaves an empty map out, and a `field` source can tell the difference.
    maps[map] = values.size > 0 ? Object.fromEntries(values) : undefined;
  }
  return { ledger, base: { ...object, metadata: { ...object.metadata, ...maps } }, intact };
}
