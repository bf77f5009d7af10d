// The text of new keys and values. It means the same in YAML 1.1 and 1.2, and in JSON where that is asked for.

import { escapeCharacter } from "../../core/escape.js";
import { isRecord } from "../../core/object/object.js";

/** JSON lets these through, but YAML 1.1 refuses them or reads them as line ends. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const PLAIN_KEY = /^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*$/i;

function quote(value: unknown): string {
  return JSON.stringify(value).replace(UNPRINTABLE, escapeCharacter);
}

export type Pairs = readonly (readonly [key: string, value: unknown])[];

export function flowPairs(pairs: Pairs, json: boolean): string[] {
  return pairs.map(
    ([key, value]) => `${!json && PLAIN_KEY.test(key) ? key : quote(key)}: ${flow(value, json)}`,
  );
}

export function flow(value: unknown, json: boolean): string {
  if (Array.isArray(value)) return `[${value.map((item) => flow(item, json)).join(", ")}]`;
  return isRecord(value) ? `{${flowPairs(Object.entries(value), json).join(", ")}}` : quote(value);
}

export function blockLines(pairs: Pairs, indent: string): string[] {
  return pairs.flatMap(([key, value]) => {
    const head = `${indent}${PLAIN_KEY.test(key) ? key : quote(key)}:`;
    if (Array.isArray(value)) return [head, ...value.map((item) => `${indent}- ${flow(item, false)}`)];
    if (isRecord(value)) return [head, ...blockLines(Object.entries(value), `${indent}  `)];
    return [`${head} ${quote(value)}`];
  });
}
