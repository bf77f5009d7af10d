import { describe, expect, it } from "vitest";
import { costReport, measureSaved } from "../../../shared/commands/cost/cost.js";
import { rowName } from "../../../shared/commands/cost/rows.js";
import { openSaved } from "../../../shared/commands/plan/saved-cluster.js";
import { parseSelector } from "../../../shared/core/object/label-selector-text.js";
import { billing, type Run } from "../../support/billing.js";
import { manifest, object, pod } from "../../support/factories.js";
import { replyOf, serveOpenCost, step } from "../../support/opencost.js";

const NOW = Date.parse("2025-12-11T12:03:00Z");
const BILLED = { attribute: "as-billed" };

async function report(history: Run[] | object, more = {}, objects = [], policies = []) {
  const { url } = await serveOpenCost(Array.isArray(history) ? billing(history) : history);
  const request = { by: ["team"], opencost: url, window: "2025-11", ...more };
  const reading = { signal: new AbortController().signal, at: NOW };
  const measured = await measureSaved(openSaved(objects, { policies }), request, reading);
  const result = costReport(request, [measured], [], NOW);
  return {
    ...result,
    warnings: measured.warnings.filter(({ detail }) => !/^no policy is in force/.test(detail)),
  };
}

const costs = ({ rows }) => Object.fromEntries(rows.map((row) => [rowName(row), row.cost]));
const warning = (reason, words) => ({ reason, detail: expect.stringContaining(words) });
const run = (name, perDay, labels = {}, more = {}): Run => ({
  name: `shop/${name}`,
  perDay,
  labels,
  ...more,
});
const live = (name, labels, uid = name) => {
  const base = pod({ labels, spec: { containers: [{ name: "a", resources: { requests: { cpu: "1" } } }] } });
  return { ...base, metadata: { ...base.metadata, name, uid } };
};
const defaulting = (value) =>
  manifest({ derive: [{ label: "team", from: [{ self: { label: "owner" } }], default: value }] });

describe("as billed", () => {
  const namespaceLabels = { "a.io/tier": "prod" };
  const history = [
    run("db", 1 / 90, { team: "dba" }, { namespaceLabels }),
    run("web", 1 / 90, { team: "web" }, { namespaceLabels }),
    run("odd", 1 / 90, { team: "shared" }, { namespaceLabels }),
    run("old", 2, {}, { controller: "statefulset/db", namespaceLabels }),
    { name: "shop/shop-unmounted-pvcs", perDay: 1, namespaceLabels },
    { name: "lab/x", perDay: 5, labels: { team: "dba" } },
  ];

  it("gives the same figures whatever today's Pods, owners, namespaces and policies are", async () => {
    const request = { ...BILLED, namespaceSelector: parseSelector("a.io/tier=prod") };
    const owner = object("StatefulSet", "db");
    const today = [
      live("web", { team: "storage" }),
      pod({ owner, labels: { team: "storage" } }),
      owner,
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "lab", labels: namespaceLabels } },
    ];
    const { warnings: none, clusters: _, ...before } = await report(history, request);
    const { warnings, ...after } = await report(history.toReversed(), request, today, [defaulting("shared")]);
    expect(after).toMatchObject(before);
    expect(costs(after)).toEqual({
      dba: 0.34,
      shared: 0.33,
      web: 0.33,
      "(unattributed)": 60,
      "(unmounted)": 30,
    });
    expect(after.unattributed).toMatchObject([
      { workload: "StatefulSet/db", reason: "NotRecorded", pods: 0 },
    ]);
    expect([none, warnings]).toEqual([[], [warning("Assumed", `"shared" is a policy's default`)]]);
  });

  it("splits a Pod's month on the day that its label, or its namespace's, changed", async () => {
    const moved = [
      run("db", 10, { team: "dba" }, { until: "2025-11-11", namespaceLabels }),
      run("db", 10, { team: "storage" }, { from: "2025-11-11" }),
    ];
    expect(costs(await report(moved, BILLED))).toEqual({ dba: 100, storage: 200 });
    const namespaceSelector = parseSelector("!a.io/tier");
    expect(costs(await report(moved, { ...BILLED, namespaceSelector }))).toEqual({ storage: 200 });
  });

  it("says so if OpenCost has no labels to choose namespaces by", async () => {
    const request = { ...BILLED, window: "yesterday", namespaceSelector: parseSelector("!a") };
    const { rows, warnings } = await report(replyOf(step({ "shop/a/x": 1 })), request);
    expect(rows).toEqual([]);
    expect(warnings).toContainEqual(warning("OpenCost", "no labels of namespaces"));
  });
});

describe("as of today", () => {
  it.each([
    ["a value that changed", { team: "dba" }, { team: "storage" }, {}, "30.00 from team=dba to storage"],
    ["a value that went", { team: "dba" }, {}, {}, "from team=dba to no value"],
    [
      "a second label",
      { team: "a", env: "dev" },
      { team: "a", env: "prod" },
      { by: ["team", "env"] },
      "env=dev to prod",
    ],
  ])("warns about %s", async (_, then, now, request, words) => {
    const { warnings } = await report([run("db", 1, then)], request, [live("db", now)]);
    expect(warnings).toEqual([warning("Relabelled", words)]);
  });

  it.each([
    ["the same value", { team: "dba" }, {}],
    ["a value that arrived", {}, {}],
    ["a default that was replaced", { team: "shared" }, {}],
    ["a preview", { team: "old" }, { preview: true }],
  ])("does not warn about %s", async (_, then, request) => {
    const today = [live("db", { team: "dba", owner: "dba" })];
    const result = await report([run("db", 1, then)], request, today, [defaulting("shared")]);
    expect([costs(result), result.warnings]).toEqual([{ dba: 30 }, []]);
  });

  it("matches a name with a UID, and tells an earlier Pod of that name from today's", async () => {
    const history = [run("db u2", 1, { team: "dba" }), run("db u1", 2, { team: "dba" }), run("db u0", 4)];
    expect(costs(await report(history, {}, [live("db", { team: "storage" }, "u2")]))).toEqual({
      storage: 150,
      dba: 60,
    });
  });

  it("selects a live Pod by today's labels, and one that is gone by those recorded", async () => {
    const history = [
      run("in", 1, { env: "dev" }),
      run("out", 2, { env: "prod", team: "a" }),
      run("gone-in", 4, { env: "prod", team: "b" }),
      run("gone-out", 8, { team: "b" }),
      { name: "__idle__", perDay: 16 },
    ];
    const today = [live("in", { team: "a", env: "prod" }), live("out", { team: "a" })];
    const selector = parseSelector("env=prod");
    const result = await report(history, { selector }, today);
    expect([costs(result), result.total.pods]).toEqual([{ a: 30, b: 120 }, 1]);
    expect(costs(await report(history, { ...BILLED, selector }))).toEqual({ a: 60, b: 120 });
  });

  it("splits rows by a second label, which takes no cost from the first", async () => {
    const owner = object("StatefulSet", "db");
    const owned = (name, env) => {
      const base = pod({ owner, labels: { team: "a", env } });
      return { ...base, metadata: { ...base.metadata, name } };
    };
    const history = [
      run("db-0", 1),
      run("db-9", 2, {}, { controller: "statefulset/db" }),
      run("x", 4, { env: "dev" }),
    ];
    const result = await report(history, { by: ["team", "env"] }, [
      owner,
      owned("db-0", "dev"),
      owned("db-1", "prod"),
    ]);
    expect(costs(result)).toEqual({ "a / (none)": 60, "a / dev": 30, "a / prod": 0, "(unattributed)": 120 });
    expect(result).toMatchObject({ label: "team", labels: ["team", "env"] });
    expect(result.rows[0]).toMatchObject({ value: "a", values: ["a", null] });
  });
});

describe("a window", () => {
  const during = (from, until?) => run("a", 1, { team: "a" }, { from, until });

  it.each([
    [
      "starts late",
      [during("2025-11-20")],
      "11 of 30 days, and none from 2025-11-01 00:00 to 2025-11-20 00:00",
    ],
    [
      "ends early",
      [during(undefined, "2025-11-30T18:00Z")],
      "29.75 of 30 days, and none from 2025-11-30 18:00",
    ],
    [
      "has a hole",
      [during(undefined, "2025-11-10"), during("2025-11-13")],
      "27 of 30 days, and none from 2025-11-10",
    ],
    ["has only volumes", [during("2025-11-20"), run("shop-unmounted-pvcs", 1)], "11 of 30 days"],
  ])("is partial if the data %s", async (_, history, words) => {
    expect((await report(history, BILLED)).warnings).toEqual([warning("PartialWindow", words)]);
  });

  it.each([
    ["2025-11", during("2025-11-01T00:05Z", "2025-11-30T23:55Z")],
    ...["7d", "30m", "today", "week", "month"].map((window) => [
      window,
      during(undefined, "2025-12-11T11:55Z"),
    ]),
  ])("of %s is whole though a sample is missing", async (window, history) => {
    expect((await report([history], { window })).warnings).toEqual([]);
  });

  it.each([{ window: "2025-12" }, { window: "month", earlier: 1 }])("is still open: %j", async (request) => {
    const { warnings, total } = await report([during(undefined)], request);
    expect([total.cost, warnings]).toEqual([10.5, [warning("PartialWindow", "still open: 10.5 of 31 days")]]);
  });

  it.each([
    ["7d", 168],
    ["36h", 36],
    ["2025-11", 720],
  ])("of %s is %d hours for prices and for OpenCost", async (window, hours) => {
    const priced = await report([], { window, opencost: undefined, prices: { cpu: 1 } }, [live("a", {})]);
    const billed = await report([run("a", 24)], { window });
    expect([priced.total.cost, billed.total.cost]).toEqual([hours, hours]);
    expect(priced.warnings).toEqual(hours === 720 ? [warning("Assumed", "not what 2025-11 cost")] : []);
  });

  it("comes with those before it, nearest first", async () => {
    const { earlier, clusters, warnings } = await report([during("2025-10-22")], { earlier: 2 });
    expect(earlier).toMatchObject([
      {
        window: "2025-10",
        partial: true,
        total: { cost: 10 },
        period: { start: "2025-10-22T00:00:00.000Z" },
      },
      { window: "2025-09", partial: true, rows: [], period: undefined },
    ]);
    expect(clusters[0].earlier).toEqual(earlier);
    expect(warnings).toEqual([
      warning("PartialWindow", "in the window before, OpenCost has data for 10 of 31"),
    ]);
  });
});

it("gives a namespace the share of idle cost that it has in the whole cluster", async () => {
  const history = [
    run("a", 1, { team: "a" }),
    { name: "lab/b", perDay: 3 },
    { name: "lab/lab-unmounted-pvcs", perDay: 1 },
    { name: "__idle__", perDay: 2 },
  ];
  const whole = await report(history, { shareIdle: true });
  expect(costs(whole)).toEqual({ a: 45, "(unattributed)": 135, "(unmounted)": 30 });
  expect(whole).toMatchObject({ total: { cost: 210, sharedIdle: 60 }, coverage: { cost: 20 } });
  expect((await report(history, { shareIdle: true, namespace: "shop" })).rows).toEqual([whole.rows[0]]);
});
