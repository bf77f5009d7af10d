import { expect, test } from "vitest";
import { freshNamespace, useCluster } from "../support/cluster.js";
import { startSystem } from "../support/system.js";

const sandbox = useCluster({ controllers: false });

const labels = { team: "a" };

test("kubectl explain shows the descriptions", async () => {
  const explain = (path: string) => sandbox.kubectl(["explain", path]).catch(String);
  await expect.poll(() => explain("metadatapolicies.spec.onConflict")).toMatch(/Skip leaves it and reports/);
  expect(await explain("clustermetadatapolicies.spec.derive.from.related")).toMatch(
    /nameFromLabel\s+<string> -required-/,
  );
});

// Sent as Helm and Argo CD send them, without kubectl's strict field validation.
test.for([
  ["beside spec", { spec: { labels }, target: { selector: {} } }, /unknown or empty field/],
  [
    "in spec",
    { spec: { labels, traget: {} } },
    /spec: .*unknown or empty field; the fields here are target, labels/,
  ],
  ["in target", { spec: { labels, target: { selctor: {} } } }, /spec.target: .*unknown or empty field/],
  [
    "in a selector",
    { spec: { labels, target: { selector: { app: "db" } } } },
    /spec.target.selector: .*unknown or empty field/,
  ],
  [
    "in an owner",
    { spec: { labels, target: { owner: { kind: "Job", nmae: "x" } } } },
    /spec.target.owner: .*unknown or empty field/,
  ],
  [
    "in a source",
    { spec: { copy: [{ to: "labels", from: { owner: { kinds: "Job" } } }] } },
    /from.owner: .*unknown or empty field/,
  ],
  [
    "for cluster policies only",
    { spec: { labels, target: { namespaceSelector: {} } } },
    /spec.target: .*unknown or empty field/,
  ],
  ["left empty: a selector", { spec: { labels, target: { selector: null } } }, /spec.target: .*empty field/],
  [
    "left empty: matchLabels",
    { spec: { labels, target: { selector: { matchLabels: null } } } },
    /spec.target.selector: .*empty field/,
  ],
  ["holding a bad label value", { spec: { labels: { team: "a@b" } } }, /spec.labels.team/],
  ["holding a boolean for a string", { spec: { annotations: { scrape: true } } }, /spec.annotations.scrape/],
] as const)("the API server refuses a mistaken field %s", async ([, body, message]) => {
  const manifest = { apiVersion: "podmark.dev/v1", kind: "MetadataPolicy", metadata: { name: "p" }, ...body };
  const { status, body: reply } = await sandbox.api(
    "POST",
    "/apis/podmark.dev/v1/namespaces/default/metadatapolicies",
    manifest,
  );
  expect([status, reply.message]).toEqual([422, expect.stringMatching(message)]);
});

test("a selector value left empty by a template makes the policy invalid, rather than select every Pod", async () => {
  const ns = await freshNamespace(sandbox);
  await ns.pod("a");
  await ns.policy("p", { target: { selector: { matchLabels: { app: null } } }, labels });
  const system = await startSystem(sandbox);

  expect(await ns.writes()).toEqual([]);
  expect(system.reported(ns, "PolicyInvalid")[0]).toContain("spec.target.selector.matchLabels.app");
});

test("a selector that client-side apply dropped for being empty makes the policy invalid too", async () => {
  const ns = await freshNamespace(sandbox);
  await ns.pod("a");
  const input =
    "apiVersion: podmark.dev/v1\nkind: MetadataPolicy\nmetadata: {name: p}\nspec:\n  labels: {team: a}\n  target:\n    selector:\n";
  await sandbox.kubectl(["apply", "-n", ns.name, "-f", "-"], { input });
  const system = await startSystem(sandbox);

  expect(await ns.writes()).toEqual([]);
  expect(system.reported(ns, "PolicyInvalid")[0]).toContain(
    "spec.target.selector: was applied with no value",
  );
});

test("there can be only one Installation", async () => {
  const second = {
    apiVersion: "podmark.dev/v1",
    kind: "Installation",
    metadata: { name: "other" },
    spec: { cluster: { name: "x" } },
  };
  expect((await sandbox.api("POST", "/apis/podmark.dev/v1/installations", second)).status).toBe(422);
});
