// Writes CEL. Users' text gets into an expression only through `quote`.

import { escapeCharacter } from "../../core/escape.js";
import type { FieldPath } from "../../core/object/field-path.js";
import type { Requirement } from "../../core/object/selector.js";

const RESERVED =
  /^(as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|void|while)$/;

export function quote(text: string): string {
  const escaped = text.replace(/[\\']/g, "\\$&").replace(/[\p{Cc}\u2028\u2029]/gu, escapeCharacter);
  return `'${escaped}'`;
}

/** The field at `path`. With `mark` "?" it is an optional, which is empty if any step is missing. */
export function field(root: string, path: FieldPath, mark: "" | "?" = ""): string {
  const steps = path.map((step, index) => {
    if (typeof step === "number") return `[${mark}${step}]`;
    if (step === "metadata" && index === 0 && path.length > 1 && root === "object") return ".metadata";
    return /^[A-Za-z]\w*$/.test(step) && !RESERVED.test(step) ? `.${mark}${step}` : `[${mark}${quote(step)}]`;
  });
  return root + steps.join("");
}

export function hasWildcard(text: string): boolean {
  return /[*?]/.test(text);
}

/** Kyverno's wildcards: `*` is any run of characters, and `?` is one. */
export function globTest(subject: string, glob: string): string {
  if (!hasWildcard(glob)) return `${subject} == ${quote(glob)}`;
  if (/^[^*?]*\*$/.test(glob)) return `${subject}.startsWith(${quote(glob.slice(0, -1))})`;
  const pattern = glob
    .replace(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replaceAll("?", ".")
    .replaceAll("*", ".*");
  return `${subject}.matches(${quote(`(?s)^${pattern}$`)})`;
}

/** The tests must bind at least as tightly as `&&`, and so does the result. */
export function either(tests: readonly string[]): string {
  return tests.length > 1 ? `(${tests.join(" || ")})` : (tests[0] ?? "false");
}

export function anyGlobTest(subject: string, globs: readonly string[]): string {
  if (globs.length > 1 && !globs.some(hasWildcard)) return `${subject} in [${globs.map(quote).join(", ")}]`;
  return either(globs.map((glob) => globTest(subject, glob)));
}

/** Some label or annotation fits both globs. */
export function entryTest(map: string, key: string, value: string): string {
  return hasWildcard(key)
    ? `${field("object", ["metadata", map], "?")}.orValue({}).exists(k, v, ${globTest("k", key)} && ${globTest("v", value)})`
    : `${field("object", ["metadata", map, key], "?")}.optMap(v, ${globTest("v", value)}).orValue(false)`;
}

export function requirementTest({ key, operator, values = [] }: Requirement): string {
  const label = field("object", ["metadata", "labels", key], "?");
  const test = operator.endsWith("In")
    ? `${label}.optMap(v, v in [${values.map(quote).join(", ")}]).orValue(false)`
    : `${label}.hasValue()`;
  return operator === "NotIn" || operator === "DoesNotExist" ? `!${test}` : test;
}

export const OBJECT_NAME = "object.metadata.name";

/** The name of the object's namespace, or a Namespace's own. */
export const NAMESPACE_NAME = `(object.kind == 'Namespace' ? ${OBJECT_NAME} : object.metadata.namespace)`;
