import * as z from "zod";
import { readPath } from "../../core/object/field-path.js";
import {
  isRecord,
  type KubeObject,
  LAST_APPLIED,
  MAP_NAMES,
  type StringMap,
} from "../../core/object/object.js";
import { expressionsOf } from "../../core/policy/expressions.js";
import { API_VERSION } from "../../core/policy/fields.js";
import { checkDocument, droppedKeys, problemAt } from "../../files/check.js";
import type { Entry, Manifest } from "../../files/manifests.js";
import { inFileOrder, type Problem, type Problems } from "../../files/problem.js";
import { OUR_KINDS, recognize } from "../../files/recognize.js";
import { mistypedKinds } from "./kinds.js";
import { SAVED_POLICY } from "./schemas.js";

const envelope = z.looseObject({ apiVersion: z.literal(API_VERSION), kind: z.enum(OUR_KINDS) });

/** In a merge patch null removes a key, so people expect the same of a policy. */
function nullValues({ document, path, value }: Entry): Problem[] {
  return MAP_NAMES.flatMap((map) => {
    const keys = readPath(value, ["spec", map]);
    const message = `has no value; give it one, or to take the key off, list it under spec.remove.${map}`;
    return Object.entries(isRecord(keys) ? keys : {})
      .filter(([, text]) => text === null)
      .map(([key]) => problemAt(document, [...path, "spec", map, key], message));
  });
}

/** Checks a manifest that kubectl is to apply. A field gets one problem, the most telling. */
export function checkApplied<T>(entry: Entry, schema: z.ZodType<T>): { readonly value: T } | Problems {
  const { document, path } = entry;
  const checked = checkDocument(document, schema, entry);
  const misread = [["spec"], ...["name", "namespace", "labels", "annotations"].map((f) => ["metadata", f])]
    .flatMap((part) => document.misread([...path, ...part]))
    .map((found) => problemAt(document, found.path, found.message));
  const dropped = droppedKeys(entry, "spec");
  const found = [
    ...mistypedKinds(entry),
    ...nullValues(entry),
    ...("problems" in checked ? checked.problems : []),
    ...misread,
    ...dropped,
  ];
  if (found.length === 0) return checked;
  const byField = new Map(found.toReversed().map((problem) => [problem.field, problem]));
  return { problems: inFileOrder([...byField.values()].reverse()) };
}

function present(map: StringMap | null | undefined): StringMap | undefined {
  const kept = Object.entries(map ?? {}).filter(([key]) => key !== LAST_APPLIED);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function checkPolicy(
  entry: Entry,
  kind: keyof typeof SAVED_POLICY,
  namespace: string | undefined,
): { readonly object: KubeObject } | Problems {
  const checked = checkApplied<z.output<(typeof SAVED_POLICY)[typeof kind]>>(entry, SAVED_POLICY[kind]);
  if ("problems" in checked) return checked;
  const { metadata, spec } = checked.value;
  const { problems } = expressionsOf(spec);
  if (problems.length > 0)
    return {
      problems: problems.map(({ at, message }) => problemAt(entry.document, [...entry.path, ...at], message)),
    };
  const labels = present(metadata.labels);
  const annotations = present(metadata.annotations);
  const home = kind === "MetadataPolicy" ? metadata.namespace || namespace : undefined;
  const kept = {
    name: metadata.name,
    ...(home && { namespace: home }),
    ...(labels && { labels }),
    ...(annotations && { annotations }),
  };
  return { object: { apiVersion: API_VERSION, kind, metadata: kept, spec } };
}

/** kubectl refuses a list with no `kind: List` around it, so passing over one would hide its policies. */
function bareList({ document, path, value }: Entry): Problem[] {
  if (!Array.isArray(value) || !value.some((item) => isRecord(item) && recognize(item))) return [];
  return [
    problemAt(document, path, "a bare list; separate manifests with ---, or make them the items of a List"),
  ];
}

/**
 * The valid policies among the entries, as the API server would store them: the spec has its defaults,
 * and what a server sets is left out. `namespace` is for a MetadataPolicy that names none.
 */
export function checkPolicies(
  entries: readonly Entry[],
  namespace: string | undefined,
): { readonly policies: Manifest[] } & Problems {
  const policies: Manifest[] = [];
  const places = new Map<string, string>();

  function repeated({ document, path, value }: Entry, kind: string): Problem[] {
    const name = readPath(value, ["metadata", "name"]);
    if (typeof name !== "string") return [];
    const home = kind === "MetadataPolicy" && (readPath(value, ["metadata", "namespace"]) || namespace);
    const id = JSON.stringify([kind, home, name]);
    const at = [...path, "metadata", "name"];
    const first = places.get(id);
    if (first)
      return [problemAt(document, at, `${kind}/${name} is already at ${first}; rename or remove one`)];
    places.set(id, `${document.file}:${document.locate(at).line}`);
    return [];
  }

  const problems = entries.flatMap((entry): readonly Problem[] => {
    const kind = recognize(entry.value);
    if (kind === undefined) return bareList(entry);
    if (kind === "Fleet" || kind === "Installation" || kind === "PolicyTest") return [];
    if (kind === "Unknown") {
      const checked = checkDocument(entry.document, envelope, entry);
      return "problems" in checked ? checked.problems : [];
    }
    const twice = repeated(entry, kind);
    const checked = checkPolicy(entry, kind, namespace);
    if ("problems" in checked) return [...twice, ...checked.problems];
    if (twice.length === 0) policies.push({ ...checked, document: entry.document, path: entry.path });
    return twice;
  });
  return { policies, problems };
}
