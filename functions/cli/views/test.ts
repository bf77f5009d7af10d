import type {
  Difference,
  ExpectationResult,
  TestReport,
  TestResult,
} from "../../../shared/commands/policy-test/types.js";
import { groupBy } from "../../../shared/core/group.js";
import { plural, shorten, someOf } from "../../../shared/core/words.js";
import { type Line, paint, type Span } from "../output.js";

const RESULTS: Readonly<Record<TestResult["result"], Span>> = {
  Passed: paint("green", "PASS "),
  Failed: paint("red", "FAIL "),
  Error: paint("red", "ERROR"),
};

const NOUNS: Readonly<Record<Difference["field"], string>> = {
  labels: "label",
  annotations: "annotation",
  reasons: "reason for",
};

/** Long values are cut so that the place where they part stays in view. */
function firstDifference(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return index;
}

function differenceLines({ field, key, expected, actual, unknown, details }: Difference): Line[] {
  const parting = firstDifference(expected ?? "", actual ?? "");
  const start = parting > 80 ? parting - 40 : 0;
  const shown = (value: string | null): string => {
    if (value === null) return " (absent)";
    const text = (start > 0 ? "..." : "") + shorten(value.slice(start), 120);
    return `=${/^$|^\s|\s$/.test(text) ? `"${text}"` : text}`;
  };
  const name = `${NOUNS[field]} ${key}`;
  return [
    paint("red", `      - ${name}${shown(expected)}`),
    paint("green", `      + ${name}${unknown ? " (unknown)" : shown(actual)}`),
    ...details.map((detail) => paint("dim", `        ${detail}`)),
  ];
}

function failureLines(file: string, { line, subject, unmatched, differences }: ExpectationResult): Line[] {
  const byObject = groupBy(differences, ({ object, namespace }) => [object, namespace]);
  const alike = groupBy(byObject, (own) => own.map(({ object, namespace, ...difference }) => difference));
  return [
    ["  ", paint("bold", `${file}:${line}: `), subject],
    ...(unmatched ? [paint("red", `    matches no object: ${unmatched}`)] : []),
    ...alike.flatMap((same) => [
      `    ${someOf(same.map(([{ object, namespace }]) => (namespace ? `${object} in ${namespace}` : object)))}`,
      ...same[0].flatMap(differenceLines),
    ]),
  ];
}

function testLines({ file, name, result, error, expectations, warnings }: TestResult): Line[] {
  const failed = expectations.filter(({ passed }) => !passed);
  const count = `${failed.length > 0 ? `${failed.length} of ` : ""}${plural(expectations.length, "expectation")}`;
  return [
    [RESULTS[result], " ", name ? `${file}: ${name}` : file, error ? "" : paint("dim", `  [${count}]`)],
    ...(error?.split("\n").map((line) => `  ${line}`) ?? []),
    ...failed.flatMap((expectation) => failureLines(file, expectation)),
    ...(failed.length > 0 ? warnings.map((warning) => paint("dim", `  note: ${warning}`)) : []),
  ];
}

export function viewTests({ summary: { passed, failed, errors }, tests }: TestReport): Line[] {
  const counts = [
    `${passed} passed`,
    failed > 0 && `${failed} failed`,
    errors > 0 && `${errors} could not be run`,
  ];
  const differs = tests.some(({ expectations }) =>
    expectations.some(({ differences }) => differences.length > 0),
  );
  return [
    ...tests.flatMap(testLines),
    "",
    `${plural(tests.length, "test")}: ${counts.filter(Boolean).join(", ")}.${differs ? " In the diffs, - is expected and + is what podmark gives." : ""}`,
  ];
}
