// Each cluster's status, and where it differs from the rest. `FleetStatus` is what `-o json` prints.

import { openWholeView, type View } from "../../controller/read/cluster.js";
import { groupBy } from "../../core/group.js";
import { compareText } from "../../core/object/object.js";
import { isPaused } from "../../core/policy/installation.js";
import type { RolloutRecord } from "../../core/policy/rollout.js";
import type { Clock } from "../../core/time/clock.js";
import type { FleetEntry } from "../../files/fleet/schema.js";
import { onFailure } from "../../kube/errors.js";
import { eachCluster, type FleetCluster, type Reach } from "../../runtime/clusters/reach.js";
import { type ClusterSummary, type PolicySummary, summarizePolicy, watcherOf } from "../status/summary.js";
import { hashOf, IDENTITY, identityContent, idOf, isPolicy, revisionOf } from "./content.js";
import { wavesOf } from "./draft.js";
import { type Live, liveOf, readLive } from "./objects.js";
import { readRecord, type Stored } from "./record.js";

export interface Difference {
  readonly object: string;
  /** `Different` from most clusters or, for the Installation, from the Fleet file. */
  readonly reason: "Missing" | "Extra" | "Different";
}

export interface ReachedStatus extends ClusterSummary {
  readonly reachable: true;
  readonly rollout?: Pick<RolloutRecord, "id" | "revision" | "phase" | "startedAt">;
  readonly policies: readonly (PolicySummary & Pick<Live, "managedBy"> & { readonly revision: string })[];
  readonly differences: readonly Difference[];
}

export type ClusterStatus = { readonly name: string; readonly wave?: number } & (
  | ReachedStatus
  | { readonly reachable: false; readonly error: string }
);

export interface Inventory {
  /** By id: every policy, and the tables that were delivered. */
  readonly revisions: ReadonlyMap<string, string>;
  /** The objects that are meant for more than one cluster, which leaves out tenants' own policies. */
  readonly shared: readonly string[];
}

/** What rollouts have brought to one cluster. Its `differences` are only those from the Fleet file. */
export type Delivery = Inventory & Pick<ReachedStatus, "rollout" | "differences">;

export async function deliveryOf(
  { connection, entry }: Pick<FleetCluster, "connection" | "entry">,
  { installation, manifests }: Pick<View, "installation" | "manifests">,
): Promise<Delivery> {
  // A user who may read policies but not the Rollout record still gets their status.
  const { record } = await readRecord(connection).catch(onFailure<Stored>("Forbidden", {}));
  const delivered = Object.keys(record?.delivered ?? {});
  const tables = await readLive(
    connection,
    delivered.filter((id) => !isPolicy(id)),
  );
  const named = hashOf(identityContent(installation.settings.cluster)) === hashOf(identityContent(entry));
  const live = new Map([
    ...manifests.map((manifest) => [idOf(manifest), liveOf(manifest)] as const),
    ...tables,
  ]);
  const common = manifests.filter((each) => each.metadata.namespace === undefined || liveOf(each).managedBy);
  return {
    revisions: new Map([...live].map(([id, { content }]) => [id, revisionOf(content)])),
    shared: [...delivered, ...common.map(idOf)],
    rollout: record && {
      id: record.id,
      revision: record.revision,
      phase: record.phase,
      startedAt: record.startedAt,
    },
    differences: named ? [] : [{ object: IDENTITY, reason: "Different" }],
  };
}

async function inspect(
  cluster: FleetCluster,
  clock: Clock,
  signal: AbortSignal,
): Promise<Inventory & { readonly status: ReachedStatus }> {
  const [view, watcher] = await Promise.all([
    openWholeView(cluster, undefined, signal),
    watcherOf(cluster.connection, clock, signal),
  ]);
  const { rollout, differences, ...inventory } = await deliveryOf(cluster, view);
  return {
    ...inventory,
    status: {
      reachable: true,
      cluster: view.installation.settings.cluster,
      watcher,
      paused: isPaused(view.installation) || undefined,
      rollout,
      policies: view.manifests.map((manifest) => {
        const { content, managedBy } = liveOf(manifest);
        return { ...summarizePolicy(manifest), revision: revisionOf(content), managedBy };
      }),
      differences,
    },
  };
}

/** Returns a function that compares a cluster with the majority. In a tie, the earlier cluster wins. */
export function compareWith(all: readonly Inventory[]): (one: Inventory) => Difference[] {
  const norms = [...new Set(all.flatMap(({ shared }) => shared))].sort(compareText).map((object) => {
    const votes = groupBy(all, ({ revisions }) => revisions.get(object)).sort((a, b) => b.length - a.length);
    return { object, usual: votes[0]?.[0].revisions.get(object) };
  });
  return ({ revisions }) =>
    norms.flatMap(({ object, usual }): Difference[] => {
      const own = revisions.get(object);
      if (own === usual) return [];
      return [
        { object, reason: own === undefined ? "Missing" : usual === undefined ? "Extra" : "Different" },
      ];
    });
}

export async function fleetStatus(entries: readonly FleetEntry[], reach: Reach): Promise<ClusterStatus[]> {
  const visits = await eachCluster(wavesOf(entries).flat(), reach, (cluster, signal) =>
    inspect(cluster, reach.clock, signal),
  );
  const compare = compareWith(visits.flatMap((visit) => ("value" in visit ? visit.value : [])));
  return visits.map((visit): ClusterStatus => {
    const { name, wave } = visit.entry;
    if ("error" in visit) return { name, wave, reachable: false, error: visit.error };
    const { status } = visit.value;
    return { name, wave, ...status, differences: [...status.differences, ...compare(visit.value)] };
  });
}
