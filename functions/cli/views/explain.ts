import type { ExplainedKey, Explanation, OwnerLink } from "../../../shared/commands/explain/explain.js";
import type { Verdict } from "../../../shared/commands/explain/verdicts.js";
import { MAP_NAMES } from "../../../shared/core/object/object.js";
import { REASONS, type Reason } from "../../../shared/core/plan/types.js";
import { NOT_IN_FORCE } from "../../../shared/core/policy/installation.js";
import { shorten } from "../../../shared/core/words.js";
import { type Line, paint, type Span, table } from "../output.js";
import { pending, settled, shown } from "./explain-words.js";

const STATES: Readonly<Record<Explanation["state"], Span>> = {
  InSync: paint("green", "in sync"),
  Pending: paint("yellow", "a write is pending"),
  Reported: paint("red", "not as the policies ask"),
  NotInForce: paint("yellow", NOT_IN_FORCE),
};

const RESULTS: Readonly<Record<Verdict["result"], Span>> = {
  Match: paint("green", "matches"),
  NoMatch: paint("dim", "no match"),
  Unknown: paint("yellow", "unknown"),
  Invalid: paint("red", "invalid"),
};

function reasonSpan(reason: Reason, detail: string | undefined): Span {
  return paint(
    REASONS[reason] === "Conflict" || REASONS[reason] === "Refused" ? "red" : "yellow",
    `${reason}: ${detail}`,
  );
}

function keyLines(key: ExplainedKey): Line[] {
  const { old, wanted, source, reason, restores } = key;
  const rows: Span[][] = [];
  if (key.action !== "None") rows.push(["Pending:", paint("yellow", pending(key))]);
  if (key.hidden) rows.push(["Status:", key.detail ?? reason]);
  else if (REASONS[reason] !== "InSync") rows.push(["Status:", reasonSpan(reason, key.detail)]);
  else if (key.action === "None") rows.push(["Status:", paint("green", settled(key))]);
  if (wanted !== undefined && wanted !== key.new) rows.push(["Wanted:", shown(wanted)]);
  rows.push(["Policy:", source === undefined ? key.policy : `${key.policy} (${source})`]);
  if (key.heldBy.length > 0) rows.push(["Held by:", key.heldBy.join(", ")]);
  if (restores !== undefined) rows.push(["Restores:", `${shown(restores)}, when the policy leaves`]);
  if (key.losers.length > 0) rows.push(["Outranks:", key.losers.join(", ")]);
  return [
    ["  ", paint("bold", key.key), old === undefined ? paint("dim", " (not set)") : `=${shown(old)}`],
    // As wide as the longest heading, so that every key's rows line up.
    ...table(
      rows.map(([heading = "", ...rest]) => [String(heading).padEnd("Restores:".length), ...rest]),
      "    ",
    ),
  ];
}

function ownerCell(owner: string, unreadable: string | undefined): Span {
  if (unreadable === undefined) return owner;
  return paint("yellow", unreadable.includes(owner) ? unreadable : `${owner}: ${unreadable}`);
}

function ownerRows(owners: readonly OwnerLink[]): Span[][] {
  if (owners.length === 0) return [["Owners:", "none"]];
  return owners.map(({ kind, name, unreadable }, index) => [
    index === 0 ? "Owners:" : "",
    ownerCell(`${kind}/${name}`, unreadable),
  ]);
}

function verdictRow({ policy, result, part, detail = "" }: Verdict): Span[] {
  return [policy, RESULTS[result], part && part !== "exclude" ? `${part}: ${detail}` : detail];
}

function expressionLines({ policy, expressions = [] }: Verdict): Line[] {
  const rows = expressions.flatMap(({ where, expression, result }) => [
    [where.replace(/^spec\./, ""), paint("dim", shorten(expression.replace(/\s+/g, " ").trim(), 80))],
    ["", `= ${shorten(result, 200)}`],
  ]);
  return rows.length === 0 ? [] : [["  ", policy], ...table(rows, "    ")];
}

function section(title: string, lines: readonly Line[]): Line[] {
  return lines.length === 0 ? [] : ["", paint("bold", `${title}:`), ...lines];
}

/** A workload is "in sync" whatever state its Pods are in, which is easily misread. */
function podHint(kind: string, policies: readonly Verdict[]): Line[] {
  if (kind === "Pod" || !policies.some(({ part }) => part === "kinds")) return [];
  return [
    "",
    "This covers the object itself. For policies that target Pods, run `podmark explain pod/NAME`.",
  ];
}

export function viewExplanation(explanation: Explanation): Line[] {
  const { object, state, owners, keys, problems, policies, hidden } = explanation;
  const none = hidden?.includes("ClusterMetadataPolicy")
    ? "  none that you may read"
    : "  none in force here";
  const [labels = [], annotations = []] = MAP_NAMES.map((map) =>
    keys.filter((key) => key.map === map).flatMap(keyLines),
  );
  return [
    ...table([
      ["Object:", paint("bold", `${object.kind}/${object.name}`)],
      ...(object.namespace ? [["Namespace:", object.namespace]] : []),
      ...ownerRows(owners),
      ["Status:", STATES[state]],
      ...(hidden ? [["Hidden:", hidden.join(", ")]] : []),
    ]),
    ...section("Labels", labels),
    ...section("Annotations", annotations),
    ...section(
      "Problems",
      problems.map(({ policy, reason, detail }) => [
        "  ",
        policy ? `${policy}: ` : "",
        reasonSpan(reason, detail),
      ]),
    ),
    ...section("Policies", policies.length > 0 ? table(policies.map(verdictRow), "  ") : [none]),
    ...section("Expressions", policies.flatMap(expressionLines)),
    ...podHint(object.kind, policies),
  ];
}
