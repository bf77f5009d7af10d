// Attribution as billed. It uses only what OpenCost recorded, so nothing in the cluster today can change a figure.
import { own } from "../../core/object/object.js";
import { type Requirement, selects } from "../../core/object/selector.js";
import { type Books, type Entry, workloadOf } from "./accounts.js";
import { openCostName } from "./downstream.js";
import type { Labels } from "./matcher.js";
import type { Warning } from "./types.js";

export interface Scope {
  readonly namespace?: string;
  readonly namespaceSelector?: readonly Requirement[];
  /** Keeps only the objects with these labels. */
  readonly selector?: readonly Requirement[];
}

export function billedBooks([label = "", ...others]: readonly string[], scope: Scope): Books {
  const { namespace: only, selector } = scope;
  const namespaces = scope.namespaceSelector?.map((each) => ({ ...each, key: openCostName(each.key) }));
  return (cost) => {
    const { namespace = "" } = cost;
    if (only !== undefined && namespace !== only) return undefined;
    if (namespaces && !(cost.namespaceLabels && selects(namespaces, cost.namespaceLabels))) return undefined;
    if ("overhead" in cost) return selector ? undefined : { overhead: cost.overhead };
    const { recorded } = cost;
    if (selector && !selects(selector, recorded)) return undefined;
    const value = own(recorded, label);
    if (value !== undefined) return { value, others: others.map((other) => own(recorded, other) ?? null) };
    const detail = `OpenCost recorded no ${label} for its Pods`;
    return { namespace, workload: workloadOf(cost), reason: "NotRecorded", detail };
  };
}

/** Today's policies may not change the figures, but they can tell the reader what a value means. */
export function billedDefaults(entries: readonly Entry[], labels: Labels): Warning[] {
  const [defaults = []] = labels.values();
  return [...defaults]
    .filter((value) => entries.some(({ account }) => "value" in account && account.value === value))
    .map((value) => ({
      reason: "Assumed",
      detail: `"${value}" is a policy's default today; as billed it counts as attributed, like any recorded value`,
    }));
}
