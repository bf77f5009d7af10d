// What `explain` says of one object, with the keys that are not podmark's.

import { typedResource } from "../../controller/read/typed-kind.js";
import { holdersOf } from "../../core/ledger/ownership.js";
import { anyGlobMatches } from "../../core/object/glob.js";
import { MAP_NAMES, type MapName } from "../../core/object/object.js";
import { MANIFEST_KEYS } from "../../core/plan/reserved-keys.js";
import { GROUP } from "../../core/policy/fields.js";
import type { Explanation } from "../explain/explain.js";
import { explainObject } from "../explain/live.js";
import type { Address } from "./objects.js";
import type { SiteCluster } from "./sites.js";

export interface OtherKey {
  readonly map: MapName;
  readonly key: string;
  /** Left out for a copy of the whole manifest. */
  readonly value?: string;
  readonly heldBy: readonly string[];
}

export interface ObjectDetail extends Explanation {
  readonly created?: string;
  readonly otherKeys: readonly OtherKey[];
}

/** Null if the object does not exist. */
export async function readObject(cluster: SiteCluster, address: Address): Promise<ObjectDetail | null> {
  const { kind, name, namespace = "default" } = address;
  const found = await explainObject(cluster, await typedResource(cluster.discovery, kind), {
    name,
    namespace,
  });
  if (found === undefined) return null;
  const { object, explanation } = found;
  const otherKeys = MAP_NAMES.flatMap((map) =>
    Object.entries(object.metadata[map] ?? {})
      .filter(([key]) => !explanation.keys.some((each) => each.map === map && each.key === key))
      .filter(([key]) => !key.startsWith(`${GROUP}/`))
      .map(([key, value]) => ({
        map,
        key,
        value: anyGlobMatches(MANIFEST_KEYS, key) ? undefined : value,
        heldBy: holdersOf(object, map, key),
      })),
  );
  return { ...explanation, created: object.metadata.creationTimestamp, otherKeys };
}
