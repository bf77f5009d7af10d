// The keys that one Pod has, or could take from somewhere.

import type { Reader } from "../../core/input/reader.js";
import { type FieldPath, formatFieldPath } from "../../core/object/field-path.js";
import { isCustom } from "../../core/object/kind.js";
import {
  isRecord,
  type KubeObject,
  kindOf,
  MAP_NAMES,
  type MapName,
  NAMESPACE_NAME_LABEL,
} from "../../core/object/object.js";
import { isAnnotationKey } from "../../core/object/syntax.js";
import { inputsOf, namespaceOf, ownersOf } from "../../core/plan/inputs.js";
import { isBookkeeping, isProtected } from "../../core/plan/reserved-keys.js";
import type { Settings } from "../../core/policy/installation.js";
import type { Key, Place } from "./types.js";

export interface Sighting extends Key {
  readonly place: Place;
  readonly value: string;
  /** The object that holds it. */
  readonly holder: KubeObject;
  /** In a template: the path of the map, and whether that is for only some of the holder's Pods. */
  readonly field?: string;
  readonly isPartial?: boolean;
}

export interface Sighted {
  readonly pod: KubeObject;
  readonly sightings: readonly Sighting[];
  /** Why an owner or the Namespace is left out. */
  readonly gap?: string;
}

/** The paths under which operators keep their Pods' metadata. What comes before names a component. */
const TEMPLATE_MAP =
  /^spec(.*?)\.(?:pod(Labels|Annotations)|(?:template\.pod|podTemplate|podTemplateSpec|template)\.metadata\.(labels|annotations)|(?:podMetadata|inheritedMetadata)\.(labels|annotations))$/;
const MAX_DEPTH = 7;

function sightingsIn(map: unknown, where: Omit<Sighting, "key" | "value">, settings: Settings): Sighting[] {
  const found: Sighting[] = [];
  for (const [key, value] of Object.entries(isRecord(map) ? map : {})) {
    // No policy should copy what a controller or a deployment tool keeps for itself.
    const isReserved =
      key === NAMESPACE_NAME_LABEL || isProtected(key, settings) || isBookkeeping(key, settings);
    if (!isReserved && typeof value === "string" && isAnnotationKey(key))
      found.push({ key, value, ...where });
  }
  return found;
}

function inMetadata(holder: KubeObject, place: Place, settings: Settings): Sighting[] {
  return MAP_NAMES.flatMap((map) => sightingsIn(holder.metadata[map], { place, map, holder }, settings));
}

function inTemplates(holder: KubeObject, settings: Settings, value: unknown, path: FieldPath): Sighting[] {
  if (typeof value !== "object" || value === null || path.length > MAX_DEPTH) return [];
  const field = formatFieldPath(path);
  const [isTemplate, component, ...names] = TEMPLATE_MAP.exec(field) ?? [];
  if (isTemplate) {
    const map = names.join("").toLowerCase() as MapName;
    return sightingsIn(
      value,
      { place: "template", map, holder, field, isPartial: component !== "" },
      settings,
    );
  }
  // Only plain names, since the path goes into a suggested expression.
  const steps = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(value).filter(([name]) => /^[a-z]\w*$/i.test(name));
  return steps.flatMap(([step, child]) => inTemplates(holder, settings, child, [...path, step]));
}

// One owner is a source for thousands of Pods.
const known = new WeakMap<KubeObject, readonly Sighting[]>();

function inSource(holder: KubeObject, place: Place, settings: Settings): readonly Sighting[] {
  const found = known.get(holder) ?? [
    ...inMetadata(holder, place, settings),
    ...(isCustom(kindOf(holder)) ? inTemplates(holder, settings, holder.spec, ["spec"]) : []),
  ];
  known.set(holder, found);
  return found;
}

/** It sees owners and the Namespace as a policy's sources do: without podmark's keys. */
export function sightingsOf(pod: KubeObject, reader: Reader): Sighted {
  const inputs = inputsOf(pod, reader);
  const sources = [
    ...[...ownersOf(inputs)].map((owner) => [owner, "owner"] as const),
    [namespaceOf(inputs), "namespace"] as const,
  ];
  const sightings = inMetadata(pod, "pod", reader.settings);
  let gap: string | undefined;
  for (const [source, place] of sources) {
    if (source && "object" in source) sightings.push(...inSource(source.object, place, reader.settings));
    else gap ??= source?.detail;
  }
  return { pod, sightings, gap };
}
