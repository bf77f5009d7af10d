// A kind that no cluster serves matches nothing, silently. Offline, only the built-in ones can be known.
import { distance } from "fastest-levenshtein";
import { readPath } from "../../core/object/field-path.js";
import { BUILT_IN, parseKind, SECRET } from "../../core/object/kind.js";
import { shortNameOf } from "../../core/object/kind-words.js";
import { kindName } from "../../core/policy/fields.js";
import { problemAt } from "../../files/check.js";
import type { Entry } from "../../files/manifests.js";
import type { Problem } from "../../files/problem.js";
import type { Path } from "../../files/read.js";

/** The namespaced built-in kinds, each with its short name. */
const SHORT_NAMES: Readonly<Record<string, string | undefined>> = Object.fromEntries(
  [...BUILT_IN.values()]
    .filter((kind) => kind.namespaced && kind !== SECRET)
    .map(({ kind }) => [kind, shortNameOf(kind)]),
);

const letters = (word: string): string => [...word].sort().join("");

/** Stricter than for a field, since CronTab and Device are real kinds, two edits from built-in ones. */
function resembles(typed: string, kind: string): boolean {
  const word = kind.toLowerCase();
  if (typed.length > word.length + 1) return false;
  return typed === SHORT_NAMES[kind] || distance(typed, word) <= 1 || letters(typed) === letters(word);
}

function meantKind(text: string): string | undefined {
  // Also `apps/v1/Deployment`.
  const { kind, group } = parseKind(text.slice(text.lastIndexOf("/") + 1));
  const meant = Object.keys(SHORT_NAMES).find((known) => resembles(kind.toLowerCase(), known));
  if (meant === undefined || text === meant) return undefined;
  const builtInGroup = parseKind(meant).group;
  if (text === `${meant}.${builtInGroup}` && builtInGroup) return undefined;
  // A custom kind's group has a dot in it, and no version.
  return group?.includes(".") && !/^v\d+\./.test(group) ? undefined : meant;
}

/** The strings at `kind`, and in lists at `kinds`, other than keys of label and annotation maps. */
function kindsIn(value: unknown, path: Path): [Path, string][] {
  const [parent, last] = path.slice(-2);
  if (typeof value === "string") {
    const named = parent === "kinds" || (last === "kind" && (parent === "owner" || parent === "related"));
    return named ? [[path, value]] : [];
  }
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    kindsIn(inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

export function mistypedKinds({ document, path, value }: Entry): Problem[] {
  return kindsIn(readPath(value, ["spec"]), [...path, "spec"]).flatMap(([at, text]) => {
    const meant = meantKind(text);
    if (meant === undefined) return [];
    const custom =
      kindName.safeParse(text).success && !text.includes(".") ? " Write a custom kind as Kind.group" : "";
    return problemAt(
      document,
      at,
      `${JSON.stringify(text)} is no built-in kind; did you mean "${meant}"?${custom}`,
    );
  });
}
