// `CostReport` is what `cost -o json` prints, so fields are only ever added.
import type { Reason } from "../../core/plan/types.js";

export interface Usage {
  readonly pods: number;
  readonly claims: number;
  readonly cpuMillicores: number;
  readonly memoryBytes: number;
  readonly gpus: number;
  readonly storageBytes: number;
  /** Absent when the report has no source of money. */
  readonly cost?: number;
  /** The part of `cost` that is a share of idle capacity. */
  readonly sharedIdle?: number;
}

export type Priced = "cpu" | "memory" | "gpu" | "storage";

/** For an hour of a core, a GiB of memory, a GPU and a GiB of storage. */
export type Prices = Readonly<Partial<Record<Priced, number>>>;

/** What coverage is measured in. `objects` counts Pods and claims. */
export type Basis = "cost" | "objects" | Priced;

/** Whose a past cost is: that of the Pod's value today, or of the value that OpenCost recorded at the time. */
export type Attribution = "as-today" | "as-billed";

export interface Pricing {
  readonly source: "OpenCost" | "Prices";
  readonly window: string;
  /** The times that the window stood for. Given with OpenCost. */
  readonly period?: Period;
  /** Given with OpenCost. As billed, nothing has Pods, claims or requests, since those are today's. */
  readonly attribute?: Attribution;
  readonly shareIdle?: boolean;
  /** Set only by the user, since OpenCost does not name its currency. */
  readonly currency?: string;
  readonly hourlyPrices?: Prices;
}

/** Costs that OpenCost ties to no Pod. */
export type Overhead = "Unallocated" | "Unmounted" | "Idle";

export interface Row extends Usage {
  readonly type: "Value" | "Unattributed" | Overhead;
  /** Given for the type `Value`. It is the first label's. */
  readonly value?: string;
  /** With several labels, the value of each, or null for none. */
  readonly values?: readonly (string | null)[];
}

/** Why something has no value that counts. */
export interface Why {
  readonly reason:
    | Reason
    | "NoPolicy"
    | "NoValue"
    | "Default"
    | "EmptyValue"
    | "NotWritten"
    | "Gone"
    | "NotRecorded";
  readonly policy?: string;
  readonly detail: string;
}

export interface Unattributed extends Why, Usage {
  readonly cluster: string;
  readonly namespace: string;
  /** `Kind/name` of the top of the owner chain, or of an object that has no owner. */
  readonly workload: string;
}

export interface Warning {
  readonly reason:
    | "KeysCollide"
    | "PastAwsLimit"
    | "PolicyInvalid"
    | "Frozen"
    | "Assumed"
    | "NoPrice"
    | "OpenCost"
    | "PartialWindow"
    | "Relabelled";
  readonly detail: string;
}

export interface Period {
  readonly start: string;
  readonly end: string;
}

export interface Breakdown {
  /** The percentage attributed, rounded down. A basis of which there is nothing is left out. */
  readonly coverage: Readonly<Partial<Record<Basis, number>>>;
  /** Values, largest first, then the rest. They add up to `total`. */
  readonly rows: readonly Row[];
  readonly total: Usage;
}

/** A window before the chosen one. It has costs only, and no Pods, claims or requests. */
export interface Earlier extends Breakdown {
  /** Written as `--window` takes it. */
  readonly window: string;
  /** The time that OpenCost had data for. Absent if it had none. */
  readonly period?: Period;
  /** Whether data is missing for some of the window. */
  readonly partial?: boolean;
}

export interface ClusterCost extends Breakdown {
  readonly name: string;
  /** The time that OpenCost had data for. */
  readonly period?: Period;
  /** Whether OpenCost lacks data for some of the window. */
  readonly partial?: boolean;
  readonly warnings: readonly Warning[];
  /** Nearest first. */
  readonly earlier?: readonly Earlier[];
}

export interface Failure {
  readonly name: string;
  readonly error: string;
}

export interface CostReport extends Breakdown {
  /** The one that names who pays. */
  readonly label: string;
  /** Given if there are several. The first is `label`. */
  readonly labels?: readonly string[];
  readonly time: string;
  readonly scope: {
    readonly namespace?: string;
    readonly namespaceSelector?: string;
    readonly selector?: string;
  };
  /** Whether the labels are those that draft policies would give. */
  readonly preview: boolean;
  readonly pricing?: Pricing;
  /** The one that orders the lists, and that `--min-coverage` tests. */
  readonly basis: Basis;
  readonly clusters: readonly ClusterCost[];
  /** Clusters that could not be read, and are in no figure. */
  readonly failures: readonly Failure[];
  /** Largest first. */
  readonly unattributed: readonly Unattributed[];
  /** Nearest first. */
  readonly earlier?: readonly Earlier[];
}
