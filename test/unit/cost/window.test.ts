import { expect, it } from "vitest";
import { daysOf, parseWindow, spanText, windowBefore } from "../../../shared/commands/cost/window.js";

// A Tuesday.
const NOW = Date.parse("2026-03-03T09:33:20Z");
const short = (span) => spanText(span).replace(/T00:00:00Z|:00Z/g, "");

it.each([
  ["7d", "2026-02-24T09:30,2026-03-03T09:30", "2026-02-17T09:30,2026-02-24T09:30"],
  ["90m", "2026-03-03T08:00,2026-03-03T09:30", "2026-03-03T06:30,2026-03-03T08:00"],
  ["today", "2026-03-03,2026-03-04", "2026-03-02,2026-03-03"],
  ["yesterday", "2026-03-02,2026-03-03", "2026-03-01,2026-03-02"],
  ["week", "2026-03-01,2026-03-08", "2026-02-22,2026-03-01"],
  ["lastweek", "2026-02-22,2026-03-01", "2026-02-15,2026-02-22"],
  ["month", "2026-03-01,2026-04-01", "2026-02-01,2026-03-01"],
  ["lastmonth", "2026-02-01,2026-03-01", "2026-01-01,2026-02-01"],
  ["2026-01", "2026-01-01,2026-02-01", "2025-12-01,2026-01-01"],
  ["2024-03", "2024-03-01,2024-04-01", "2024-02-01,2024-03-01"],
  ["2025-10-01T00:00:00Z,2026-01-01T00:00:00Z", "2025-10-01,2026-01-01", "2025-07-01,2025-10-01"],
  ["2025-11-01T00:00:00Z,2025-11-16T00:00:00Z", "2025-11-01,2025-11-16", "2025-10-17,2025-11-01"],
])("%s is %s, and comes after %s", (text, span, before) => {
  const window = parseWindow(text, NOW);
  const earlier = windowBefore(window);
  expect([short(window), short(earlier)]).toEqual([span, before]);
  expect(short(parseWindow(earlier.text, NOW))).toBe(before);
});

it.each([
  "",
  "0d",
  "1w",
  "2026-13",
  "2026-1",
  "2026-11-01",
  "2026-11-01,2026-12-01",
  "2026-02-30T00:00:00Z,2026-04-01T00:00:00Z",
  "2026-12-01T00:00:00Z,2026-11-01T00:00:00Z",
  "2026-11-01T00:00:00Z,2026-11-01T00:00:00Z",
])("%j is no window", (text) => expect(parseWindow(text, NOW)).toBeUndefined());

it("cuts a window at each midnight", () => {
  expect([...daysOf(parseWindow("2d", NOW))].map(short)).toEqual([
    "2026-03-01T09:30,2026-03-02",
    "2026-03-02,2026-03-03",
    "2026-03-03,2026-03-03T09:30",
  ]);
});
