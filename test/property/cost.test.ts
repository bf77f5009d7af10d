import fc from "fast-check";
import { expect, it } from "vitest";
import { book } from "../../shared/commands/cost/accounts.js";
import { usageOf } from "../../shared/commands/cost/requests.js";
import { parseQuantity } from "../../shared/core/object/quantity.js";
import { SEED } from "../support/arbitraries.js";
import { booked, reportOf, unowned } from "../support/cost.js";
import { pod } from "../support/factories.js";

const check = (...parts) => fc.assert(fc.property(...parts), { seed: SEED, numRuns: 300 });
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const cents = ({ cost = 0 }) => Math.round(cost * 100);

it("every spelling of a quantity gives the same amount", () => {
  check(fc.bigInt(0n, 2n ** 62n), (n) => {
    const spellings = [`${n * 1024n}`, `${n}Ki`, `${n * 1_024_000n}m`, `${n * 10_240n}e-1`, `${n}.000Ki`];
    expect(new Set(spellings.map(parseQuantity))).toEqual(new Set([n * 1024n * 10n ** 9n]));
  });
});

it("a Pod requests the most that its containers ever need at one time", () => {
  const milli = fc.nat(4000);
  check(fc.array(fc.tuple(milli, fc.boolean())), fc.array(milli), (inits, mains) => {
    const sidecarsIn = (some) => sum(some, ([cpu, stays]) => (stays ? cpu : 0));
    const moments = inits.map(([cpu], index) => cpu + sidecarsIn(inits.slice(0, index)));
    const asks = (cpu, stays = false) => ({
      resources: { requests: { cpu: `${cpu}m` } },
      restartPolicy: stays ? "Always" : undefined,
    });
    const spec = {
      initContainers: inits.map((each) => asks(...each)),
      containers: mains.map((cpu) => asks(cpu)),
    };
    expect(usageOf(pod({ spec })).cpuMillicores).toBe(
      Math.max(...moments, sidecarsIn(inits) + sum(mains, Number)),
    );
  });
});

it("totals are the source's to the cent, and every list adds up to its total", () => {
  const account = fc.oneof(
    fc.constantFrom("a", "b", "c", "Idle", "constructor"),
    fc.constantFrom("Idle", "Unmounted", "Unallocated").map((overhead) => ({ overhead })),
    fc.nat(9).map((index) => unowned(`Pod/${index}`)),
  );
  const cost = fc.oneof(fc.integer({ min: -500, max: 2000 }), fc.nat(2e9)).map((amount) => amount / 1e5);
  const entry = fc.tuple(account, fc.record({ cost, pods: fc.nat(3) })).map((parts) => booked(...parts));
  check(fc.array(fc.array(entry, { size: "medium" }), { maxLength: 3 }), (sources) => {
    const tallies = sources.map((entries, index) => {
      const tally = new Map();
      for (const each of entries) book(tally, each.account, each.usage);
      return [`c${index}`, [...tally.values()]];
    });
    const report = reportOf(Object.fromEntries(tallies));
    const exact = (entries) => sum(entries, ({ usage }) => usage.cost);
    for (const [index, { rows, total }] of report.clusters.entries()) {
      expect(Math.abs((total.cost ?? 0) - exact(sources[index]))).toBeLessThan(0.005001);
      expect(sum(rows, cents)).toBe(cents(total));
      for (const row of rows.filter(({ value }) => value)) {
        const own = sources[index].filter((each) => each.account.value === row.value);
        expect(Math.abs(row.cost - exact(own))).toBeLessThan(0.010001);
      }
    }
    expect(sum(report.rows, cents)).toBe(cents(report.total));
    expect(sum(report.clusters, ({ total }) => cents(total))).toBe(cents(report.total));
    expect(sum(report.unattributed, cents)).toBe(
      cents(report.rows.find(({ type }) => type === "Unattributed") ?? {}),
    );
    expect(report.total.pods).toBe(sum(sources.flat(), ({ usage }) => usage.pods));
  });
});

it("shared idle cost is in proportion and adds up, and neither a second label nor order moves a cent", () => {
  const account = fc.oneof(
    fc.record({ value: fc.constantFrom("a", "b", "c"), others: fc.tuple(fc.constantFrom("x", "y", null)) }),
    fc.constantFrom("Idle", "Unmounted").map((overhead) => ({ overhead })),
    fc.nat(3).map((index) => unowned(`Pod/${index}`)),
  );
  // Few different amounts, so that remainders are often equal.
  const cost = fc.oneof(
    fc.integer({ min: -2, max: 9 }).map((n) => n / 256),
    fc.nat(2e9).map((n) => n / 1024),
  );
  function report(entries, shareIdle) {
    const tally = new Map();
    for (const [account, cost] of entries) book(tally, account, booked("", { cost }).usage);
    return reportOf(
      { eu: [...tally.values()] },
      { pricing: { source: "OpenCost", window: "7d", shareIdle } },
    );
  }
  const share = ({ sharedIdle }) => cents({ cost: sharedIdle });
  check(fc.array(fc.tuple(account, cost), { size: "medium" }), (entries) => {
    const firstOnly = entries.map(([{ others, ...account }, cost]) => [account, cost]);
    const [plain, shared, split] = [report(firstOnly, false), report(firstOnly, true), report(entries, true)];
    const bearers = plain.rows.filter(({ type, cost }) => cost > 0 && /Value|Unattributed/.test(type));
    const idle = bearers.length > 0 ? cents(plain.rows.find(({ type }) => type === "Idle") ?? {}) : 0;
    expect([cents(shared.total), sum(shared.rows, cents), sum(split.rows, cents)]).toEqual(
      Array(3).fill(cents(plain.total)),
    );
    expect([sum(shared.rows, share), share(split.total)]).toEqual([idle, idle]);
    expect(shared.coverage).toEqual(plain.coverage);
    const like = ({ rows }, row) =>
      rows.filter(({ type, value }) => type === row.type && value === row.value);
    for (const row of bearers) {
      const [after] = like(shared, row);
      expect(Math.abs(share(after) - (idle * cents(row)) / sum(bearers, cents))).toBeLessThan(1.0001);
      expect(cents(after)).toBe(cents(row) + share(after));
      expect(sum(like(split, row), cents)).toBe(cents(after));
    }
    expect(sum(split.unattributed, cents)).toBe(sum(like(split, { type: "Unattributed" }), cents));
    expect(report(entries.toReversed(), true)).toEqual(split);
  });
});
