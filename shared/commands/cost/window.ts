// The time that costs are for, in UTC. `--help` imports this file, so it stays free of heavy modules.
//
// OpenCost is always given two times. Its own `7d` is six days and the start of today, while prices are for 168 hours.
import { DAY_MS, durationMs } from "../../core/time/duration.js";
import { formatTime } from "../../core/time/format.js";
import type { Period } from "./types.js";

export const DEFAULT_WINDOW = "7d";

export const WINDOW_FORMS = "12h, 30d, 2026-11, lastmonth or 2026-11-01T00:00:00Z,2026-11-16T00:00:00Z";

/** OpenCost samples at multiples of this, unless it is set up otherwise. */
export const RESOLUTION_MS = 300_000;

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Window extends Span {
  /** As `--window` takes it. */
  readonly text: string;
  /** Given if it is whole calendar months. */
  readonly months?: number;
}

const LENGTH = /^[1-9]\d{0,4}[mhd]$/;
const MONTH = /^2\d{3}-(0[1-9]|1[0-2])$/;

function floorTo(time: number, unit: number): number {
  return Math.floor(time / unit) * unit;
}

/** The start of the month that is `later` months after the one that holds `time`. */
function monthStart(time: number, later = 0): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + later);
}

function monthOf(time: number, later = 0): Omit<Window, "text"> {
  return { start: monthStart(time, later), end: monthStart(time, later + 1), months: 1 };
}

export function spanText({ start, end }: Span): string {
  return `${formatTime(start)},${formatTime(end)}`;
}

export function periodOf({ start, end }: Span): Period {
  return { start: new Date(start).toISOString(), end: new Date(end).toISOString() };
}

function between(text: string): Omit<Window, "text"> | undefined {
  const [start = Number.NaN, end = Number.NaN] = text.split(",").map(Date.parse);
  // Writing it back refuses other formats, and 30 February, which Date.parse takes for a day in March.
  if (!(start < end) || spanText({ start, end }) !== text) return undefined;
  const months = Math.round((end - start) / (30.44 * DAY_MS));
  return start === monthStart(start) && end === monthStart(start, months)
    ? { start, end, months }
    : { start, end };
}

function spanOf(text: string, now: number): Omit<Window, "text"> | undefined {
  const days = (from: number, count: number): Span => {
    const start = floorTo(now, DAY_MS) + from * DAY_MS;
    return { start, end: start + count * DAY_MS };
  };
  // As in OpenCost, a week starts on Sunday.
  const sunday = -new Date(now).getUTCDay();
  const end = floorTo(now, RESOLUTION_MS);
  if (LENGTH.test(text)) return { start: end - durationMs(text), end };
  if (MONTH.test(text)) return monthOf(Date.parse(text));
  if (text === "month" || text === "lastmonth") return monthOf(now, text === "month" ? 0 : -1);
  if (text === "week" || text === "lastweek") return days(text === "week" ? sunday : sunday - 7, 7);
  if (text === "today" || text === "yesterday") return days(text === "today" ? 0 : -1, 1);
  return between(text);
}

/** Undefined for text that is no window. */
export function parseWindow(text: string, now: number): Window | undefined {
  const span = spanOf(text, now);
  return span && { text, ...span };
}

export function isWindow(text: string): boolean {
  return parseWindow(text, 0) !== undefined;
}

export function isLength(text: string): boolean {
  return LENGTH.test(text);
}

export function isMonth(text: string): boolean {
  return MONTH.test(text);
}

/** Whether whoever asks for it knows that it has not ended. */
export function isToDate(text: string): boolean {
  return text === "today" || text === "week" || text === "month";
}

/** As many calendar months before it, or else as much time. */
export function windowBefore({ start: end, end: after, months }: Window): Window {
  const start = months ? monthStart(end, -months) : end - (after - end);
  return {
    text: months === 1 ? formatTime(start).slice(0, 7) : spanText({ start, end }),
    start,
    end,
    months,
  };
}

/** The part of it that can have data. */
export function elapsed({ start, end }: Span, now: number): Span {
  return { start, end: end <= now ? end : Math.max(start, floorTo(now, RESOLUTION_MS)) };
}

/** Cuts it at each midnight, so that a day has the same costs in every window that holds it. */
export function* daysOf({ start, end }: Span): Generator<Span> {
  for (let from = start; from < end; from = floorTo(from, DAY_MS) + DAY_MS)
    yield { start: from, end: Math.min(end, floorTo(from, DAY_MS) + DAY_MS) };
}

/** The same time, as spans that are in order and apart. */
export function joinSpans(spans: readonly Span[]): Span[] {
  const joined: { start: number; end: number }[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last !== undefined && start <= last.end) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined;
}
