import type { Finding, Validation } from "../../../shared/commands/validate/validate.js";
import { plural } from "../../../shared/core/words.js";
import { type Line, paint } from "../output.js";

function findingLine({ severity, file, line, column, field, message }: Finding): Line {
  return [
    paint("bold", `${[file, line, column].filter((part) => part !== undefined).join(":")}: `),
    severity === "Error" ? paint("red", "error: ") : paint("yellow", "warning: "),
    field ? `${field}: ${message}` : message,
  ];
}

function tally(...counts: [count: number, one: string, many?: string][]): string {
  return counts
    .filter(([count]) => count > 0)
    .map((count) => plural(...count))
    .join(", ");
}

export function viewValidation({ valid, counts, findings, omitted }: Validation): Line[] {
  const errors = findings.filter(({ severity }) => severity === "Error").length;
  const { errors: moreErrors = 0, warnings: moreWarnings = 0 } = omitted ?? {};
  const found = tally([errors + moreErrors, "error"], [findings.length - errors + moreWarnings, "warning"]);
  const more = tally([moreErrors, "more error"], [moreWarnings, "more warning"]);
  const checked = tally(
    [counts.policies, "policy", "policies"],
    [counts.installations, "Installation"],
    [counts.fleets, "Fleet"],
    [counts.tables, "table"],
    [counts.tests ?? 0, "test"],
  );
  const summary: Line = [
    valid ? paint("green", "Valid") : paint("red", "Not valid"),
    found ? `: ${found}.` : ".",
    ` Checked ${checked && `${checked} in `}${plural(counts.files, "file")}`,
    counts.others > 0 ? `; passed over ${plural(counts.others, "other document")}.` : ".",
  ];
  return [
    ...findings.map(findingLine),
    ...(more ? [`Not shown: ${more}.`] : []),
    ...(findings.length > 0 ? [""] : []),
    summary,
  ];
}
