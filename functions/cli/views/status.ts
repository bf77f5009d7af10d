import type { ClusterSummary, PolicySummary, StatusReport } from "../../../shared/commands/status/summary.js";
import { MATCHES_NOTHING } from "../../../shared/controller/status/no-value.js";
import { qualifiedName } from "../../../shared/core/object/object.js";
import { NOT_IN_FORCE, PAUSED } from "../../../shared/core/policy/installation.js";
import { describeAge } from "../../../shared/core/words.js";
import { type Line, paint, type Span, table } from "../output.js";

export function describeWatcher(watcher: ClusterSummary["watcher"], now: number): Span {
  if (watcher === "Unknown") return "unknown, since you may not list Leases";
  if (watcher === "None") return paint("red", "never seen");
  const seen = `seen ${describeAge(watcher.renewedAt, now)} ago`;
  if (!watcher.alive) return paint("red", `down, last ${seen}`);
  return watcher.problem === undefined
    ? paint("green", seen)
    : paint("yellow", `${seen}, but ${watcher.problem}`);
}

export const POLICY_HEADER = [
  "POLICY",
  "READY",
  "REASON",
  "MATCHED",
  "IN-SYNC",
  "CONFLICTS",
  "REFUSED",
  "WAITING",
  "OUTRANKED",
  "NO-VALUE",
];

export function policyRow(policy: PolicySummary): Span[] {
  const { ready, reason, counts } = policy;
  const cells = (
    ["matched", "inSync", "conflicts", "refused", "waiting", "outranked", "noValue"] as const
  ).map((name) => String(counts?.[name] ?? "-"));
  return [
    qualifiedName(policy),
    paint(ready ? "green" : "yellow", ready ? "True" : "False"),
    reason,
    ...cells,
  ];
}

function details(policy: PolicySummary): Line[] {
  if (policy.reason === "InSync" && policy.counts?.matched === 0)
    return ["", [paint("bold", qualifiedName(policy)), ": ", paint("yellow", MATCHES_NOTHING)]];
  if (policy.ready && policy.examples.length === 0 && !policy.counts?.noValue) return [];
  return [
    "",
    [paint("bold", qualifiedName(policy)), `: ${policy.message}`],
    ...policy.examples.map(({ object, namespace, key, reason, message }): Line => {
      const where = namespace === undefined || policy.namespace !== undefined ? "" : ` in ${namespace}`;
      return [
        "  ",
        paint("yellow", reason),
        ` ${object}${where}: ${key === undefined ? "" : `${key}: `}${message}`,
      ];
    }),
  ];
}

export function viewStatus(
  { cluster, namespace, hidden, watcher, notInForce, paused, policies }: StatusReport,
  now: number,
): Line[] {
  const where = cluster ? `Cluster ${cluster.name}` : namespace ? `Namespace ${namespace}` : "All namespaces";
  const none = hidden?.includes("ClusterMetadataPolicy") ? "No policies that you may read." : "No policies.";
  return [
    [`${where}. Watcher: `, describeWatcher(watcher, now), "."],
    ...(paused ? [paint("yellow", `${PAUSED}.`)] : []),
    "",
    ...(policies.length === 0 ? [none] : table([POLICY_HEADER, ...policies.map(policyRow)])),
    ...(notInForce ? ["", paint("yellow", `NotInForce: ${NOT_IN_FORCE}.`)] : policies.flatMap(details)),
  ];
}
