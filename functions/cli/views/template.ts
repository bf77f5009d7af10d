import { resumeCommand } from "../../../shared/commands/template/journal.js";
import type { KeptKey, TemplateReach, WorkloadReport } from "../../../shared/commands/template/types.js";
import { groupBy } from "../../../shared/core/group.js";
import { describeKey } from "../../../shared/core/object/object.js";
import type { KeyChange } from "../../../shared/core/template/classify.js";
import { plural, shorten, someOf } from "../../../shared/core/words.js";
import { type Line, paint, type Span } from "../output.js";

export function subjectOf({ kind, name, namespace }: WorkloadReport): string {
  return `${kind}/${name} in ${namespace}`;
}

function viewChange(change: KeyChange): Span {
  if (change.old === undefined) return paint("green", `+ ${describeKey(change)}=${shorten(change.new)}`);
  if (change.new === undefined) return paint("red", `- ${describeKey(change)}=${shorten(change.old)}`);
  return paint("yellow", `~ ${describeKey(change)}=${shorten(change.new)} (was ${shorten(change.old)})`);
}

function viewKept(kept: readonly KeptKey[]): Span[] {
  return groupBy(kept, ({ map, key, policy }) => [map, key, policy]).map((group) => {
    const [first] = group;
    const why = first.policy
      ? `is held by policy ${first.policy}, whose onConflict decides its value`
      : "stays as another writer left it";
    const pods = group.map(({ pod }) => pod);

    return paint("yellow", `${describeKey(first)} ${why} on ${someOf(pods)}`);
  });
}

export function viewReach({ detail, pods }: TemplateReach): Span {
  return paint("cyan", `> ${detail}${pods === undefined ? "" : `  [${plural(pods, "Pod")}]`}`);
}

function viewEarlierHold({ earlierHold, kind, name, namespace }: WorkloadReport): Span[] {
  if (earlierHold === undefined) return [];
  if (earlierHold === "Finished") return ["Finished the change that an earlier run left."];
  if (earlierHold === "Undone") return ["Undid the change that an earlier run could not finish."];
  if (earlierHold === "Superseded")
    return ["Lifted the hold that an earlier run left. Someone has edited it since, so it rolls as usual."];
  return [paint("yellow", `An earlier run left it held. Run \`${resumeCommand(kind, name, namespace)}\`.`)];
}

function viewOutcome({ outcome, refusal, pods, removedReplicaSets = [] }: WorkloadReport): Span[] {
  if (refusal?.reason === "Declined") return [paint("red", `Not changed: ${refusal.message}.`)];
  if (refusal) return [paint("red", `Not in place (${refusal.reason}): ${refusal.message}.`)];
  if (outcome === "Superseded")
    return [paint("yellow", "Someone else edited it meanwhile. The hold is lifted, and it rolls as usual.")];
  if (pods === undefined) return [];
  const done = outcome === "Changed";
  return [
    ...removedReplicaSets.map(
      (name) =>
        `${done ? "Removed" : "Would remove"} the empty ReplicaSet ${name}, which this template would revive.`,
    ),
    `${done ? "Changed" : "Would change"} the template and ${plural(pods, "Pod")} in place.`,
  ];
}

function viewWorkload(report: WorkloadReport): Line[] {
  const { verdict, outcome, changes = [], reasons = [], kept = [], reach = [] } = report;
  const details = [
    ...viewEarlierHold(report),
    ...changes.map(viewChange),
    ...reasons.map(({ reason, path, detail }) => `! ${path} (${reason}): ${detail}`),
    ...reach.map(viewReach),
    ...viewKept(kept),
    ...viewOutcome(report),
  ];
  return [
    [paint("bold", subjectOf(report)), `: ${verdict ?? outcome}`],
    ...details.map((span) => ["  ", span]),
  ];
}

export function viewTemplates(reports: readonly WorkloadReport[]): Line[] {
  return reports.flatMap(viewWorkload);
}
