// What `status` and `fleet status` say, for clusters that answer one by one.

import type { Clock } from "../../core/time/clock.js";
import { compareWith, type Delivery, deliveryOf } from "../fleet/status.js";
import { type Asked, scopeOf } from "../plan/scope.js";
import { readVisible } from "../plan/visible.js";
import { leftOut, needsAttention, type StatusReport, summaryOf, watcherOf } from "../status/summary.js";
import { mapReadings, type Reading, valuesOf } from "./readings.js";
import type { SiteCluster } from "./sites.js";

export interface ClusterOverview extends StatusReport, Pick<Delivery, "rollout" | "differences"> {
  /** Whether `status` would exit with 1. */
  readonly needsAttention: boolean;
  readonly warnings: readonly string[];
}

interface Uncompared {
  readonly status: StatusReport;
  readonly warnings: readonly string[];
  /** Given in a fleet, if the user sees all of the cluster's policies. */
  readonly delivery?: Delivery;
}

export async function readOverview(cluster: SiteCluster, asked: Asked, clock: Clock): Promise<Uncompared> {
  const { connection, entry } = cluster;
  const { signal } = asked;
  const { namespace, warnings } = await scopeOf(cluster, asked, "policies");
  const [visible, watcher] = await Promise.all([
    readVisible(connection, [namespace], { allowHidden: true, mustBeInstalled: true, signal }),
    watcherOf(connection, clock, signal),
  ]);
  const { installation, manifests, hidden } = visible;
  const isComparable = entry && installation && hidden === undefined && namespace === asked.namespace;
  return {
    status: summaryOf(visible, watcher, namespace),
    warnings: [...warnings, ...leftOut(visible)],
    delivery: isComparable ? await deliveryOf({ connection, entry }, { installation, manifests }) : undefined,
  };
}

/** Each cluster is compared with those that have answered. */
export function overviewOf(readings: readonly Reading<Uncompared>[]): Reading<ClusterOverview>[] {
  const compare = compareWith(valuesOf(readings).flatMap(({ delivery }) => delivery ?? []));
  return mapReadings(readings, ({ status, warnings, delivery }) => ({
    ...status,
    warnings,
    needsAttention: needsAttention(status),
    rollout: delivery?.rollout,
    differences: delivery ? [...delivery.differences, ...compare(delivery)] : [],
  }));
}
