// A preview as text: a block for each workload, and a line for each thing that its objects share.

import { focusOn, policiesIn } from "../../../shared/commands/plan/focus.js";
import { isClean } from "../../../shared/commands/plan/preview.js";
import type {
  Change,
  NoValue,
  ObjectPreview,
  Preview,
  PreviewFinding,
} from "../../../shared/commands/plan/types.js";
import { type Group, groupBy } from "../../../shared/core/group.js";
import { bareKind } from "../../../shared/core/object/kind.js";
import { compareText, describeKey } from "../../../shared/core/object/object.js";
import { plural, someOf } from "../../../shared/core/words.js";
import { type Colour, type Line, paint, type Span } from "../output.js";

/** Past this many variants of one line, they are summed up in one. */
const MAX_VARIANTS = 3;
const MAX_SELECTORS = 20;
const MAX_VALUE_LENGTH = 80;

const MARKS: Readonly<Record<Change["action"], readonly [Colour, string]>> = {
  Add: ["green", "+"],
  Change: ["yellow", "~"],
  Restore: ["yellow", "<"],
  Remove: ["red", "-"],
};

/** One change, finding or reach of one object. */
interface Entry<T> {
  readonly object: ObjectPreview;
  readonly item: T;
}

function nameOf(object: ObjectPreview): string {
  return `${bareKind(object.kind)}/${object.name}`;
}

function count(objects: readonly ObjectPreview[]): string {
  return groupBy(objects, ({ kind }) => bareKind(kind))
    .map((same) => {
      const noun = `${same[0].standIn ? "stand-in " : ""}${bareKind(same[0].kind)}`;
      return plural(
        same.length,
        noun,
        noun
          .replace(/([^aeiou])y$/, "$1ie")
          .replace(/s$/, "se")
          .concat("s"),
      );
    })
    .join(", ");
}

function quote(value = ""): string {
  return value.length > MAX_VALUE_LENGTH ? `"${value.slice(0, MAX_VALUE_LENGTH)}"...` : `"${value}"`;
}

function values({ old, new: value }: Change): string {
  return old !== undefined && value !== undefined ? `${quote(old)} -> ${quote(value)}` : quote(value ?? old);
}

function changeLine(group: Group<Entry<Change>>, variants: number): Span[] {
  const { item } = group[0];
  const [colour, mark] = MARKS[item.action];
  const value = variants > 1 ? `${plural(variants, "value")}, such as ${values(item)}` : values(item);
  const shared = item.source !== undefined && group.every((entry) => entry.item.source === item.source);
  const leaving = item.action === "Remove" || item.action === "Restore";
  const removed = item.action === "Remove" && item.source === "remove";
  const hidden = item.action === "Restore" && item.old === undefined;
  const why = removed ? "removed by" : hidden ? "no longer removed by" : "no longer set by";
  const source = shared && item.source !== "fixed" ? `, from ${item.source}` : "";
  return [
    paint(colour, `${mark} ${describeKey(item)}: ${value}`),
    paint("dim", leaving ? `  (${why} policy ${item.policy})` : `  (policy ${item.policy}${source})`),
  ];
}

function findingLine(finding: PreviewFinding, variants = 1): Span[] {
  const { reason, policy, kind, map, key, old, wanted, detail } = finding;
  const met = wanted !== undefined && wanted === old;
  const subject = [
    map && key !== undefined && `${describeKey({ map, key })}${old === undefined ? "" : ` is ${quote(old)}`}`,
    policy &&
      (met
        ? `as policy ${policy} wants`
        : `policy ${policy}${wanted === undefined ? "" : ` wants ${quote(wanted)}`}`),
    kind && `kind ${kind}`,
  ].filter(Boolean);
  return [
    paint(reason === "Outranked" ? "dim" : "red", `! ${reason}: `),
    subject.length > 0 ? `${subject.join(", ")}: ${detail}` : detail,
    variants > 1 ? ` (and ${plural(variants - 1, "other")} like it)` : "",
  ];
}

interface Folding<T> {
  items(object: ObjectPreview): readonly T[];
  /** What items must share to be summed up in one line. */
  shape(item: T): unknown;
  /** What items must share to count as identical. */
  variant(item: T): unknown;
  readonly limit: number;
  line(group: Group<Entry<T>>, variants: number): Span[];
}

function fold<T>(
  objects: readonly ObjectPreview[],
  { items, shape, variant, limit, line }: Folding<T>,
): Line[] {
  const entries = objects.flatMap((object) => items(object).map((item) => ({ object, item })));
  const print = (group: Group<Entry<T>>, variants: number): Line => {
    const some = [...new Set(group.map(({ object }) => object))];
    const names = some.map(({ name }) => name);
    const which = some.length === objects.length ? "" : `  [${count(some)}: ${someOf(names, 2)}]`;
    return ["  ", ...line(group, variants), which];
  };
  return groupBy(entries, ({ item }) => shape(item)).flatMap((alike) => {
    const variants = groupBy(alike, ({ item }) => variant(item));
    return variants.length > limit ? [print(alike, variants.length)] : variants.map((same) => print(same, 1));
  });
}

function body(objects: readonly ObjectPreview[]): Line[] {
  return [
    ...fold(objects, {
      items: ({ changes }) => changes,
      shape: ({ action, map, key, policy }) => [action, map, key, policy],
      variant: (change) => [change.old, change.new],
      limit: MAX_VARIANTS,
      line: changeLine,
    }),
    ...fold(objects, {
      items: ({ write, changes }) => (write && changes.length === 0 ? ["~ only podmark's ledger"] : []),
      shape: (text) => text,
      variant: (text) => text,
      limit: 1,
      line: ([{ item }]) => [paint("dim", item)],
    }),
    ...fold(objects, {
      items: ({ reach }) => reach,
      shape: ({ effect, by, map, key }) => [effect, by?.kind, map, key],
      variant: ({ detail }) => detail,
      limit: MAX_SELECTORS,
      line: ([{ item }], variants) => [
        paint("cyan", "> "),
        item.detail,
        variants > 1 ? ` (and ${plural(variants - 1, "other")} like it)` : "",
      ],
    }),
    ...fold(objects, {
      items: ({ findings }) => findings,
      shape: ({ reason, policy, map, key }) => [reason, policy, map, key],
      variant: ({ old, wanted, detail }) => [old, wanted, detail],
      limit: MAX_VARIANTS,
      line: ([{ item }], variants) => findingLine(item, variants),
    }),
  ];
}

/** The objects of one workload, and what is the matter with them. */
export interface Block {
  readonly namespace: string;
  readonly title: string;
  readonly aside: string;
  readonly group: Group<ObjectPreview>;
  readonly lines: readonly Line[];
}

export function blocksOf(objects: readonly ObjectPreview[]): Block[] {
  const owners = new Set(objects.map(({ namespace, workload }) => `${namespace}/${workload}`));
  // A target that owns other targets joins them. Other objects with no owner share a block for each kind.
  const workloadOf = (object: ObjectPreview): string | undefined =>
    object.workload ?? (owners.has(`${object.namespace}/${nameOf(object)}`) ? nameOf(object) : undefined);
  return groupBy(objects, (object) => [object.namespace, workloadOf(object) ?? object.kind])
    .map((group) => {
      const [first] = group;
      const workload = workloadOf(first);
      const loose = group.length === 1 ? nameOf(first) : `${count(group)} with no owner`;
      const members = group.length === 1 ? "" : someOf(group.map(({ name }) => name));
      const aside = workload === undefined ? members : count(group);
      return { group, namespace: first.namespace ?? "", title: workload ?? loose, aside, lines: body(group) };
    })
    .sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.title, b.title));
}

function blocks(objects: readonly ObjectPreview[]): Line[] {
  return blocksOf(objects).flatMap(({ namespace, title, aside, lines }) => [
    [paint("bold", title), namespace && ` in ${namespace}`, aside && ` (${aside})`],
    ...lines,
    "",
  ]);
}

function noValueLine({ policy, detail, objects, example }: NoValue): Line {
  const where = objects === 1 ? example : `${plural(objects, "object")}, such as ${example}`;
  return [paint("yellow", "? "), `policy ${policy} has ${detail}`, paint("dim", `  [${where}]`)];
}

function countsOf({ summary, findings }: Preview, noValue = 0): string {
  const { toChange, withFindings } = summary;
  const counts = [
    toChange > 0 ? `${toChange.toLocaleString("en-US")} to change` : "no changes",
    withFindings > 0 && `${withFindings.toLocaleString("en-US")} with findings`,
    noValue > 0 && `${noValue.toLocaleString("en-US")} with no value`,
    findings.length > 0 && plural(findings.length, "general finding"),
  ];
  return counts.filter(Boolean).join(", ");
}

function summaryLine(preview: Preview, title: string): Line {
  const { scope, summary } = preview;
  const where = scope.namespaces?.join(", ") ?? "all namespaces";
  const seen = `${plural(summary.planned, "object")} in ${where}${scope.selector ? ` with ${scope.selector}` : ""}`;
  return [paint("bold", `${title}: `), `${countsOf(preview, summary.noValue)}. Looked at ${seen}.`];
}

/** What belongs to no one workload. */
export function generalLines({ findings, noValue }: Preview): Line[] {
  return [...findings.map((finding) => findingLine(finding)), ...noValue.map(noValueLine)];
}

function details(preview: Preview): Line[] {
  const general = generalLines(preview);
  return [...blocks(preview.objects), ...general, ...(general.length > 0 ? [""] : [])];
}

export function planLines(preview: Preview): Line[] {
  const { policy } = preview.scope;
  return [
    ...details(preview),
    summaryLine(preview, policy === undefined ? "Plan" : `Plan for policy ${policy}`),
  ];
}

/** A line for each policy, since their details would push those of the files off the screen. */
function otherPolicies(rest: Preview): Line[] {
  const ids = new Set([
    ...policiesIn(rest.objects),
    ...[...rest.findings, ...rest.noValue].flatMap(({ policy }) => policy ?? []),
  ]);
  const lines = [...ids].sort(compareText).flatMap((id) => {
    const part = focusOn(rest, [id]);
    const findings = [...part.findings, ...part.objects.flatMap((object) => object.findings)];
    const reasons = new Set(findings.map(({ reason }) => reason).filter((reason) => reason !== "Outranked"));
    const notes = [...reasons, ...(part.noValue.length > 0 ? ["a rule finds no value"] : [])];
    if (isClean(part) && notes.length === 0) return [];
    return `  policy ${id}: ${countsOf(part)}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
  });
  // A broken ledger belongs to no policy.
  const unowned = focusOn(rest, [...ids], false).objects;
  const heading = paint("bold", "Apart from these files (--policy NAME shows one in full):");
  return [...(lines.length > 0 ? [heading, ...lines, ""] : []), ...blocks(unowned)];
}

/** What the given files change in full, and then what differs without them in brief. */
export function filesFirstLines(preview: Preview): Line[] {
  const { given, scope } = preview;
  if (given === undefined || scope.policy !== undefined) return planLines(preview);
  const others = otherPolicies(focusOn(preview, given, false));
  if (others.length === 0) return planLines(preview);
  const files = focusOn(preview, given);
  return [
    ...details(files),
    [paint("bold", "These files: "), `${countsOf(files)}.`],
    "",
    ...others,
    summaryLine(preview, "Plan"),
  ];
}
