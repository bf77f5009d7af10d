import { type FieldPath, formatFieldPath, readPath } from "../object/field-path.js";
import { isRecord, LAST_APPLIED } from "../object/object.js";
import { parseJson } from "../text.js";

/** The deepest field of a target: spec.target.exclude[0].selector.matchExpressions[0].values. */
const MAX_DEPTH = 8;

function nullsIn(value: unknown, path: FieldPath): FieldPath[] {
  if (value === null) return [path];
  if (path.length >= MAX_DEPTH) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => nullsIn(item, [...path, index]));
  return isRecord(value) ? Object.entries(value).flatMap(([key, item]) => nullsIn(item, [...path, key])) : [];
}

/**
 * A client-side `kubectl apply` drops a field with no value before the API server can refuse it, and
 * a dropped `selector:` widens the target to everything. Only its own record still shows the field.
 */
export function emptiedFields(manifest: unknown): string[] {
  const applied = readPath(manifest, ["metadata", "annotations", LAST_APPLIED]) ?? "{}";
  const spec = readPath(parseJson(String(applied)), ["spec"]);
  return ["target", "active"]
    .flatMap((field) => nullsIn(isRecord(spec) ? spec[field] : undefined, ["spec", field]))
    .filter((path) => readPath(manifest, path) === undefined)
    .slice(0, 10)
    .map(
      (path) =>
        `${formatFieldPath(path)}: was applied with no value, which would widen the ${path[1] === "active" ? "window" : "target"}; fill it in or remove it`,
    );
}
