// Labels on a Namespace or a Node decide what may run there, so podmark sets only those that the Installation lists.

import { isPodmark, managersOf } from "../ledger/ownership.js";
import { anyGlobMatches } from "../object/glob.js";
import { type KindName, kindMatches, NAMESPACE, NODE } from "../object/kind.js";
import { type KubeObject, kindOf, type MapName, NAMESPACE_NAME_LABEL } from "../object/object.js";
import type { Settings } from "../policy/installation.js";
import type { KeyPlan, Obstacle } from "./types.js";

/** The setting that lists the keys allowed on a kind, if there is one. */
export function keyListOf(kind: KindName): "namespaceKeys" | "nodeKeys" | undefined {
  if (kindMatches(NAMESPACE, kind)) return "namespaceKeys";
  return kindMatches(NODE, kind) ? "nodeKeys" : undefined;
}

/** This runs for every key of every plan, and most objects have a namespace. */
function keyListOn(object: KubeObject): ReturnType<typeof keyListOf> {
  return object.metadata.namespace === undefined ? keyListOf(kindOf(object)) : undefined;
}

/** Until a list is set, podmark has no keys there, and a ledger could only hide or fake a label from policies. */
export function mayHaveLedger(object: KubeObject, settings: Settings): boolean {
  const list = keyListOn(object);
  return list === undefined || (settings[list] ?? []).length > 0;
}

/** Why no policy may have this key on this object. */
export function unlistedKey(
  map: MapName,
  key: string,
  object: KubeObject,
  settings: Settings,
): Obstacle | undefined {
  const list = keyListOn(object);
  if (list === undefined) return undefined;
  if (list === "namespaceKeys" && map === "labels" && key === NAMESPACE_NAME_LABEL)
    return { reason: "ProtectedKey", detail: "the API server sets this key; use another" };
  if (anyGlobMatches(settings[list] ?? [], key)) return undefined;
  const detail = `${list} in the Installation does not list it; add it there, or take it out of the policy`;
  return { reason: "NotAllowed", detail };
}

/** Whether the API server names podmark as the key's last writer. Saved manifests do not say, and are believed. */
export function wroteLast(object: KubeObject, map: MapName, key: string): boolean {
  return object.metadata.managedFields === undefined || managersOf(object, map, key).some(isPodmark);
}

/**
 * A key that left the list is given back, but not on a ledger's word alone: one that was copied or edited could name a
 * Pod Security label. The chart's admission policy makes the same test.
 */
export function unlistedChange(
  { map, key, action }: KeyPlan,
  object: KubeObject,
  settings: Settings,
): Obstacle | undefined {
  if (action === "None") return undefined;
  const unlisted = unlistedKey(map, key, object, settings);
  if (unlisted?.reason !== "NotAllowed") return unlisted;
  if ((action === "Remove" || action === "Restore") && wroteLast(object, map, key)) return undefined;
  const detail = `${keyListOf(kindOf(object))} in the Installation does not list it, and managedFields does not show that podmark set it; list it, or remove it yourself`;
  return { reason: "NotAllowed", detail };
}
