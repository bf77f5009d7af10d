// The expression of one mutation of a MutatingPolicy, as the keys that it changes on objects of one kind.

import { escapeKey } from "../../core/admission/json-patch.js";
import { type FieldPath, samePath } from "../../core/object/field-path.js";
import { parseKind } from "../../core/object/kind.js";
import { ONLY_KEYS, refuse } from "./inexact.js";
import {
  isKeyMap,
  keyAt,
  leadsToKeys,
  pathOf,
  pointerPath,
  refuseComputedKey,
  startsWith,
  WHOLE_MAP,
} from "./key-path.js";
import { forKind, type Guard, provesAbsent } from "./mutating-guard.js";
import type { Assignment } from "./rule.js";
import { print, split, stringIn, type Tokens, ternary, tokenize, unwrap } from "./tokens.js";
import { adapt, type CelScope } from "./user-cel.js";

interface Walk extends CelScope {
  readonly kind: string;
  /** The conditions on the way to this part of the expression. */
  readonly guards: readonly Guard[];
}

type Reader = (tokens: Tokens, walk: Walk) => Assignment[];

const MAX_GUARDS = 16;

/** Reads each branch of a `? :`. A key that both give the same value needs no condition. */
function branches(expression: Tokens, walk: Walk, read: Reader): Assignment[] {
  const tokens = unwrap(expression);
  const choice = ternary(tokens);
  if (choice === undefined) return read(tokens, walk);
  if (walk.guards.length >= MAX_GUARDS)
    refuse(`has more than ${MAX_GUARDS} nested choices; split the mutation`);
  const test = forKind(choice[0], parseKind(walk.kind).kind);
  const side = (holds: boolean): Assignment[] => {
    const guard = { test: typeof test === "boolean" ? [] : test, holds };
    return branches(choice[holds ? 1 : 2], { ...walk, guards: [...walk.guards, guard] }, read);
  };
  if (typeof test === "boolean") return side(test);
  const [yes, no] = [side(true), side(false)];
  const isIn = (list: Assignment[], one: Assignment): boolean =>
    list.some((other) => JSON.stringify(other) === JSON.stringify(one));
  const guarded = (one: Assignment, mark: string): Assignment => {
    const text = adapt(unwrap(test), walk);
    return { ...one, when: [mark ? `!(${text})` : text, ...(one.when ?? [])] };
  };
  return [
    ...yes.map((one) => (isIn(no, one) ? one : guarded(one, ""))),
    ...no.filter((one) => !isIn(yes, one)).map((one) => guarded(one, "!")),
  ];
}

/** The fields of `Type{a: 1}` or `{'a': 1}`. Undefined if it is neither. */
function fieldsOf(tokens: Tokens, type: RegExp): [name: string, value: Tokens][] | undefined {
  const [body, name] = [tokens.at(-1), print(tokens.slice(0, -1))];
  if (body?.text !== "{" || !type.test(name)) return undefined;
  return split(body.inside ?? [], ",").map((entry) => {
    const colon = entry.findIndex(({ text }) => text === ":");
    const key = entry.slice(0, Math.max(colon, 0));
    const isField = name !== "" && /^(?!.*__)\w+$/.test(print(key));
    return [
      isField ? print(key) : (stringIn(key) ?? refuseComputedKey(print(entry))),
      entry.slice(colon + 1),
    ];
  });
}

/** The keys in a value that is merged in at `path`. */
function merged(value: Tokens, path: FieldPath, outer: Walk): Assignment[] {
  if (!leadsToKeys(path)) {
    const place = keyAt(path);
    if (print(unwrap(value)) === "null") refuse("null is no value; remove the key with a JSONPatch");
    return [{ ...place, value: stringIn(value) ?? { expression: adapt(value, outer) }, overwrite: true }];
  }
  return branches(value, outer, (tokens, walk) => {
    const fields = fieldsOf(tokens, /^(Object(\.\w+)*)?$/);
    if (fields) return fields.flatMap(([name, inner]) => merged(inner, [...path, name], walk));
    return isKeyMap(path) ? refuseComputedKey(print(tokens)) : refuseShape(tokens, walk);
  });
}

/** Names the deepest cause that it can find. */
function refuseShape(tokens: Tokens, walk: Walk): never {
  const text = print(tokens);
  for (const [use] of text.matchAll(/variables\.\w+/g)) adapt(tokenize(use), walk);
  if (/labels|annotations/.test(text) && text.includes("metadata")) refuseComputedKey(text);
  if (/JSONPatch|Object/.test(text)) refuse(ONLY_KEYS);
  return refuse("is not a patch, or a choice between patches with ? :; write the patch out here");
}

function pointerIn(tokens: Tokens): string {
  const parts = split(unwrap(tokens), "+").map((part) => {
    const isEscaped = part.length === 4 && print(part.slice(0, 3)) === "jsonpatch.escapeKey";
    const text = stringIn(isEscaped ? part.slice(3) : part) ?? refuseComputedKey(print(tokens));
    return isEscaped ? escapeKey(text) : text;
  });
  return parts.join("");
}

/** `before` holds what the earlier operations of this patch did. */
function operation(tokens: Tokens, walk: Walk, before: readonly Assignment[]): Assignment[] {
  const fields = new Map(fieldsOf(tokens, /^JSONPatch$/) ?? refuseShape(tokens, walk));
  const op = stringIn(fields.get("op") ?? []);
  const path = pointerPath(pointerIn(fields.get("path") ?? []));
  if (op === "remove") return [{ ...keyAt(path), value: null, overwrite: true }];
  if (!leadsToKeys(path)) keyAt(path);
  if (op === "replace")
    refuse("replace fails the whole policy where the key is absent; use add, behind a condition");
  if (op !== "add")
    refuse("only add and remove convert; move a test to matchConditions, and write out a copy or a move");
  // Adding a map wipes out the one that is there, so there must be none.
  const isNew =
    walk.guards.some((guard) => provesAbsent(guard, path)) &&
    !before.some((one) => startsWith(pathOf(one), path));
  if (leadsToKeys(path) && !isNew) refuse(WHOLE_MAP);
  return merged(fields.get("value") ?? refuse("has no value; give it one"), path, walk);
}

function operations(expression: Tokens, outer: Walk, before: readonly Assignment[]): Assignment[] {
  return branches(expression, outer, (tokens, walk) => {
    const lists = split(tokens, "+");
    const isList = tokens.length === 1 && tokens[0]?.text === "[";
    if (lists.length <= 1 && !isList) refuseShape(tokens, walk);
    let all: Assignment[] = [];
    for (const part of isList ? split(tokens[0]?.inside ?? [], ",") : lists) {
      const earlier = [...before, ...all];
      const next = isList
        ? branches(part, walk, (one, inner) => operation(one, inner, earlier))
        : operations(part, walk, earlier);
      if (next.some((one) => earlier.some((other) => samePath(pathOf(one), pathOf(other)))))
        refuse("patches one key twice; give each patch a mutation of its own");
      all = [...all, ...next];
    }
    return all;
  });
}

export function readMutation(
  tokens: Tokens,
  isJsonPatch: boolean,
  kind: string,
  scope: CelScope,
): Assignment[] {
  const walk = { ...scope, kind, guards: [] };
  return isJsonPatch ? operations(tokens, walk, []) : merged(tokens, [], walk);
}
