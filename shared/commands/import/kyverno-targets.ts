// `mutate.targets` changes objects that exist. It converts where those are the objects that the rule matches.
import { readPath } from "../../core/object/field-path.js";
import { parseKind } from "../../core/object/kind.js";
import { refuse } from "./inexact.js";
import { ADMISSION, type Context, NAMESPACE_VARIABLE } from "./kyverno-variables.js";
import { isClusterScoped } from "./resources.js";
import { isEmpty, type Scope } from "./rule.js";

const OTHERS =
  "changes other objects when the matched one changes, and podmark has no such trigger; keep this rule in Kyverno, or write a policy for the targets if they should always have the keys";

const NAME = /^\{\{\s*request\.(object\.metadata\.)?name\s*\}\}$/;

const TARGET: Context = new Map([["target", (path) => ({ root: "object", path })]]);

/** The variables of a rule with these targets. `isFiltered` is whether it has an exclusion or a precondition. */
export function targetContext(
  targets: readonly unknown[],
  match: readonly Scope[],
  isFiltered: boolean,
): Context {
  const [target, ...more] = targets;
  const { apiVersion, kind, name, namespace, ...rest } = Object(target) as Record<string, unknown>;
  const group = String(apiVersion).replace(/\/?[^/]*$/, "");
  const isTarget = (text: string): boolean =>
    parseKind(text).kind === readPath(target, ["kind"]) && (parseKind(text).group ?? group) === group;
  const sameKind = match.every(({ kinds, creationOnly }) => kinds?.every(isTarget) && !creationOnly);
  if (more.length > 0 || !isEmpty(rest) || !sameKind) refuse(OTHERS);

  const inPlace = namespace ? NAMESPACE_VARIABLE.test(String(namespace)) : isClusterScoped(String(kind));
  if (NAME.test(String(name)) && inPlace) return new Map([...ADMISSION, ...TARGET]);
  const matchesAll = match.every(({ kinds: _, ...filters }) => isEmpty(filters));
  if (name || namespace || isFiltered || !matchesAll) refuse(OTHERS);
  return new Map([...TARGET, ["request", () => refuse("is about the trigger, not the target; use target")]]);
}
