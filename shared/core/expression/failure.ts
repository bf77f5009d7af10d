// The ways in which an expression gives no value, and the limits on its work. None of them is an `Error`: a loop may
// catch thousands, and a stack trace costs more than all the rest.

import type { Obstacle } from "../plan/types.js";

/** A mistake in an expression, or an evaluation error. It never quotes a value that was read, which may be secret. */
export class Failure {
  constructor(
    readonly message: string,
    /** An offset in the expression. Functions leave it to their caller. */
    public at?: number,
  ) {}
}

/** A failure that `|| true` cannot swallow. */
export class OverLimit extends Failure {}

/** The value is not known. It also stands in a list or a map for a value that is there, but was not recorded. */
export class Blocked {
  constructor(readonly obstacle: Obstacle) {}
}

export const MAX_STEPS = 100_000;
/** All of an object's annotations together may be this long. */
const MAX_TEXT = 262_144;
const CHARACTERS_A_STEP = 8;

// Evaluation is synchronous, so one counter serves every function. In a variable, each new value would be allocated.
const budget = { steps: Number.POSITIVE_INFINITY };

export function charge(steps: number): void {
  budget.steps -= steps;
  if (budget.steps < 0)
    throw new OverLimit(`takes more than ${MAX_STEPS} steps; use fewer loops or shorter text`);
}

export function chargeText(length: number): void {
  charge(length / CHARACTERS_A_STEP);
}

/** Call it before making a string that is longer than its inputs. */
export function chargeNewText(length: number): void {
  if (length > MAX_TEXT) throw new OverLimit(`makes a string of more than ${MAX_TEXT} characters`);
  chargeText(length);
}

export function startCounting(): void {
  budget.steps = MAX_STEPS;
}

/** Gives the steps taken since the start. */
export function stopCounting(): number {
  const taken = MAX_STEPS - Math.max(budget.steps, 0);
  budget.steps = Number.POSITIVE_INFINITY;
  return taken;
}

/** Puts a failure into words, with its place and the text that starts there. */
export function describeFailure({ message, at = 0 }: Failure, text: string): string {
  const lines = text.slice(0, at).split("\n");
  const column = `column ${[...(lines.at(-1) ?? "")].length + 1}`;
  const place = text.trimEnd().includes("\n") ? `line ${lines.length}, ${column}` : column;
  const near = /^.{1,24}/u.exec(text.slice(at))?.[0].trimEnd();
  return `${place}, ${near ? `at \`${near}\`` : "at the end"}: ${message}`;
}
