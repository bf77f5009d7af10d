// The words and numbers that the table and the page share.

import { type Compared, widestPeriod } from "../../../shared/commands/cost/rows.js";
import type {
  Basis,
  Breakdown,
  CostReport,
  Priced,
  Prices,
  Usage,
} from "../../../shared/commands/cost/types.js";
import { AMOUNTS, formatMoney, HOURS_A_MONTH, PRICED, toCents } from "../../../shared/commands/cost/usage.js";
import { isMonth, isToDate } from "../../../shared/commands/cost/window.js";
import { plural } from "../../../shared/core/words.js";

export const BASIS_NOUNS: Readonly<Record<Basis, string>> = {
  cost: "cost",
  objects: "Pods and claims",
  cpu: "requested CPU",
  memory: "requested memory",
  gpu: "requested GPUs",
  storage: "claimed storage",
};

/** The unit that each resource is usually priced in, and its length in hours. */
const PRICE_UNITS: Readonly<Record<Priced, readonly [string, number]>> = {
  cpu: ["core-hour", 1],
  memory: ["GiB-hour of memory", 1],
  gpu: ["GPU-hour", 1],
  storage: ["GiB-month of storage", HOURS_A_MONTH],
};

const TIME_UNITS: Readonly<Record<string, string>> = { m: "minute", h: "hour", d: "day" };

const MONTHS = new Intl.DateTimeFormat("en-US", { month: "long", year: "numeric", timeZone: "UTC" });

export function formatAmount(basis: Basis, usage: Usage): string {
  const amount = AMOUNTS[basis](usage);
  if (basis === "objects" || basis === "gpu") return amount.toLocaleString("en-US");
  return amount > 0 && amount < 0.005 ? "<0.01" : formatMoney(amount);
}

export interface Columns {
  readonly headers: readonly string[];
  cells(usage: Usage): string[];
}

export function isBilled({ pricing }: CostReport): boolean {
  return pricing?.attribute === "as-billed";
}

/** What the first column holds. */
export function labelWords({ label, labels = [label] }: CostReport): string {
  return labels.join(" / ");
}

type Column = readonly [header: string, cell: (usage: Usage) => string];

/** The figures of a row. There are no columns of GPUs or money where there are none, and as billed only money. */
export function columnsOf(report: CostReport): Columns {
  const { total, pricing } = report;
  const amount = (header: string, basis: Basis): Column => [header, (usage) => formatAmount(basis, usage)];
  const requests: Column[] = [
    ["Pods", ({ pods }) => pods.toLocaleString("en-US")],
    ["Claims", ({ claims }) => claims.toLocaleString("en-US")],
    amount("CPU (cores)", "cpu"),
    amount("Memory (GiB)", "memory"),
    ...(total.gpus > 0 ? [amount("GPUs", "gpu")] : []),
    amount("Storage (GiB)", "storage"),
  ];
  const idle: Column[] = [
    ["Own", ({ cost = 0, sharedIdle = 0 }) => formatMoney(toCents(cost - sharedIdle))],
    ["Idle", ({ sharedIdle = 0 }) => formatMoney(sharedIdle)],
  ];
  const columns = [
    ...(isBilled(report) ? [] : requests),
    ...(pricing?.shareIdle ? idle : []),
    ...(pricing ? [amount(pricing.currency ? `Cost (${pricing.currency})` : "Cost", "cost")] : []),
  ];
  return {
    headers: columns.map(([header]) => header),
    cells: (usage) => columns.map(([, cell]) => cell(usage)),
  };
}

/** The columns of a comparison with the window before, or none. */
export function changeHeaders({ earlier }: CostReport): string[] {
  return earlier ? ["Previous", "Change", "%"] : [];
}

export function changeCells(report: CostReport, { since }: Compared<Usage>): string[] {
  if (report.earlier === undefined || since === undefined) return changeHeaders(report).map(() => "-");
  const { previous, change } = since;
  const sign = change > 0 ? "+" : "";
  const percent = previous > 0 ? `${sign}${((change / previous) * 100).toFixed(1)}%` : "-";
  return [formatMoney(previous), sign + formatMoney(change), percent];
}

export function formatCoverage({ coverage }: Breakdown, basis: Basis): string {
  return coverage[basis] === undefined ? "-" : `${coverage[basis]}%`;
}

export function formatShare(part: Usage, { basis, total }: CostReport): string {
  const whole = AMOUNTS[basis](total);
  return whole > 0 ? `${((AMOUNTS[basis](part) / whole) * 100).toFixed(1)}%` : "-";
}

export function formatTime(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
}

/** What follows the percentage. */
export function coverageWords({ basis, rows, preview }: CostReport): string {
  const hasIdle = rows.some(({ type, sharedIdle }) => type === "Idle" || sharedIdle);
  const idle = basis === "cost" && hasIdle ? ", idle capacity aside," : "";
  const verb = preview ? "would be" : basis === "objects" || basis === "gpu" ? "are" : "is";
  return `of ${BASIS_NOUNS[basis]}${idle} ${verb} attributed`;
}

export function scopeWords({ scope: { namespace, namespaceSelector } }: CostReport): string {
  if (namespace !== undefined) return `namespace ${namespace}`;
  return namespaceSelector === undefined ? "all namespaces" : `namespaces with ${namespaceSelector}`;
}

export function windowWords(window: string): string {
  if (isMonth(window)) return MONTHS.format(Date.parse(window));
  if (isToDate(window)) return `${window === "today" ? "" : "this "}${window} so far`;
  const [, count, unit = ""] = /^(\d+)([mhd])$/.exec(window) ?? [];
  return count
    ? plural(Number(count), TIME_UNITS[unit] ?? unit)
    : window
        .replace("last", "last ")
        .replace(/(.*),(.*)/, (_, start, end) => `${formatTime(start)} to ${formatTime(end)}`);
}

function priceWords(prices: Prices): string {
  const words = PRICED.flatMap((name) => {
    const [price, [unit, hours]] = [prices[name], PRICE_UNITS[name]];
    if (price === undefined) return [];
    return `${(price * hours).toLocaleString("en-US", { maximumSignificantDigits: 6 })} a ${unit}`;
  });
  return words.join(", ");
}

export function moneyWords(report: CostReport): string {
  const { pricing, clusters, earlier: [previous] = [] } = report;
  if (pricing === undefined) return "There are no costs, since no prices were given.";
  const window = windowWords(pricing.window);
  if (pricing.hourlyPrices !== undefined) {
    const what = isMonth(pricing.window)
      ? `today's requests kept for all of ${window}`
      : `${window} of today's requests`;
    return `Costs are an estimate for ${what}, at ${priceWords(pricing.hourlyPrices)}.`;
  }
  const period = widestPeriod(clusters);
  const data = period ? `, with data from ${formatTime(period.start)} to ${formatTime(period.end)}` : "";
  return [
    `Costs are OpenCost's for ${window}${data}.`,
    isBilled(report)
      ? "They are as billed, by the values that it recorded on each day."
      : "Requests are today's.",
    ...(report.total.sharedIdle === undefined
      ? []
      : ["Idle cost is shared among workloads in proportion to their own."]),
    ...(previous
      ? [
          `Previous is ${windowWords(previous.window)}${previous.partial ? ", for which data is missing" : ""}.`,
        ]
      : []),
  ].join(" ");
}
