// Rows by their names, across clusters and windows. The browser imports this file, so it stays free of Node.
import type { Breakdown, Earlier, Period, Row } from "./types.js";
import { NOTHING, toCents } from "./usage.js";

/** It identifies the row too: no label value can contain a bracket or a slash. */
export function rowName({ type, value, values }: Pick<Row, "type" | "value" | "values">): string {
  return values?.map((each) => each ?? "(none)").join(" / ") ?? value ?? `(${type.toLowerCase()})`;
}

export interface Change {
  readonly previous: number;
  readonly change: number;
}

export interface Compared<T> {
  readonly usage: T;
  /** Absent if the window before has no data, which is not the same as no cost. */
  readonly since?: Change;
}

type Comparable = Breakdown & { readonly earlier?: readonly Earlier[] };

function changeOf({ cost: now = 0 }: { cost?: number }, { cost: previous = 0 }: { cost?: number }): Change {
  return { previous, change: toCents(now - previous) };
}

function previousOf({ earlier }: Comparable): Earlier | undefined {
  const previous = earlier?.[0];
  return previous?.period || previous?.rows.length ? previous : undefined;
}

/** Each row beside the window before. A row that only that window had is added, so that both columns add up. */
export function comparedRows(breakdown: Comparable): Compared<Row>[] {
  const previous = previousOf(breakdown);
  const before = new Map(previous?.rows.map((row) => [rowName(row), row]));
  const names = new Set(breakdown.rows.map(rowName));
  const ended = [...before.values()]
    .filter((row) => !names.has(rowName(row)))
    .map(({ type, value, values }): Row => ({ type, value, values, ...NOTHING, cost: 0 }));
  return [...breakdown.rows, ...ended]
    .sort((a, b) => ROW_ORDER.indexOf(a.type) - ROW_ORDER.indexOf(b.type))
    .map((row) => ({ usage: row, since: previous && changeOf(row, before.get(rowName(row)) ?? NOTHING) }));
}

export function comparedTotal(breakdown: Comparable): Compared<Breakdown["total"]> {
  const previous = previousOf(breakdown);
  return { usage: breakdown.total, since: previous && changeOf(breakdown.total, previous.total) };
}

export const ROW_ORDER: readonly Row["type"][] = [
  "Value",
  "Unattributed",
  "Unallocated",
  "Unmounted",
  "Idle",
];

/** From the first time that any had data to the last. */
export function widestPeriod(parts: readonly { readonly period?: Period }[]): Period | undefined {
  const times = parts.flatMap(({ period }) => (period ? [period.start, period.end] : [])).sort();
  const [start, end] = [times[0], times.at(-1)];
  return start && end ? { start, end } : undefined;
}
