// How much of a window OpenCost had data for, and other doubts about its replies. It never says so itself.

import { DAY_MS } from "../../core/time/duration.js";
import { someOf } from "../../core/words.js";
import type { Facts } from "./allocations.js";
import type { Period, Warning } from "./types.js";
import { elapsed, joinSpans, periodOf, RESOLUTION_MS, type Span, type Window } from "./window.js";

/** A shorter gap comes from sampling, or from a scrape that is late. */
const TOLERANCE_MS = 3 * RESOLUTION_MS;

export interface Completeness {
  readonly period?: Period;
  readonly partial: boolean;
  readonly warnings: readonly Warning[];
}

function gapsIn({ start, end }: Span, covered: readonly Span[]): Span[] {
  return [...covered, { start: end }]
    .map((next, index) => ({
      start: Math.max(start, covered[index - 1]?.end ?? start),
      end: Math.min(end, next.start),
    }))
    .filter((gap) => gap.end - gap.start > TOLERANCE_MS);
}

const lengthOf = ({ start, end }: Span): number => end - start;

/** Rounded down, so that a part never reads as the whole. */
function partOf(part: number, whole: number): string {
  const [unit, name] = whole > 2 * DAY_MS ? [DAY_MS, "days"] : [DAY_MS / 24, "hours"];
  const amount = (ms: number): number => Math.floor((ms / unit) * 100) / 100;
  return `${amount(part)} of ${amount(whole)} ${name}`;
}

function gapWords(asked: Span, gaps: readonly Span[]): string {
  const time = (at: number): string => new Date(at).toISOString().slice(0, 16).replace("T", " ");
  const missing = gaps.reduce((sum, gap) => sum + lengthOf(gap), 0);
  const where = someOf(gaps.map(({ start, end }) => `from ${time(start)} to ${time(end)} UTC`));
  return `OpenCost has data for ${partOf(lengthOf(asked) - missing, lengthOf(asked))}, and none ${where}, so the costs are too low; check how long its Prometheus keeps data, and whether it was down`;
}

function doubtsAbout(days: readonly Facts[]): string[] {
  const sum = (count: (day: Facts) => number): number => days.reduce((total, day) => total + count(day), 0);
  const unpriced = sum((day) => day.unpriced);
  const clusters = new Set(days.flatMap((day) => day.clusters)).size;
  return [
    ...new Set(days.flatMap(({ warning }) => warning ?? [])),
    sum((day) => day.count) === 0 &&
      "OpenCost has no costs for that time; check --window, and how long its Prometheus keeps data",
    unpriced > 0 && `OpenCost gave no cost for ${unpriced} of its allocations; check its prices`,
    clusters > 1 &&
      `OpenCost reports on ${clusters} clusters, and all are counted as this one; use its own OpenCost`,
  ].filter((doubt) => doubt !== false);
}

export function completenessOf(window: Span, days: readonly Facts[], now: number): Completeness {
  const covered = joinSpans(days.flatMap(({ spans }) => spans));
  const [first, last] = [covered[0], covered.at(-1)];
  const asked = elapsed(window, now);
  // Replies that carry no times say nothing about gaps.
  const gaps = first ? gapsIn(asked, covered) : [];
  const warnings = doubtsAbout(days).map((detail): Warning => ({ reason: "OpenCost", detail }));
  if (gaps.length > 0) warnings.unshift({ reason: "PartialWindow", detail: gapWords(asked, gaps) });
  return {
    period: first && last && periodOf({ start: first.start, end: last.end }),
    partial: gaps.length > 0 || days.every(({ count }) => count === 0),
    warnings,
  };
}

export function stillOpen(window: Window, now: number): Warning[] {
  const passed = partOf(lengthOf(elapsed(window, now)), lengthOf(window));
  const detail = `the window is still open: ${passed} have passed, so its costs will grow`;
  return window.end > now ? [{ reason: "PartialWindow", detail }] : [];
}
