// What the server and the page agree on. They ship together, so it may change in any release.

import type { CostReport, Pricing } from "../../shared/commands/cost/types.js";
import type { History } from "../../shared/commands/history/history.js";
import type { Preview, Reach } from "../../shared/commands/plan/types.js";
import type { Scan } from "../../shared/commands/scan/types.js";
import type { ObjectDetail } from "../../shared/commands/ui/object.js";
import type { Address, Matches, Recorded } from "../../shared/commands/ui/objects.js";
import type { ClusterOverview } from "../../shared/commands/ui/overview.js";
import type { DescribedPolicy } from "../../shared/commands/ui/policies.js";
import type { Reading } from "../../shared/commands/ui/readings.js";
import type { KeyCoverage } from "../../shared/commands/ui/trial.js";
import type { Validation } from "../../shared/commands/validate/validate.js";
import type { Block } from "../cli/views/plan.js";

export interface Warned {
  readonly warnings: readonly string[];
}

export interface ByCluster<T> {
  readonly clusters: readonly Reading<T>[];
}

export interface Settings {
  readonly version: string;
  readonly clusters: readonly string[];
  readonly hasArchive: boolean;
  readonly money?: Pricing["source"];
  /** The label that the cost view starts with. */
  readonly by?: string;
}

export interface Workload extends Omit<Block, "group"> {
  /** The first few of its objects. */
  readonly objects: readonly Address[];
}

/** A plan in the words of `podmark plan`. */
export interface PlanReply extends Pick<Preview, "summary" | "warnings"> {
  /** The first of them. */
  readonly workloads: readonly Workload[];
  readonly omitted: number;
  readonly general: Block["lines"];
  readonly reach: readonly (Pick<Reach, "effect" | "detail"> & { readonly objects: number })[];
  readonly coverage: readonly KeyCoverage[];
}

export type PolicyReply = Omit<DescribedPolicy, "manifest"> & { readonly yaml: string };

/** By path under `/api/`. */
export interface Replies {
  readonly settings: Settings;
  readonly overview: ByCluster<ClusterOverview>;
  readonly policies: ByCluster<Warned & { readonly policies: readonly PolicyReply[] }>;
  readonly attention: ByCluster<PlanReply>;
  readonly objects: ByCluster<Matches> & { readonly archive: readonly Reading<readonly Recorded[]>[] };
  readonly object: ByCluster<ObjectDetail | null>;
  readonly history: ByCluster<History>;
  readonly validate: Validation;
  readonly try: ByCluster<PlanReply>;
  readonly scan: ByCluster<Warned> & { readonly scan: Scan };
  readonly suggest: { readonly yaml: string };
  readonly cost: ByCluster<Warned> & { readonly report: CostReport; readonly csv: string };
}
