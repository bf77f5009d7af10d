import { buildReport } from "../../shared/commands/cost/report.js";
import { NOTHING } from "../../shared/commands/cost/usage.js";

export const GIB = 2 ** 30;

export const booked = (account, usage) => ({
  account: typeof account === "string" ? { value: account } : account,
  usage: { ...NOTHING, ...usage },
});

export const unowned = (workload, more = {}) => ({
  namespace: "lab",
  workload,
  reason: "NoPolicy",
  detail: "no policy sets cost-center on it",
  ...more,
});

/** A report in OpenCost's money, from each cluster's entries. */
export function reportOf(clusters: Record<string, object[]>, heading = {}, more = {}) {
  return buildReport(
    {
      label: "cost-center",
      time: "2026-03-08T09:30:00.000Z",
      scope: {},
      preview: false,
      pricing: { source: "OpenCost", window: "7d", currency: "EUR" },
      basis: "cost",
      failures: [],
      ...heading,
    },
    Object.entries(clusters).map(([name, entries]) => ({ name, entries, warnings: [], ...more })),
  );
}

/** Two clusters with a row of every type, and a third that could not be read. */
export function fleetReport() {
  const web = { pods: 3, cpuMillicores: 1500, memoryBytes: 6 * GIB };
  const trial = unowned("Deployment/trial", {
    reason: "Default",
    policy: "teams",
    detail: 'table finops/teams has no value for "hackweek"',
  });
  return reportOf(
    {
      eu: [
        booked("00420", { ...web, cost: 1200.504 }),
        booked("cc-7", { claims: 1, storageBytes: 500 * GIB, cost: 40.004 }),
        booked(trial, { pods: 1, cpuMillicores: 2, gpus: 1, cost: 250.004 }),
        booked({ overhead: "Idle" }, { cost: 300 }),
        booked({ overhead: "Unmounted" }, { cost: 9.5 }),
      ],
      us: [
        booked("00420", { ...web, cost: 800 }),
        booked(unowned("Pod/debug"), { pods: 1, cost: 1.25 }),
        booked({ overhead: "Unallocated" }, { cost: 2 }),
        booked({ overhead: "Idle" }, { cost: -0.5 }),
      ],
    },
    { failures: [{ name: "asia", error: "No answer from https://asia.example.invalid" }] },
    { period: { start: "2026-03-01T00:00:00.000Z", end: "2026-03-08T00:00:00.000Z" } },
  );
}

/** A month as billed, by two labels, with idle cost shared out, beside the month before. */
export function closedMonth() {
  const paid = (value, env, cost) => booked({ value, others: [env] }, { cost });
  const job = unowned("Job/import", {
    reason: "NotRecorded",
    detail: "OpenCost recorded no team for its Pods",
  });
  const idle = (cost) => booked({ overhead: "Idle" }, { cost });
  const october = [
    paid("dba", "prod", 2400),
    paid("search", "prod", 90),
    paid("web", "prod", 1200),
    idle(369),
  ];
  const period = (start, end) => ({
    start: `2026-${start}-01T00:00:00.000Z`,
    end: `2026-${end}-01T00:00:00.000Z`,
  });
  return reportOf(
    {
      eu: [
        paid("dba", "prod", 2700),
        paid("web", "prod", 1100),
        paid("dba", null, 300),
        booked(job, { cost: 100 }),
        booked({ overhead: "Unmounted" }, { cost: 9.5 }),
        idle(1000),
      ],
    },
    {
      label: "team",
      labels: ["team", "env"],
      pricing: {
        source: "OpenCost",
        window: "2026-11",
        currency: "EUR",
        attribute: "as-billed",
        shareIdle: true,
      },
    },
    {
      period: period(11, 12),
      earlier: [{ window: "2026-10", period: period(10, 11), partial: false, entries: october }],
    },
  );
}
