import { readPath } from "../../core/object/field-path.js";
import { isCustom } from "../../core/object/kind.js";
import { isRecord, type KubeObject, kindOf, MAP_NAMES } from "../../core/object/object.js";
import { SELECTING_KINDS } from "../../core/object/pod-selectors.js";
import { KIND_PATTERN } from "../../core/object/syntax.js";
import { API_VERSION, GROUP } from "../../core/policy/fields.js";
import { hasTemplate } from "../../core/template/pod.js";
import { checkDocument, problemAt } from "../../files/check.js";
import { withEdit } from "../../files/edit.js";
import { type Entry, entriesOf, manifestOf, strings } from "../../files/manifests.js";
import { kindsNamedBy } from "../../files/needed.js";
import type { Problems } from "../../files/problem.js";
import type { SavedDocument } from "../../files/read.js";
import { isManifest, recognize } from "../../files/recognize.js";

const OWN_MAPS = MAP_NAMES.map((map) => ["metadata", map]);
const TEMPLATE_MAPS = [["template"], ["jobTemplate"], ["jobTemplate", "spec", "template"]].flatMap((path) =>
  MAP_NAMES.map((map) => ["spec", ...path, "metadata", map]),
);

/** The maps in a spec that a preview reads. An unquoted `true` in one would be misread without a word. */
function mapsOf(object: KubeObject): string[][] {
  const templates = hasTemplate(object) ? TEMPLATE_MAPS : [];
  if (isCustom(kindOf(object))) return templates;
  if (object.kind === "Service") return [["spec", "selector"]];
  return [...templates, ["spec", "selector", "matchLabels"], ["spec", "podSelector", "matchLabels"]];
}

const KNOWN_KINDS: readonly string[] = [
  ...["Pod", "Namespace", "Node", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"],
  ...SELECTING_KINDS.map(({ kind }) => kind),
];

/** The built-in kind that `pod`, `pods` or `Pod.` stands for. Any other kind stands for itself. */
function meantKind(kind: string): string {
  const word = kind
    .normalize("NFKC")
    .toLowerCase()
    .replace(/s?\W*$/, "");
  return KNOWN_KINDS.find((known) => known.toLowerCase() === word) ?? kind;
}

function isMisspelt(object: KubeObject): boolean {
  const { kind } = object;
  const suspect = meantKind(kind) !== kind || /^[a-z]|-/.test(kind);
  return !KIND_PATTERN.test(kind) || (suspect && !isCustom(kindOf(object)));
}

/** A chart prints `key:` for an unset value, and the API server stores that as empty text. */
function withEmptyText(value: unknown, path: readonly string[]): unknown {
  const map = readPath(value, path);
  if (!isRecord(map) || !Object.values(map).includes(null)) return value;
  const filled = Object.fromEntries(Object.entries(map).map(([key, text]) => [key, text ?? ""]));
  return withEdit(value, { path, value: filled });
}

/** Helm hooks often leave their name to the API server. */
function withName(value: unknown): unknown {
  const prefix = readPath(value, ["metadata", "generateName"]);
  if (prefix === undefined || readPath(value, ["metadata", "name"]) !== undefined) return value;
  return withEdit(value, { path: ["metadata", "name"], value: prefix });
}

function checkObject(entry: Entry): { readonly object?: KubeObject } & Problems {
  const { document, path } = entry;
  const manifest = manifestOf({ ...entry, value: OWN_MAPS.reduce(withEmptyText, withName(entry.value)) });
  if (manifest === undefined || "problems" in manifest) return manifest ?? { problems: [] };
  const ours = recognize(entry.value);
  const { kind, group } = kindOf(manifest.object);
  if (ours !== undefined && ours !== "Unknown" && (kind !== ours || group !== GROUP)) {
    const [field, meant] = kind === ours ? ["apiVersion", API_VERSION] : ["kind", ours];
    return { problems: [problemAt(document, [...path, field], `did you mean "${meant}"?`)] };
  }
  // Otherwise `kind: pod` would be passed over as a kind that no policy targets.
  if (isMisspelt(manifest.object))
    return {
      problems: [problemAt(document, [...path, "kind"], "not a kind; write it like Pod or StatefulSet")],
    };
  const maps = mapsOf(manifest.object);
  const object = maps.reduce(withEmptyText, manifest.object) as KubeObject;
  const problems = maps.flatMap((field) => {
    const checked = checkDocument(document, strings, {
      path: [...path, ...field],
      value: readPath(object, field),
    });
    return "problems" in checked ? checked.problems : [];
  });
  return problems.length > 0 ? { problems } : { object, problems };
}

/** An entry as an object, checked as far as the planner relies on it. A problem says which kind it concerns. */
export function savedObject(entry: Entry): { readonly object?: KubeObject } & Problems {
  if (!isManifest(entry.value)) return { problems: [] };
  const checked = checkObject(entry);
  const kind = readPath(entry.value, ["kind"]);
  if (checked.object || typeof kind !== "string" || recognize(entry.value)) return checked;
  return { problems: checked.problems.map((problem) => ({ ...problem, kinds: [meantKind(kind)] })) };
}

export function savedObjects(documents: readonly SavedDocument[]): { objects: KubeObject[] } & Problems {
  const { entries, problems } = entriesOf(documents);
  const read = entries.map(savedObject);
  return {
    objects: read.flatMap(({ object }) => object ?? []),
    problems: [...problems, ...read.flatMap((each) => each.problems)],
  };
}

/** The kinds of document that a preview of these objects and policies cannot do without. */
export function neededToPlan(objects: readonly KubeObject[]): ReadonlySet<string> {
  const volumes = ["PersistentVolumeClaim", "PersistentVolume"];
  return new Set([...KNOWN_KINDS, "ReplicationController", ...volumes, ...kindsNamedBy(objects)]);
}
