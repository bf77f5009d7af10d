// `spec.active`: when a policy applies.

import * as z from "zod";
import { durationMs, MAX_LIFETIME_MS } from "../time/duration.js";
import { formatTime } from "../time/format.js";
import { cronProblem, isTimeZone, type Schedule, scheduledWindow, type Window } from "../time/schedule.js";

const DURATION_RULE = "not a duration: write it like 90m, 4h or 6d22h, from 1s to 366d";

const TIME_RULE =
  "not a time: write it with seconds and a zone, like 2027-01-31T18:00:00Z or 2027-01-31T19:00:00+01:00";

const DATE_TIME = z.iso.datetime({ offset: true });

// The pattern is for the API server and editors. The rest also refuses 30 February.
export const time = z
  .string()
  .regex(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/, { error: TIME_RULE, abort: true })
  .refine((text) => DATE_TIME.safeParse(text).success, TIME_RULE);

export const activeSchema = z
  .strictObject({
    from: time.optional().describe("The policy applies from this time on."),
    until: time.optional().describe("The policy applies only before this time."),
    schedule: z
      .string()
      .max(256)
      .superRefine((text, context) => {
        const problem = cronProblem(text);
        if (problem)
          context.addIssue(
            `not a schedule (${problem}): write minute, hour, day, month and weekday, like "0 16 * * SAT"`,
          );
      })
      .optional()
      .describe("When each window opens, as in a CronJob."),
    duration: z
      .string()
      .max(32)
      .regex(/^([0-9]+[smhd])+$/, { error: DURATION_RULE, abort: true })
      .refine((text) => durationMs(text) > 0 && durationMs(text) <= MAX_LIFETIME_MS, DURATION_RULE)
      .optional()
      .describe("How long each window stays open, by the clock of timeZone: 90m, 4h, 6d22h."),
    timeZone: z
      .string()
      .max(64)
      .refine(isTimeZone, "not a time zone: write a name such as Europe/Berlin or America/New_York")
      .optional()
      .describe("The time zone of the schedule, such as Europe/Berlin. Default: UTC."),
  })
  .superRefine(({ from, until, schedule, duration, timeZone }, context) => {
    const report = (message: string, ...path: string[]): void =>
      context.addIssue({ code: "custom", path, message });
    if (schedule === undefined) {
      if (duration !== undefined) report("needs a schedule; for one window, use from and until", "duration");
      else if (timeZone !== undefined) report("needs a schedule; from and until have their own", "timeZone");
      else if ((from ?? until) === undefined) report("is empty; give from, until or a schedule");
    } else if (duration === undefined) report("needs a duration, such as 2h", "schedule");
    if (Date.parse(until ?? "") <= Date.parse(from ?? "")) report("must be later than from", "until");
  })
  .meta({ minProperties: 1 })
  .describe("When the policy applies. At other times its keys leave. Default: always.");

/** Times are in milliseconds since the epoch, and infinite where the policy gives none. */
export interface Active {
  readonly from: number;
  readonly until: number;
  readonly schedule?: Schedule;
}

export function compileActive(spec: z.output<typeof activeSchema>): Active {
  const { from, until, schedule: cron, duration = "", timeZone } = spec;
  return {
    from: from === undefined ? Number.NEGATIVE_INFINITY : Date.parse(from),
    until: until === undefined ? Number.POSITIVE_INFINITY : Date.parse(until),
    schedule: cron === undefined ? undefined : { cron, durationMs: durationMs(duration), timeZone },
  };
}

/** The window that is open at `now`, else the next. Undefined when the last has closed. */
export function windowAt({ from, until, schedule }: Active, now: number): Window | undefined {
  if (now >= until) return undefined;
  if (schedule === undefined) return { opens: from, closes: until };
  const window = scheduledWindow(schedule, Math.max(now, from));
  if (window === undefined || window.opens >= until) return undefined;
  const { opens, closes, goesOn } = window;
  return { opens: Math.max(opens, from), closes: Math.min(closes, until), goesOn: goesOn && closes < until };
}

export function isActive(active: Active | undefined, now: number): boolean {
  return active === undefined || (windowAt(active, now)?.opens ?? Number.POSITIVE_INFINITY) <= now;
}

/** For people: when `isActive` next changes. Undefined for a policy that is active with no end in sight. */
export function describeWindow(active: Active | undefined, now: number): string | undefined {
  if (active === undefined) return undefined;
  const window = windowAt(active, now);
  if (window === undefined) return "outside its window, which will not open again";
  if (window.opens > now) return `outside its window, which opens at ${formatTime(window.opens)}`;
  const ends = Number.isFinite(window.closes) && !window.goesOn;
  return ends ? `its window closes at ${formatTime(window.closes)}` : undefined;
}
