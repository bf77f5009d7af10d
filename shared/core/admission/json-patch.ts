import { LEDGER_KEY } from "../ledger/ledger.js";
import { managersOf } from "../ledger/ownership.js";
import { type KubeObject, MAP_NAMES, own } from "../object/object.js";
import type { MetadataPatch } from "../plan/types.js";

export interface Operation {
  readonly op: "add" | "remove";
  readonly path: string;
  readonly value?: unknown;
}

/** For one step of a JSON pointer. */
export const escapeKey = (key: string): string => key.replaceAll("~", "~0").replaceAll("/", "~1");

/** A webhook must answer with a JSON patch. One operation a map is the cheapest for the API server to apply. */
export function toJsonPatch(object: KubeObject, patch: MetadataPatch): Operation[] {
  const maps = MAP_NAMES.flatMap((map): Operation[] => {
    const [old, changes] = [object.metadata[map], patch[map] ?? {}];
    if (Object.entries(changes).every(([key, value]) => (own(old, key) ?? null) === value)) return [];
    const kept = Object.entries({ ...old, ...changes }).filter(([, value]) => value !== null);
    return [{ op: "add", path: `/metadata/${map}`, value: Object.fromEntries(kept) }];
  });
  // The creator's claim on a ledger that it sent would make the handlers distrust the one that replaces it.
  const claims = managersOf(object, "annotations", LEDGER_KEY).map((entry): Operation => {
    const index = object.metadata.managedFields?.indexOf(entry);
    const field = `f:metadata/f:annotations/f:${escapeKey(LEDGER_KEY)}`;
    return { op: "remove", path: `/metadata/managedFields/${index}/fieldsV1/${field}` };
  });
  return [...maps, ...claims];
}
