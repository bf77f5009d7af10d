import type { DeadLetters } from "../../../shared/commands/dead-letters/dead-letters.js";
import type { History, HistoryChange, TimelineEntry } from "../../../shared/commands/history/history.js";
import type { Difference } from "../../../shared/commands/replay/compare.js";
import type { Replay } from "../../../shared/commands/replay/replay.js";
import { describeKey } from "../../../shared/core/object/object.js";
import type { KeyPlan } from "../../../shared/core/plan/types.js";
import { plural } from "../../../shared/core/words.js";
import { type Line, paint, table } from "../output.js";
import { causesOf, circumstancesOf, quote } from "./history-words.js";

function keyPrefix({ map, key }: Partial<KeyPlan>): string {
  return map === undefined || key === undefined ? "" : `${describeKey({ map, key })}: `;
}

function place(cluster: string, namespace: string | undefined): string {
  return namespace === undefined ? cluster : `${cluster}/${namespace}`;
}

function describe(change: HistoryChange): string {
  const { key, action, old } = change;
  const value = action === "None" ? quote(old) : `${quote(old)} -> ${quote(change.new)}`;
  return `${key === undefined ? "" : `${value}  `}${circumstancesOf(change)}`;
}

function entryLines({ time, outcome, events, decision, changes, error }: TimelineEntry): Line[] {
  const causes = causesOf({ events });
  const colour = outcome === "Patched" ? "green" : outcome === "Unchanged" ? "dim" : "red";
  return [
    [`  ${time}  `, paint(colour, outcome), causes && `  cause: ${causes}`, paint("dim", `  [${decision}]`)],
    ...changes.flatMap((change): Line[] => [
      `    ${keyPrefix(change)}${describe(change)}`,
      ...(change.why === undefined ? [] : [`      why: ${change.why}`]),
      ...(change.detail === undefined ? [] : [paint("dim", `      ${change.detail}`)]),
    ]),
    ...(error === undefined ? [] : [`    error: ${error}`]),
  ];
}

export function historyLines({ objects }: History): Line[] {
  return objects.flatMap(({ cluster, namespace, object, uid, decisions, timeline }, index): Line[] => [
    ...(index > 0 ? [""] : []),
    [paint("bold", object), ` in ${place(cluster, namespace)}, uid ${uid}, ${plural(decisions, "decision")}`],
    ...timeline.flatMap(entryLines),
  ]);
}

function differenceLines(difference: Difference): Line[] {
  const { verdict, key, recorded, replayed, detail } = difference;
  const subject = keyPrefix(difference);
  if (verdict === "Unknown") return [[`  ${subject}`, paint("yellow", "unknown"), `, as ${detail}`]];
  if (key === undefined) return [`  ${detail}`];
  const side = (plan: KeyPlan | undefined): string => (plan ? describe(plan) : "not in the plan");
  return [
    `  ${subject}`,
    paint("red", `    recorded  ${side(recorded)}`),
    paint("green", `    replayed  ${side(replayed)}`),
  ];
}

export function replayLines({ summary, decisions, archive }: Replay): Line[] {
  const { agree, differ, unknown } = summary;
  const unlisted = differ + unknown - decisions.length;
  const counts = Object.entries({ agree, differ, unknown }).map(
    ([name, count]) => `${count.toLocaleString("en-US")} ${name}`,
  );
  return [
    ...decisions.flatMap(({ id, time, cluster, namespace, object, differences }): Line[] => [
      [`${time}  `, paint("bold", object), ` in ${place(cluster, namespace)}`, paint("dim", `  [${id}]`)],
      ...differences.flatMap(differenceLines),
      "",
    ]),
    ...(unlisted > 0 ? [`${plural(unlisted, "more decision")} not listed; raise --limit, or filter.`] : []),
    `${plural(summary.decisions, "decision")} in ${plural(archive.files, "file")}: ${counts.join(", ")}.`,
  ];
}

export function deadLetterLines({ letters, complete }: DeadLetters): Line[] {
  if (letters.length === 0) return [complete ? "No dead letters." : "No dead letter could be read."];
  const sent = letters.filter((letter) => letter.sent).length;
  const rows = letters.map((letter) => [
    ...[letter.time, letter.event ?? "-", letter.group, letter.subject ?? "-", letter.sent ? "sent" : "kept"],
    `${letter.reason}: ${letter.detail}`,
  ]);
  return [
    ...table([["TIME", "EVENT", "GROUP", "SUBJECT", "NOW", "CAUSE"], ...rows]),
    "",
    `${plural(letters.length, "dead letter")}: ${sent} sent again, ${letters.length - sent} kept.`,
  ];
}
