import pLimit from "p-limit";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { openWholeView } from "../../shared/controller/read/cluster.js";
import { measure } from "../../shared/controller/status/measure.js";
import { review } from "../../shared/controller/status/review.js";
import { systemClock as clock } from "../../shared/core/time/clock.js";
import { connect } from "../../shared/kube/connection.js";
import { loadAccess } from "../../shared/kube/credentials/kubeconfig.js";
import { createDiscovery } from "../../shared/kube/discovery.js";
import { ownedBy, POD_SPEC, pathOf, useCluster, workloadSpec } from "../support/cluster.js";
import { type Hook, proxyForTest, statusReply } from "../support/proxy.js";

const sandbox = useCluster({ controllers: false, audit: false });

/** As keys, `team-1-b/` comes before `team-1/`, although the Namespaces come the other way round. */
const NAMESPACES = Array.from({ length: 100 }, (_, index) => `team-${index >> 1}${index % 2 ? "-b" : ""}`);
const SOURCE_LIST = /\/(replicasets|deployments|namespaces)$/;

async function create(kind: string, namespace: string | undefined, metadata: object, spec?: object) {
  const type = kind.endsWith("Policy") ? { apiVersion: "podmark.dev/v1", kind } : {};
  const { status, body } = await sandbox.api("POST", pathOf(kind, namespace), { ...type, metadata, spec });
  if (status >= 300) throw new Error(body.message);
  return body;
}

// Each Pod already has its Deployment's team, so one that was given another's would count as a conflict.
beforeAll(async () => {
  await pLimit(8).map(NAMESPACES, async (name) => {
    const [labels, spec] = [{ team: name }, workloadSpec({ app: "web" })];
    await create("Namespace", undefined, { name, labels: { billed: "yes" } });
    const deployment = await create("Deployment", name, { name: "web", labels }, spec);
    const owner = await create(
      "ReplicaSet",
      name,
      { name: "web-1", ownerReferences: ownedBy(deployment) },
      spec,
    );
    await create("Pod", name, { name: "web-1-a", labels, ownerReferences: ownedBy(owner) }, POD_SPEC);
  });
}, 120_000);

async function open(specs: Record<string, object>, hook?: Hook) {
  for (const [name, spec] of Object.entries(specs)) {
    await create("ClusterMetadataPolicy", undefined, { name }, spec);
    onTestFinished(
      async () => void (await sandbox.api("DELETE", pathOf("ClusterMetadataPolicy", undefined, name))),
    );
  }
  const proxy = await proxyForTest(sandbox, hook);
  const connection = connect(loadAccess({ kubeconfig: proxy.kubeconfig, env: {} }), { clock });
  onTestFinished(() => connection.close());
  const view = await openWholeView({ connection, discovery: createDiscovery(connection) }, undefined);
  const before = proxy.requests.length;
  return { view, paths: () => proxy.requests.slice(before).map(({ path }) => path) };
}

async function surveyed(target: object, hook?: Hook) {
  const derive = [{ label: "team", from: [{ owner: { label: "team" } }] }];
  const { view, paths } = await open({ team: { target, derive } }, hook);
  const { tallies, error } = await measure(view, undefined, false, clock);
  expect(error).toBeUndefined();
  return { counts: tallies.get("team")?.counts, paths: paths() };
}

const BILLED = { namespaceSelector: { matchLabels: { billed: "yes" } } };
const allInSync = (inSync: number) => ({ inSync, conflicts: 0, waiting: 0, refused: 0, outranked: 0 });

test("a survey of 100 namespaces reads each kind of source once by name, and then in one list", async () => {
  const { counts, paths } = await surveyed(BILLED);
  expect(counts).toEqual(allInSync(100));
  expect(paths).toHaveLength(7);
});

test("sources that podmark writes to take one list of companions", async () => {
  const { counts, paths } = await surveyed({ ...BILLED, kinds: ["Pod", "Deployment"] });
  expect(counts).toEqual(allInSync(200));
  // One for the Deployments as sources, and one for them as targets.
  expect(paths.filter((path) => path.includes("ledgers"))).toHaveLength(2);
});

test("owners that only one namespace needs are not listed", async () => {
  const { counts, paths } = await surveyed({ namespaces: ["team-7"] });
  expect(counts).toEqual(allInSync(1));
  expect(paths.filter((path) => path.startsWith("/apis/apps"))).toEqual([
    pathOf("ReplicaSet", "team-7", "web-1"),
    pathOf("Deployment", "team-7", "web"),
  ]);
});

test.each([
  ["forbidden", statusReply(403, "Forbidden"), 1],
  ["too large", { status: 200, body: " ".repeat(9 * 2 ** 20) }, 2],
])("sources are read by name when their list is %s", async (_, reply, tries) => {
  const { counts, paths } = await surveyed(BILLED, ({ path }) =>
    SOURCE_LIST.test(path) ? reply : undefined,
  );
  expect(counts).toEqual(allInSync(100));
  expect(paths).toHaveLength(1 + 3 * (tries + 100));
});

test.each([
  ["approved", [100], 1],
  ["held", [99], 1],
  ["both approved", [100, 100], 1],
  ["one approved and one held", [100, 99], 2],
])("new versions that are %s (limits %j) take %i lists of Pods", async (_, limits, lists) => {
  const limited = limits.map((maxChanges, index) => [
    `limited-${index}`,
    { maxChanges, priority: 1, labels: { [`tier-${index}`]: "a" } },
  ]);
  // Its counts depend on the verdicts, since a held policy outranks nothing.
  const weaker = { labels: { "tier-0": "b" } };
  const { view: stored, paths } = await open({ weaker, ...Object.fromEntries(limited) });
  const { view, verdicts } = await review(stored, stored.manifests, undefined);
  const { tallies } = await measure(view, undefined, false, clock);
  expect(paths().filter((path) => path === "/api/v1/pods")).toHaveLength(lists);
  expect([...verdicts.values()].map(({ excess }) => excess === undefined)).toEqual(
    limits.map((limit) => limit === 100),
  );
  expect(tallies.get("weaker")?.counts.outranked).toBe(limits[0] === 100 ? 100 : 0);
  expect(tallies).toEqual((await measure({ ...view, measured: undefined }, undefined, false, clock)).tallies);
});
