import type { Check } from "../../../shared/commands/doctor/check.js";
import { plural } from "../../../shared/core/words.js";
import { type Line, paint, type Span, table } from "../output.js";

const MARKS: Readonly<Record<Check["result"], Span>> = {
  Passed: paint("green", "ok"),
  Warning: paint("yellow", "warn"),
  Failed: paint("red", "FAIL"),
};

export function viewDoctor(checks: readonly Check[]): Line[] {
  const failures = checks.filter(({ result }) => result === "Failed").length;
  const rows = checks.flatMap(({ result, check, message, fix }) => [
    [MARKS[result], check, message],
    ...(fix === undefined
      ? []
      : [["", "", paint("bold", `${result === "Passed" ? "Recommended" : "Fix"}: ${fix}`)]]),
  ]);
  return [...table(rows), "", failures === 0 ? "No check failed." : `${plural(failures, "check")} failed.`];
}
