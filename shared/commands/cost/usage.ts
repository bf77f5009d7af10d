import type { Basis, Priced, Prices, Usage, Warning } from "./types.js";

const GIB = 2 ** 30;

export const NOTHING: Usage = {
  pods: 0,
  claims: 0,
  cpuMillicores: 0,
  memoryBytes: 0,
  gpus: 0,
  storageBytes: 0,
};

export function add(a: Usage, b: Usage): Usage {
  return {
    pods: a.pods + b.pods,
    claims: a.claims + b.claims,
    cpuMillicores: a.cpuMillicores + b.cpuMillicores,
    memoryBytes: a.memoryBytes + b.memoryBytes,
    gpus: a.gpus + b.gpus,
    storageBytes: a.storageBytes + b.storageBytes,
    ...((a.cost ?? b.cost) !== undefined && { cost: (a.cost ?? 0) + (b.cost ?? 0) }),
    ...((a.sharedIdle ?? b.sharedIdle) !== undefined && {
      sharedIdle: (a.sharedIdle ?? 0) + (b.sharedIdle ?? 0),
    }),
  };
}

export function toCents(amount: number): number {
  // Adding zero turns -0 into 0, which would print as "-0.00".
  return Math.round(amount * 100) / 100 + 0;
}

export function formatMoney(amount: number): string {
  return amount.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

/** Each basis, in the unit that people and prices use. */
export const AMOUNTS: Readonly<Record<Basis, (usage: Usage) => number>> = {
  cost: ({ cost = 0 }) => cost,
  objects: ({ pods, claims }) => pods + claims,
  cpu: ({ cpuMillicores }) => cpuMillicores / 1000,
  memory: ({ memoryBytes }) => memoryBytes / GIB,
  gpu: ({ gpus }) => gpus,
  storage: ({ storageBytes }) => storageBytes / GIB,
};

export const BASES = Object.keys(AMOUNTS) as readonly Basis[];

/** A twelfth of a year, as the clouds' price lists have it. */
export const HOURS_A_MONTH = 730;

export const PRICED: readonly Priced[] = ["cpu", "memory", "gpu", "storage"];

/** What it would cost to keep these requests for `hours`. */
export function priceOf(usage: Usage, prices: Prices, hours: number): number {
  return PRICED.reduce((sum, name) => sum + AMOUNTS[name](usage) * (prices[name] ?? 0) * hours, 0);
}

export function missingPrices(total: Usage, prices: Prices): Warning[] {
  return PRICED.filter((name) => AMOUNTS[name](total) > 0 && prices[name] === undefined).map((name) => ({
    reason: "NoPrice",
    detail: `${name} is requested but has no price, so the costs leave it out; give it one with --price`,
  }));
}

export function times(usage: Usage, count: number): Usage {
  return {
    pods: usage.pods * count,
    claims: usage.claims * count,
    cpuMillicores: usage.cpuMillicores * count,
    memoryBytes: usage.memoryBytes * count,
    gpus: usage.gpus * count,
    storageBytes: usage.storageBytes * count,
  };
}
