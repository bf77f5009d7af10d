// Reads `KIND/NAME KEY=VALUE KEY-`, as `kubectl label` and `kubectl annotate` do.

import { UserError } from "../../core/errors.js";
import type { MapName } from "../../core/object/object.js";
import { isKeyIn, isLabelValue, KEY_RULE, LABEL_VALUE_RULE, splitEdit } from "../../core/object/syntax.js";
import type { OneOff } from "./one-off.js";

export interface Operands extends Pick<OneOff, "edits"> {
  /** As it was typed. */
  readonly kind: string;
  readonly name: string;
}

const isEdit = (operand: string): boolean => operand.includes("=") || operand.endsWith("-");

function parseEdit(map: MapName, operand: string): [key: string, value: string | null] {
  const [key, value = null] = splitEdit(operand) ?? [];
  if (key === undefined)
    throw new UserError(`"${operand}" sets nothing; write KEY=VALUE, or KEY- to undo one`);
  if (!isKeyIn(map, key)) throw new UserError(`"${key}" is not a valid key, which is ${KEY_RULE}`);
  if (map === "labels" && !isLabelValue(value ?? ""))
    throw new UserError(
      `"${value}" is not a valid label value, which is ${LABEL_VALUE_RULE}; \`podmark annotate\` takes any text`,
    );
  return [key, value];
}

export function parseOperands(map: MapName, operands: readonly string[]): Operands {
  const first = operands.findIndex(isEdit);
  if (first < 0) throw new UserError("no key is given; write KEY=VALUE, or KEY- to undo one");
  const named = operands.slice(0, first);
  const [kind, name, ...rest] = named.flatMap((operand) => operand.split("/"));
  if (!kind || !name || rest.length > 0)
    throw new UserError(
      `"${named.join(" ")}" does not name one owner; write KIND/NAME, such as statefulset/db`,
    );
  const edits = operands.slice(first).map((operand) => parseEdit(map, operand));
  const twice = edits.find(([key], index) => edits.findIndex(([other]) => other === key) < index);
  if (twice) throw new UserError(`${twice[0]} is given twice; keep one`);
  return { kind, name, edits: Object.fromEntries(edits) };
}
