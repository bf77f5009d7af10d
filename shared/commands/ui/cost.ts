// What `cost` says, for clusters that answer one by one.

import { type CostRequest, costReport, measureCluster } from "../cost/cost.js";
import type { Measured } from "../cost/report.js";
import type { CostReport } from "../cost/types.js";
import { type Scope, scopeOf } from "../plan/scope.js";
import { type Reading, valuesOf } from "./readings.js";
import type { SiteCluster } from "./sites.js";

interface Costs extends Scope {
  readonly measured: Measured;
}

export async function readCost(
  cluster: SiteCluster,
  request: CostRequest,
  signal: AbortSignal,
): Promise<Costs> {
  const { name } = cluster;
  const { namespace, warnings } = await scopeOf(cluster, { ...request, signal }, "Pods and policies");
  const measured = await measureCluster(cluster, { ...request, namespace }, { clusterName: name, signal });
  return {
    namespace,
    measured: { ...measured, name },
    warnings: [...warnings, ...measured.warnings.map(({ detail }) => detail)],
  };
}

export function sumOfCosts(
  readings: readonly Reading<Costs>[],
  request: CostRequest,
  now: number,
): CostReport {
  const values = valuesOf(readings);
  const namespaces = [...new Set(values.map(({ namespace }) => namespace))];
  return costReport(
    { ...request, namespace: namespaces.length === 1 ? namespaces[0] : request.namespace },
    values.map(({ measured }) => measured),
    readings.flatMap((each) => ("error" in each ? { name: each.cluster, error: each.error } : [])),
    now,
  );
}
