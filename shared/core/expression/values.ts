// CEL's values. An int is a bigint and a double is a number.

import { Blocked, charge, chargeText, Failure } from "./failure.js";

export type Key = string | bigint | boolean;

export type Value = null | Key | number | readonly Value[] | CelMap | Optional | Opaque | Blocked;

export type Type =
  "null_type" | "bool" | "int" | "double" | "string" | "list" | "map" | "optional" | Opaque["type"];

export abstract class CelMap {
  abstract get(key: Key): Value | undefined;
  /** Sorted, so that an expression gives the same value every time. */
  abstract keys(): readonly Key[];
}

export class LiteralMap extends CelMap {
  private readonly entries = new Map<Key, Value>();

  add(key: Value, value: Value): void {
    const checked = keyOf(key);
    if (this.entries.has(checked)) throw new Failure("the map gets the same key twice");
    this.entries.set(checked, value);
  }

  get(key: Key): Value | undefined {
    return this.entries.get(key);
  }

  keys(): readonly Key[] {
    charge(this.entries.size);
    return [...this.entries.keys()].sort(
      (a, b) => compareStrings(typeof a, typeof b) || (compare(a, b) ?? 0),
    );
  }
}

export class Optional {
  constructor(readonly value: Value | undefined) {}
}

export const NONE: Optional = new Optional(undefined);

/** A value that only its own functions can look into. Two are equal when their `identity` is. */
export class Opaque<T = unknown> {
  constructor(
    readonly type: "type" | "quantity" | "image",
    readonly identity: string,
    readonly content: T,
  ) {}
}

export function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

/** Every use of a value starts here, so this is where one that is not known stops the evaluation. */
export function typeOf(value: Value): Type {
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "bigint") return "int";
  if (typeof value === "number") return "double";
  if (value === null) return "null_type";
  if (isList(value)) return "list";
  if (value instanceof CelMap) return "map";
  if (value instanceof Blocked) throw value;
  return value instanceof Optional ? "optional" : value.type;
}

export function describeType(type: Type): string {
  if (type === "null_type") return "null";
  return `${/^[io]/.test(type) ? "an" : "a"} ${type}`;
}

export function wrongType(needed: string, value: Value, at?: number): Failure {
  return new Failure(`needs ${needed}, not ${describeType(typeOf(value))}`, at);
}

export function keyOf(value: Value): Key {
  if (typeof value === "string") chargeText(value.length);
  if (typeof value === "string" || typeof value === "bigint" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isSafeInteger(value)) return BigInt(value);
  throw wrongType("a string, an int or a bool as the key", value);
}

export function checkedInt(value: bigint): bigint {
  if (BigInt.asIntN(64, value) !== value) throw new Failure("the result does not fit in 64 bits");
  return value;
}

function isNumber(value: Value): value is bigint | number {
  return typeof value === "bigint" || typeof value === "number";
}

/** By code point, as Go does. JavaScript's `<` puts an emoji before U+FFFD. */
function compareStrings(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  chargeText(index);
  return Math.sign((a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1));
}

/** Undefined when the two have no order. */
export function compare(a: Value, b: Value): number | undefined {
  if (typeof a === "string" && typeof b === "string") return compareStrings(a, b);
  if (typeof a === "bigint" && typeof b === "bigint") return a < b ? -1 : Number(a > b);
  if (typeOf(a) === "bool" && typeOf(b) === "bool") return Number(a) - Number(b);
  if (typeOf(b) === "bool" || !isNumber(a) || !isNumber(b)) return undefined;
  const [left, right] = [Number(a), Number(b)];
  return Number.isNaN(left) || Number.isNaN(right) ? undefined : left < right ? -1 : Number(left > right);
}

export function equal(a: Value, b: Value): boolean {
  charge(1);
  if (typeof a === "string" && typeof b === "string") {
    chargeText(Math.min(a.length, b.length));
    return a === b;
  }
  if (typeOf(a) !== typeOf(b)) return isNumber(a) && isNumber(b) && compare(a, b) === 0;
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, index) => same(item, b[index]));
  if (a instanceof CelMap && b instanceof CelMap) {
    const keys = a.keys();
    return keys.length === b.keys().length && keys.every((key) => same(a.get(key), b.get(key)));
  }
  if (a instanceof Optional && b instanceof Optional) return same(a.value, b.value);
  return a instanceof Opaque && b instanceof Opaque ? a.identity === b.identity : a === b;
}

function same(a: Value | undefined, b: Value | undefined): boolean {
  return a === undefined || b === undefined ? a === b : equal(a, b);
}

/** As Go's `%g` writes it. */
function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  if (Object.is(value, -0)) return "-0";
  const plain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return plain ? String(value) : value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
}

/** What `string()` gives. */
export function formatScalar(value: Key | number): string {
  return typeof value === "number" ? formatDouble(value) : String(value);
}
