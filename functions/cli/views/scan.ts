import { Document, isScalar, isSeq, type Node, type YAMLMap } from "yaml";
import { MAX_VALUES } from "../../../shared/commands/scan/tally.js";
import type {
  Key,
  KeyUse,
  Missing,
  Place,
  Scan,
  Spellings,
  Suggestion,
} from "../../../shared/commands/scan/types.js";
import { PLACES } from "../../../shared/commands/scan/types.js";
import { describeKey } from "../../../shared/core/object/object.js";
import { percent, plural, shorten, someOf } from "../../../shared/core/words.js";
import { type Line, paint, table, YAML_OPTIONS } from "../output.js";
import { printable } from "../terminal.js";

const number = (count: number): string => (count === 0 ? "-" : count.toLocaleString("en-US"));

/** Labels are what most people look for, so only an annotation is marked. */
const nameKey = (key: Key): string => (key.map === "labels" ? key.key : `${key.key} (annotation)`);

const nameValues = (groups: Spellings["values"]): string => someOf(groups.map((group) => group.join(" = ")));

function limited<T>(items: readonly T[], limit: number, lines: (some: readonly T[]) => Line[]): Line[] {
  const more = items.length - limit;
  const rest = more > 0 ? [paint("dim", `and ${number(more)} more; raise --limit to see them`)] : [];
  return items.length === 0 ? [] : [...lines(items.slice(0, limit)), ...rest, ""];
}

function keyLines(keys: readonly KeyUse[], pods: number): Line[] {
  const valuesOf = ({ values }: KeyUse): string =>
    values.length < MAX_VALUES
      ? someOf(values.map(({ value }) => shorten(value, 20)))
      : `${MAX_VALUES} or more`;
  return table([
    ["KEY", "ON PODS", "OWNERS", "TEMPLATES", "NAMESPACES", "COULD COVER", "VALUES"],
    ...keys.map((use) => [
      nameKey(use),
      ...PLACES.map((place) => number(use.places[place])),
      percent(use.couldCover, pods),
      valuesOf(use),
    ]),
  ]);
}

function spellingLines({ key, keys, values, couldCover }: Spellings, pods: number, scope: string): Line[] {
  return [
    [
      "  ",
      paint("yellow", someOf(keys.map(nameKey), 6)),
      ` could cover ${percent(couldCover, pods)} of Pods`,
    ],
    ...(values.length > 0 ? [`    values: ${nameValues(values)}`] : []),
    paint("dim", `    podmark scan --suggest ${key}${scope}`),
  ];
}

function missingRow(missing: Missing): string[] {
  const { cluster, namespace, owner } = missing.example;
  const example = `${owner} in ${namespace}${cluster ? ` (${cluster})` : ""}`;
  return [nameKey(missing), number(missing.pods), missing.field ?? "metadata", example];
}

/** `scope` has the flags that chose the Pods, for the commands that it proposes. */
export function scanLines({ pods, keys, spellings, missing }: Scan, limit: number, scope: string): Line[] {
  return [
    ...limited(keys, limit, (some) => keyLines(some, pods)),
    ...limited(spellings, limit, (some) => [
      paint("bold", "Spellings of one another"),
      ...some.flatMap((each) => spellingLines(each, pods, scope)),
    ]),
    ...limited(missing, limit, (some) => [
      paint("bold", "In an owner, but missing from its Pods"),
      ...table([["KEY", "PODS", "IN", "SUCH AS"], ...some.map(missingRow)], "  "),
    ]),
    [
      paint("bold", "Scan: "),
      `${plural(keys.length, "key")} for ${plural(pods, "Pod")}. Each count is of Pods.`,
    ],
  ];
}

const HOLDERS: Readonly<Record<Place, string>> = {
  pod: "The Pod's own",
  owner: "An owner's",
  template: "In the operator's Pod template, the",
  namespace: "The Namespace's",
};

function headOf({
  key,
  coverage: { pods, before, after, kept },
  mixedCase,
  stillApart,
  selectedBy,
}: Suggestion): string[] {
  const covered = (count: number): string => `${count.toLocaleString("en-US")} (${percent(count, pods)})`;
  return [
    `Of ${plural(pods, "Pod")}, ${covered(before)} have the label ${key} now, and ${covered(after)} would with this policy.`,
    mixedCase.length > 0 &&
      `It lower-cases every value, since some differ only in case: ${nameValues(mixedCase)}.`,
    stillApart.length > 0 &&
      `These stay apart, unless you correct them at their source or add a lookup: ${nameValues(stillApart)}.`,
    kept > 0 && `On ${plural(kept, "Pod")}, the label would stay as it is.`,
    selectedBy && `It corrects no label that a Pod already has, since ${selectedBy} may select by it.`,
    "`podmark plan -f` shows each change first. Deleting the policy undoes them all.",
  ].filter((line) => typeof line === "string");
}

/** The policy as a file to keep, with its reasons as comments. */
export function suggestionYaml(suggestion: Suggestion): string {
  const comment = (...lines: string[]): string => lines.map((line) => ` ${printable(line)}`).join("\n");
  const document = new Document(suggestion.policy, YAML_OPTIONS);
  document.commentBefore = comment(...headOf(suggestion));
  const rule = document.getIn(["spec", "derive", 0]) as YAMLMap;
  const notes = [
    [document.getIn(["spec", "onConflict"], true), "to correct the case of a label that a Pod already has"],
    [rule.get("sanitize", true), "an annotation or a template can hold what no label may"],
  ] as const;
  for (const [node, note] of notes) if (isScalar(node)) node.comment = comment(note);
  const from = rule.get("from");
  for (const [index, { place, keys }] of suggestion.sources.entries()) {
    const source = (isSeq(from) ? from.items[index] : undefined) as Node;
    const order =
      index === 0 ? ["The first source with a value wins. Delete any that means something else."] : [];
    source.commentBefore = comment(...order, `${HOLDERS[place]} ${keys.map(describeKey).join(", else ")}`);
  }
  return document.toString({ lineWidth: 110, directives: false });
}
