// From each cluster's tally to the report.

import { groupBy } from "../../core/group.js";
import { compareText } from "../../core/object/object.js";
import { accountId, type Entry } from "./accounts.js";
import { divide } from "./cents.js";
import { ROW_ORDER, rowName, widestPeriod } from "./rows.js";
import type {
  Basis,
  Breakdown,
  ClusterCost,
  CostReport,
  Earlier,
  Period,
  Row,
  Unattributed,
  Usage,
} from "./types.js";
import { AMOUNTS, add, BASES, NOTHING, toCents } from "./usage.js";

/** One cluster's exact costs in one window. */
export interface Bill extends Omit<Earlier, keyof Breakdown>, Pick<ClusterCost, "warnings"> {
  readonly entries: readonly Entry[];
}

export interface Measured extends Pick<ClusterCost, "name" | "period" | "partial" | "warnings"> {
  readonly entries: readonly Entry[];
  /** The times that the window stood for. */
  readonly asked?: Period;
  readonly earlier?: readonly Bill[];
}

export type Heading = Omit<CostReport, keyof Breakdown | "clusters" | "unattributed" | "earlier">;

function sum(usages: readonly Usage[]): Usage {
  return usages.reduce(add, NOTHING);
}

/** Adds up costs that are whole cents already. The rounding only removes floating-point error. */
function sumOfCents(usages: readonly Usage[]): Usage {
  const { cost, sharedIdle, ...total } = sum(usages);
  return {
    ...total,
    ...(cost !== undefined && { cost: toCents(cost) }),
    ...(sharedIdle !== undefined && { sharedIdle: toCents(sharedIdle) }),
  };
}

function largestFirst(basis: Basis): (a: Usage, b: Usage) => number {
  return (a, b) => [basis, ...BASES].reduce((order, by) => order || AMOUNTS[by](b) - AMOUNTS[by](a), 0);
}

function merge(rows: readonly Row[]): Row[] {
  return groupBy(rows, rowName).map((same) => {
    const [{ type, value, values }] = same;
    return { type, value, ...(values && { values }), ...sumOfCents(same) };
  });
}

/** Rounded down to a hundredth, so that 100 means all. Idle capacity is left out, shared or not: no label can claim it. */
function coverageOf(rows: readonly Row[]): Breakdown["coverage"] {
  const own = rows.map((row) => ({ ...row, cost: (row.cost ?? 0) - (row.sharedIdle ?? 0) }));
  const attributed = sumOfCents(own.filter(({ type }) => type === "Value"));
  const all = sumOfCents(own.filter(({ type }) => type !== "Idle"));
  return Object.fromEntries(
    BASES.filter((basis) => AMOUNTS[basis](all) > 0).map((basis) => {
      const hundredths = (AMOUNTS[basis](attributed) / AMOUNTS[basis](all)) * 10_000;
      // The epsilon is needed because 57 / 100 * 10,000 is just under 5,700 in floating point.
      return [basis, Math.floor(hundredths + 1e-9) / 100];
    }),
  );
}

/** The rows of one value of the first label stay together. */
function breakdown(rows: readonly Row[], basis: Basis): Breakdown {
  const bySize = largestFirst(basis);
  const inOrder = (a: Row, b: Row): number =>
    ROW_ORDER.indexOf(a.type) - ROW_ORDER.indexOf(b.type) ||
    bySize(a, b) ||
    compareText(rowName(a), rowName(b));
  const sorted = groupBy(rows, ({ type, value }) => [type, value])
    .map((parts) => ({ type: parts[0].type, value: parts[0].value, ...sumOfCents(parts), parts }))
    .sort(inOrder)
    .flatMap(({ parts }) => parts.sort(inOrder));
  return { coverage: coverageOf(rows), rows: sorted, total: sumOfCents(rows) };
}

function rowOf({ account }: Entry): Pick<Row, "type" | "value"> {
  if ("value" in account) return { type: "Value", value: account.value };
  return { type: "overhead" in account ? account.overhead : "Unattributed" };
}

/** Rounds the rows to their total. With `shareIdle`, the workloads' rows then take the idle row's cents. */
function roundRows<T extends Row>(exact: readonly T[], shareIdle: boolean | undefined): T[] {
  const rounded = divide(sum(exact), exact);
  const weightOf = ({ type, cost = 0 }: Row): number =>
    type === "Value" || type === "Unattributed" ? cost : 0;
  if (!shareIdle || !rounded.some((row) => weightOf(row) > 0)) return rounded;
  const rest = rounded.filter(({ type }) => type !== "Idle");
  const sharedIdle = rounded.find(({ type }) => type === "Idle")?.cost ?? 0;
  return divide({ cost: sum(rounded).cost, sharedIdle }, rest, weightOf);
}

/**
 * Rounds from the top down: the total to its source's, the first label's values to the total, and then each
 * value's rows, or the unattributed workloads, to that. So a second label never changes what a value pays.
 */
function roundCluster(
  entries: readonly Entry[],
  { basis, pricing }: Heading,
): [Breakdown, Omit<Unattributed, "cluster">[]] {
  const kept = entries
    // A finished Pod that cost nothing is not worth a line.
    .filter(({ usage }) => BASES.some((each) => AMOUNTS[each](usage) !== 0))
    // A spare cent goes by name, and not by the order in which things were listed.
    .sort((a, b) => compareText(accountId(a.account), accountId(b.account)));
  const exact = groupBy(kept, rowOf).map((parts) => ({
    ...rowOf(parts[0]),
    ...sum(parts.map(({ usage }) => usage)),
    parts: parts.map(({ account, usage }) => ({ account, ...usage })),
  }));
  const rows: Row[] = [];
  const unattributed: Omit<Unattributed, "cluster">[] = [];
  for (const { parts, ...row } of pricing ? roundRows(exact, pricing.shareIdle) : exact) {
    const { type, value } = row;
    if (type !== "Value") rows.push(row);
    for (const { account, ...usage } of pricing ? divide(row, parts) : parts) {
      if ("workload" in account) unattributed.push({ ...account, ...usage });
      if (!("value" in account)) continue;
      const values = account.others?.length ? [account.value, ...account.others] : undefined;
      rows.push({ type, value, ...(values && { values }), ...usage });
    }
  }
  return [breakdown(rows, basis), unattributed];
}

function addUp(clusters: readonly Breakdown[], basis: Basis): Breakdown {
  return breakdown(merge(clusters.flatMap(({ rows }) => rows)), basis);
}

function earlierOf(clusters: readonly ClusterCost[]): Earlier[] | undefined {
  return clusters[0]?.earlier?.map(({ window }, index) => {
    const same = clusters.flatMap(({ earlier }) => earlier?.[index] ?? []);
    const partial = same.some((each) => each.partial);
    return { window, period: widestPeriod(same), partial, ...addUp(same, "cost") };
  });
}

export function buildReport(heading: Heading, measured: readonly Measured[]): CostReport {
  const rounded = measured.map(({ name, entries, period, partial, warnings, earlier: bills }) => {
    const [own, workloads] = roundCluster(entries, heading);
    const earlier = bills?.map(({ window, period, partial, entries }): Earlier => {
      return { window, period, partial, ...roundCluster(entries, { ...heading, basis: "cost" })[0] };
    });
    return {
      cluster: { name, ...own, period, partial, warnings, earlier },
      workloads: workloads.map((workload) => ({ cluster: name, ...workload })),
    };
  });
  const clusters = rounded.map(({ cluster }) => cluster);
  const bySize = largestFirst(heading.basis);
  const address = ({ cluster, namespace, workload }: Unattributed): string =>
    `${cluster} ${namespace} ${workload}`;
  const unattributed = rounded
    .flatMap(({ workloads }) => workloads)
    .sort((a, b) => bySize(a, b) || compareText(address(a), address(b)));
  return {
    ...heading,
    ...addUp(clusters, heading.basis),
    clusters,
    unattributed,
    earlier: earlierOf(clusters),
  };
}
