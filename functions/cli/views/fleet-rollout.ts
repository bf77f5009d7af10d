import { IDENTITY } from "../../../shared/commands/fleet/content.js";
import type { ClusterPlan, FleetPlan } from "../../../shared/commands/fleet/draft.js";
import type { ClusterResult, ObjectChange, RolloutResult } from "../../../shared/commands/fleet/types.js";
import { groupBy } from "../../../shared/core/group.js";
import { describeKey } from "../../../shared/core/object/object.js";
import { plural, someOf } from "../../../shared/core/words.js";
import type { FleetEntry } from "../../../shared/files/fleet/schema.js";
import { type Line, paint, type Span, table } from "../output.js";

const ACTIONS = ["Create", "Update", "Delete"] as const;
const ACTION_HEADER = ACTIONS.map((action) => action.toUpperCase());
const COLOURS = { Converged: "green", Failed: "red", Untouched: "dim" } as const;
const MAX_NAMES = 5;

function someNames(names: readonly string[]): string {
  return someOf(names, MAX_NAMES);
}

export function waveLine(wave: readonly FleetEntry[]): string {
  const number = wave[0]?.wave;
  return `${number === undefined ? "Last wave" : `Wave ${number}`}: ${someNames(wave.map(({ name }) => name))}`;
}

function describe({ object, action, managedBy, edited }: ObjectChange): string {
  const subject = object === IDENTITY ? "the cluster's name and labels" : object;
  if (managedBy) return `Leave ${subject} to ${managedBy}; change it in Git`;
  return `${action} ${subject}${edited ? ", which someone else has edited" : ""}`;
}

/** Prints each line once, with the clusters that it applies to. */
function grouped<T extends { readonly name: string }>(
  clusters: readonly T[],
  facts: (cluster: T) => readonly string[],
): Line[] {
  const pairs = clusters.flatMap((cluster) =>
    [...new Set(facts(cluster))].map((fact) => ({ fact, cluster })),
  );
  const lines = groupBy(pairs, ({ fact }) => fact).map(
    (same): Line => [same[0].fact, paint("dim", ` (${someNames(same.map(({ cluster }) => cluster.name))})`)],
  );
  return lines.length > 0 ? ["", ...lines] : [];
}

export function problemLines(problems: readonly (readonly [cluster: string, text: string])[]): Line[] {
  const lines = problems.map(([cluster, text]): Line => [paint("red", cluster), `: ${text}`]);
  return lines.length > 0 ? ["", ...lines] : [];
}

function counts(changes: readonly ObjectChange[]): string[] {
  return ACTIONS.map((action) => String(changes.filter((change) => change.action === action).length));
}

function keyFacts({ plan }: ClusterPlan): string[] {
  const { objects = [], findings = [], noValue = [] } = plan ?? {};
  return [
    ...objects.flatMap(({ changes }) =>
      changes.map(
        ({ action, map, key, policy }) => `${action} ${describeKey({ map, key })}, for policy ${policy}`,
      ),
    ),
    ...[...findings, ...objects.flatMap((object) => object.findings)].map(
      ({ reason, key, kind, policy }) =>
        `${reason}${key || kind ? ` on ${key ?? kind}` : ""}${policy ? `, for policy ${policy}` : ""}`,
    ),
    ...noValue.map(({ policy, detail }) => `Policy ${policy} has ${detail}`),
    ...objects.flatMap(({ reach }) =>
      reach.flatMap(({ effect, by }) => (by ? `${effect}: ${by.kind}/${by.namespace}/${by.name}` : [])),
    ),
  ];
}

export function fleetPlanLines({ revision, clusters }: FleetPlan): Line[] {
  const rows = clusters.map(({ name, wave, changes = [], plan }): Span[] => {
    const start = [name, String(wave ?? "-")];
    if (plan === undefined) return [...start, paint("red", "error")];
    const { planned, toChange, withFindings } = plan.summary;
    return [
      ...start,
      ...counts(changes),
      ...[planned, toChange, withFindings + plan.findings.length].map(String),
    ];
  });
  const total = clusters.reduce((sum, { plan }) => sum + (plan?.summary.toChange ?? 0), 0);
  const planned = plural(clusters.filter(({ plan }) => plan).length, "cluster");
  return [
    ...table([["CLUSTER", "WAVE", ...ACTION_HEADER, "TARGETS", "TO-CHANGE", "FINDINGS"], ...rows]),
    ...grouped(clusters, ({ changes = [] }) => changes.map(describe)),
    ...grouped(clusters, keyFacts),
    ...problemLines(clusters.flatMap(({ name, error }) => (error ? [[name, error] as const] : []))),
    "",
    [paint("bold", "Plan: "), `revision ${revision} changes ${plural(total, "target")} in ${planned}.`],
  ];
}

function resultLines(clusters: readonly ClusterResult[], ...summary: Line[]): Line[] {
  const rows = clusters.map(({ name, wave, outcome, reason, changes }): Span[] => [
    name,
    String(wave ?? "-"),
    paint(COLOURS[outcome], reason ?? outcome),
    ...counts(changes),
  ]);
  return [
    ...table([["CLUSTER", "WAVE", "OUTCOME", ...ACTION_HEADER], ...rows]),
    ...grouped(clusters, ({ changes }) => changes.map(describe)),
    ...problemLines(clusters.flatMap(({ name, message }) => (message ? [[name, message] as const] : []))),
    "",
    ...summary,
  ];
}

function deliveryFacts({ delivered, notDelivered = [], reason }: ClusterResult): string[] {
  if (delivered === undefined)
    return [reason === "Error" ? "Delivery is not confirmed" : "Nothing was written"];
  return [
    ...(delivered.length > 0 ? [`Delivered: ${someNames(delivered)}`] : []),
    ...(notDelivered.length > 0 ? [`Not delivered: ${someNames(notDelivered)}`] : []),
  ];
}

function standing(revision: string | undefined, clusters: readonly ClusterResult[]): string {
  const skipping = clusters.filter(({ notDelivered }) => notDelivered?.length);
  const missed = skipping.filter(({ delivered }) => !delivered?.length).length;
  const parts = [
    ["in force in", clusters.length - skipping.length],
    ["partly delivered to", skipping.length - missed],
    ["not delivered to", missed],
  ] as const;
  const said = parts.flatMap(([state, count]) => (count > 0 ? `${state} ${plural(count, "cluster")}` : []));
  return `Revision ${revision} is ${said.join(", and ")}.`;
}

export function applyLines({ rollout, revision, clusters }: RolloutResult): Line[] {
  const failed = clusters.find(({ outcome }) => outcome === "Failed");
  const whole = failed === undefined && !clusters.some(({ notDelivered }) => notDelivered?.length);
  const delivery = whole ? [] : [...grouped(clusters, deliveryFacts).slice(1), ""];
  if (failed === undefined) {
    const idle = whole ? "Nothing had to change." : "Nothing was changed.";
    const how = rollout === undefined ? idle : `This was rollout ${rollout}.`;
    return resultLines(clusters, ...delivery, `${standing(revision, clusters)} ${how}`);
  }
  const where = `Stopped at ${failed.wave === undefined ? "the last wave" : `wave ${failed.wave}`}`;
  const next =
    rollout === undefined
      ? "with nothing changed."
      : `in rollout ${rollout}. Apply again to go on, or undo it with \`podmark fleet rollback\`.`;
  return resultLines(clusters, ...delivery, `${where}, ${next}`);
}

export function rollbackLines({ rollout, earlier, clusters }: RolloutResult): Line[] {
  if (earlier !== undefined)
    return [
      "Nothing to roll back: the last fleet apply stopped before it changed anything.",
      `To undo the one before it, add --rollout ${earlier}.`,
    ];
  if (rollout === undefined) return ["Nothing to roll back: no cluster has a record of a fleet apply."];
  if (clusters.some(({ outcome }) => outcome === "Failed"))
    return resultLines(clusters, `Rollout ${rollout} is not undone everywhere. Roll back again to go on.`);
  const undone = clusters.filter(({ outcome }) => outcome === "Converged").length;
  if (undone === 0) return [`Nothing to roll back: rollout ${rollout} is not in force in these clusters.`];
  return resultLines(clusters, `Rollout ${rollout} is undone in ${plural(undone, "cluster")}.`);
}
