// Attribution as of today. Each of OpenCost's costs goes to the first that applies:
//
//   the Pod still exists                         the Pod's account today
//   OpenCost saw a value, and it is no default   that value
//   a Pod has its name, or its controller's      that account
//   Pods share one account
//   otherwise                                    unattributed, as Gone
import { own } from "../../core/object/object.js";
import { type Requirement, selects } from "../../core/object/selector.js";
import { type Account, accountId, type Books, workloadOf } from "./accounts.js";
import type { PodCost } from "./allocations.js";

/** The labels to group by, in order, each with the defaults that policies give it. */
export type Labels = ReadonlyMap<string, ReadonlySet<string>>;

export interface LivePod {
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  /** `Kind/name` of each owner in the chain. */
  readonly owners: readonly string[];
  readonly account: Account;
  /** Whether the selector leaves it out. */
  readonly excluded?: boolean;
}

export interface Matcher {
  see(pod: LivePod): void;
  /** Call it once every Pod has been seen. */
  readonly accountOf: Books;
}

/** What two Pods of one owner have in common. They may differ in a label after the first. */
function common(known: Account | "Several", next: Account): Account | "Several" {
  if (known === "Several") return known;
  if (!("value" in known && "value" in next)) return accountId(known) === accountId(next) ? known : "Several";
  if (known.value !== next.value) return "Several";
  return { ...known, others: known.others?.map((other, at) => (other === next.others?.[at] ? other : null)) };
}

export function createMatcher(labels: Labels, selector?: readonly Requirement[]): Matcher {
  const pods = new Map<string, Pick<LivePod, "uid" | "account" | "excluded">>();
  const owners = new Map<string, Account | "Several">();
  const keyOf = (namespace: string, object: string): string => `${namespace}/${object}`.toLowerCase();
  const [label] = labels.keys();

  function ownerAccount(namespace: string, object: string): Account | undefined {
    const account = owners.get(keyOf(namespace, object));
    return account === "Several" ? undefined : account;
  }

  function goneAccount(cost: PodCost, namesake: Account | undefined): Account {
    const { namespace, recorded } = cost;
    const [value, ...others] = [...labels].map(([key, defaults]) => {
      const seen = own(recorded, key);
      return seen === undefined || defaults.has(seen) ? null : seen;
    });
    if (value) return { value, others };
    const workload = workloadOf(cost);
    const account =
      namesake ??
      ownerAccount(namespace, workload) ??
      // OpenCost may already have cut the time off.
      ownerAccount(namespace, workload.replace(/^Job\//, "CronJob/"));
    const detail = `its costs in OpenCost match no Pod that is here today, and carry no ${label} that counts`;
    if (account === undefined) return { namespace, workload, reason: "Gone", detail };
    if (!("value" in account)) return account;
    return { ...account, others: others.map((other, at) => other ?? account.others?.[at] ?? null) };
  }

  return {
    see({ namespace, name, owners: chain, ...pod }) {
      pods.set(keyOf(namespace, name), pod);
      for (const key of chain.map((owner) => keyOf(namespace, owner)))
        owners.set(key, common(owners.get(key) ?? pod.account, pod.account));
    },
    accountOf(cost) {
      if ("overhead" in cost) return selector ? undefined : { overhead: cost.overhead };
      const pod = pods.get(keyOf(cost.namespace, cost.pod ?? ""));
      // A StatefulSet's Pod has the name of those before it, and only a UID tells them apart.
      if (pod && (!pod.uid || !cost.uid || pod.uid === cost.uid))
        return pod.excluded ? undefined : pod.account;
      return selector && !selects(selector, cost.recorded) ? undefined : goneAccount(cost, pod?.account);
    },
  };
}
