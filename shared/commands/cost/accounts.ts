// One cluster's sums, with an entry for each value and each unattributed workload, and no Pod.
import type { OverheadCost, PodCost } from "./allocations.js";
import type { Overhead, Usage, Why } from "./types.js";
import { add, NOTHING } from "./usage.js";

interface Unowned extends Why {
  readonly namespace: string;
  readonly workload: string;
}

interface Payer {
  readonly value: string;
  /** The values of the labels after the first. */
  readonly others?: readonly (string | null)[];
}

/** Where a cost is booked. */
export type Account = Payer | { readonly overhead: Overhead } | Unowned;

/** Finds the account for one of OpenCost's costs, or none if it is out of scope. */
export type Books = (cost: PodCost | OverheadCost) => Account | undefined;

export interface Entry {
  readonly account: Account;
  readonly usage: Usage;
}

export type Tally = Map<string, Entry>;

/** A workload has one account for each reason, which keeps the first object's message. */
export function accountId(account: Account): string {
  if ("value" in account) return `=${[account.value, ...(account.others ?? [])].join(" ")}`;
  if ("overhead" in account) return account.overhead;
  return `${account.namespace}/${account.workload}/${account.reason}`;
}

export function book(tally: Tally, account: Account, usage: Usage): void {
  const id = accountId(account);
  const entry = tally.get(id) ?? { account, usage: NOTHING };
  tally.set(id, { account: entry.account, usage: add(entry.usage, usage) });
}

const KINDS: readonly string[] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"];

/** A CronJob names each Job after itself and the time. */
const SCHEDULED = /-(\d{8}|\d{10})$/;

export function workloadOf({ namespace, pod, controller }: PodCost): string {
  if (controller === undefined) return pod === undefined ? `Namespace/${namespace}` : `Pod/${pod}`;
  const { kind, name } = controller;
  if (kind === "job" && SCHEDULED.test(name)) return `CronJob/${name.replace(SCHEDULED, "")}`;
  return `${KINDS.find((known) => known.toLowerCase() === kind) ?? kind}/${name}`;
}
