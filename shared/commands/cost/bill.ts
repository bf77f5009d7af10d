// Books OpenCost's costs for one window, a day at a time.

import { own } from "../../core/object/object.js";
import { someOf } from "../../core/words.js";
import { type Account, type Books, book, type Entry, type Tally } from "./accounts.js";
import type { Allocations, Facts, PodCost } from "./allocations.js";
import { completenessOf } from "./completeness.js";
import type { Labels } from "./matcher.js";
import type { Bill } from "./report.js";
import type { Warning } from "./types.js";
import { formatMoney, NOTHING } from "./usage.js";
import type { Window } from "./window.js";

export interface BillRequest {
  readonly window: Window;
  readonly now: number;
  readonly books: Books;
  /** Today's Pods and claims, to which the costs are added. */
  readonly entries?: readonly Entry[];
  readonly shareIdle?: boolean;
  /** Whether the books choose namespaces by the labels that OpenCost recorded. */
  readonly needsNamespaces?: boolean;
  /** It warns if a cost goes to another value of these than OpenCost recorded. */
  readonly watched: Labels;
}

const NO_NAMESPACES: Warning = {
  reason: "OpenCost",
  detail: "OpenCost recorded no labels of namespaces, so --namespace-selector finds none; use -n",
};

/** A Pod that had no value has not moved: to attribute it is what the policies are for. */
function moveOf({ recorded }: PodCost, account: Account, { watched }: BillRequest): string | undefined {
  const booked = "value" in account ? [account.value, ...(account.others ?? [])] : [null];
  for (const [index, [label, defaults]] of [...watched].slice(0, booked.length).entries()) {
    const then = own(recorded, label);
    if (then !== undefined && then !== booked[index] && !defaults.has(then))
      return `from ${label}=${then} to ${booked[index] ?? "no value"}`;
  }
  return undefined;
}

function relabelled(moves: ReadonlyMap<string, number>): Warning[] {
  const sorted = [...moves].sort(([, a], [, b]) => b - a);
  const total = sorted.reduce((sum, [, cost]) => sum + cost, 0);
  const which = someOf(sorted.map(([move, cost]) => `${formatMoney(cost)} ${move}`));
  const detail = `today's labels move ${formatMoney(total)} away from the values that OpenCost recorded (${which}), while Pods that are gone keep theirs; for figures that do not change, use --attribute as-billed`;
  return total >= 0.005 ? [{ reason: "Relabelled", detail }] : [];
}

export async function bill(days: AsyncIterable<Allocations>, request: BillRequest): Promise<Bill> {
  const { window, now, books, entries = [], shareIdle } = request;
  const tally: Tally = new Map();
  for (const { account, usage } of entries) book(tally, account, usage);
  const facts: Facts[] = [];
  const moves = new Map<string, number>();
  const pods = { all: 0, inScope: 0 };
  let idleOutside = 0;
  let namespacesKnown = false;

  for await (const { costs, ...rest } of days) {
    facts.push(rest);
    for (const each of costs) {
      const { cost } = each;
      const account = books(each);
      if (account !== undefined) book(tally, account, { ...NOTHING, cost });
      if ("overhead" in each) {
        if (each.overhead === "Idle" && account === undefined) idleOutside += cost;
        continue;
      }
      pods.all += cost;
      namespacesKnown ||= each.namespaceLabels !== undefined;
      if (account === undefined) continue;
      pods.inScope += cost;
      const move = moveOf(each, account, request);
      if (move !== undefined) moves.set(move, (moves.get(move) ?? 0) + cost);
    }
  }
  // A part of the cluster bears the share that it has in the report on the whole.
  if (shareIdle && pods.all > 0)
    book(tally, { overhead: "Idle" }, { ...NOTHING, cost: (idleOutside * pods.inScope) / pods.all });
  const { warnings, ...completeness } = completenessOf(window, facts, now);
  const blind = request.needsNamespaces && pods.all > 0 && !namespacesKnown;
  return {
    window: window.text,
    entries: [...tally.values()],
    ...completeness,
    warnings: [...warnings, ...(blind ? [NO_NAMESPACES] : []), ...relabelled(moves)],
  };
}
