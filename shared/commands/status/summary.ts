import { type Heartbeat, readHeartbeat } from "../../controller/watcher/heartbeat.js";
import type { HiddenKind } from "../../core/input/reader.js";
import type { KubeObject } from "../../core/object/object.js";
import { isPaused, NOT_IN_FORCE } from "../../core/policy/installation.js";
import { type PolicyStatus, readyCondition, statusOf } from "../../core/policy/status-schema.js";
import type { Clock } from "../../core/time/clock.js";
import type { Connection } from "../../kube/api.js";
import { onFailure } from "../../kube/errors.js";
import { readVisible, type Visible } from "../plan/visible.js";

export type Counts = Pick<
  PolicyStatus,
  "matched" | "inSync" | "conflicts" | "refused" | "waiting" | "outranked" | "noValue"
>;

export interface PolicySummary {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly generation: number;
  /** At this generation. */
  readonly ready: boolean;
  /** The Ready condition's, or `Pending` while podmark has not reported on this generation, or `NotInForce`. */
  readonly reason: string;
  readonly message: string;
  /** Absent while it is pending or not in force. */
  readonly counts?: Counts;
  readonly examples: PolicyStatus["examples"];
}

export interface ClusterSummary {
  readonly cluster: { readonly name: string; readonly labels: Readonly<Record<string, string>> };
  /** `Unknown`: these credentials may not list Leases. */
  readonly watcher: Heartbeat | "None" | "Unknown";
  /** Set between `podmark uninstall --keep-crds` and `podmark install`. */
  readonly notInForce?: true;
  readonly paused?: true;
  readonly policies: readonly PolicySummary[];
}

/** What `status -o json` prints. */
export interface StatusReport extends Omit<ClusterSummary, "cluster"> {
  /** Absent if the Installation is hidden. Whether podmark is paused or uninstalled is then unknown too. */
  readonly cluster?: ClusterSummary["cluster"];
  /** Absent: all of them. */
  readonly namespace?: string;
  /** What the user may not read. */
  readonly hidden?: readonly HiddenKind[];
}

export function summarizePolicy(manifest: KubeObject): PolicySummary {
  const { namespace, name, generation = 0 } = manifest.metadata;
  const identity = { kind: manifest.kind, namespace, name, generation };
  const status = statusOf(manifest);
  const ready = readyCondition(status);
  if (status?.observedGeneration !== generation || ready === undefined) {
    const message = "podmark has not reported on this version yet; if that lasts, run `podmark doctor`";
    return { ...identity, ready: false, reason: "Pending", message, examples: [] };
  }
  const { observedGeneration, conditions, examples, ...counts } = status;
  return {
    ...identity,
    ready: ready.status === "True",
    reason: ready.reason,
    message: ready.message,
    counts,
    examples,
  };
}

/** The stored status is from before the uninstall, so none of it holds. */
function outOfForce(policy: PolicySummary): PolicySummary {
  const { counts, ...rest } = policy;
  return { ...rest, ready: false, reason: "NotInForce", message: NOT_IN_FORCE, examples: [] };
}

export async function watcherOf(
  connection: Connection,
  clock: Clock,
  signal?: AbortSignal,
): Promise<ClusterSummary["watcher"]> {
  return (
    (await readHeartbeat(connection, clock, signal).catch(onFailure("Forbidden", "Unknown" as const))) ??
    "None"
  );
}

export function summaryOf(
  { installation, manifests, hidden }: Visible,
  watcher: ClusterSummary["watcher"],
  namespace: string | undefined,
): StatusReport {
  const policies = manifests.map(summarizePolicy);
  return {
    cluster: installation?.settings.cluster,
    namespace,
    hidden,
    watcher,
    paused: (installation && isPaused(installation)) || undefined,
    ...(installation?.uninstalling ? { notInForce: true, policies: policies.map(outOfForce) } : { policies }),
  };
}

/** What the handlers last reported. It reads no target, so it is quick on any cluster. */
export async function summarize(
  connection: Connection,
  namespace: string | undefined,
  clock: Clock,
): Promise<StatusReport> {
  const visible = await readVisible(connection, [namespace], { allowHidden: true, mustBeInstalled: true });
  return summaryOf(visible, await watcherOf(connection, clock), namespace);
}

const LEFT_OUT: Readonly<Record<HiddenKind, string>> = {
  Installation: "you may not read the Installation, so whether podmark is paused or uninstalled is unknown",
  ClusterMetadataPolicy: "you may not list ClusterMetadataPolicies, so they are not shown",
};

export function leftOut({ hidden = [] }: Pick<StatusReport, "hidden">): string[] {
  return hidden.map((kind) => LEFT_OUT[kind]);
}

/** A suspended policy needs no attention, since its author suspended it on purpose. */
export function needsAttention({ watcher, notInForce, paused, policies }: StatusReport): boolean {
  const down =
    watcher === "None" || (watcher !== "Unknown" && (!watcher.alive || watcher.problem !== undefined));
  return (
    down ||
    notInForce === true ||
    paused === true ||
    policies.some(
      ({ ready, reason, counts }) => reason !== "Suspended" && (!ready || (counts?.conflicts ?? 0) > 0),
    )
  );
}
