// Two real control planes with something for every view to show, and a stand-in for OpenCost.
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createCostExample } from "../../infra/demo/cost.js";
import { examplePath, waitForResources } from "../../infra/demo/examples.js";
import { askPodmark, CLI } from "../../infra/demo/podmark.js";
import { type Sandbox, startSandbox } from "../../infra/sandbox/sandbox.js";
import { waitFor } from "../../infra/sandbox/wait.js";
import { billing } from "../support/billing.js";
import { fleetOf, kubeconfigOf, saveYaml } from "../support/fleet.js";

export const MARKUP = `<img src=x onerror="document.title='owned'"></td><script>alert(1)</script>`;

const spec = (cpu = "1") => ({
  containers: [{ name: "main", image: "example.invalid/app", resources: { requests: { cpu } } }],
});
const object = (kind: string, namespace: string | undefined, name: string, metadata = {}, rest = {}) => ({
  apiVersion: { Deployment: "apps/v1" }[kind] ?? (kind.endsWith("Policy") ? "podmark.dev/v1" : "v1"),
  kind,
  metadata: { name, namespace, ...metadata },
  ...rest,
});
const pod = (namespace: string, name: string, labels = {}, cpu?: string) =>
  object("Pod", namespace, name, { labels }, { spec: spec(cpu) });
const policy = (namespace: string | undefined, name: string, spec: object) =>
  object(namespace ? "MetadataPolicy" : "ClusterMetadataPolicy", namespace, name, {}, { spec });
const tiers = (tier: string) =>
  policy(undefined, "tier", { target: { namespaces: ["shop"] }, labels: { tier } });

const EU = [
  object("Namespace", undefined, "lab"),
  object(
    "Deployment",
    "lab",
    "notes",
    { annotations: { note: MARKUP } },
    {
      spec: {
        selector: { matchLabels: { app: "notes" } },
        template: { metadata: { labels: { app: "notes" } }, spec: spec() },
      },
    },
  ),
  pod("shop", "migration", { Team: "Search", tier: "bronze" }),
  pod("shop", "one-off", { app: "one-off" }),
  object("Service", "shop", "canary", {}, { spec: { selector: { track: "canary" }, ports: [{ port: 80 }] } }),
];

const EU_POLICIES = [
  tiers("gold"),
  policy("lab", "notes", {
    derive: ["label", "annotation"].map((map) => ({
      [map]: "note",
      from: [{ owner: { annotation: "note" } }],
    })),
  }),
  policy("shop", "scrape", { maxChanges: 2, annotations: { "prometheus.io/scrape": "true" } }),
];

const US = [
  object("Namespace", undefined, "shop", { labels: { example: "cost", "cost-center": "00420" } }),
  object("ServiceAccount", "shop", "default"),
  pod("shop", "checkout-0", { app: "checkout" }, "6"),
  pod("shop", "search-0", { app: "search", "cost-center": "00515" }, "2"),
];

const run = (name: string, perDay: number, value?: string, rest = {}) => ({
  name,
  perDay,
  labels: value ? { "cost-center": value } : {},
  ...rest,
});

/** `migration` has no cost center today, and had one when it was billed. */
const BILLS = {
  eu: [
    run("shop/checkout-gone", 40, "00420"),
    run("shop/orders-default-sts-0", 55, "01300"),
    run("shop/search-gone", 22, "00515", { from: new Date(Date.now() - 16 * 86_400_000).toISOString() }),
    run("edge/gateway-gone", 9, "09000"),
    run("shop/migration", 10, "02750"),
    run("__idle__", 20),
  ],
  us: [run("shop/checkout-0", 30, "00420"), run("shop/search-0", 12, "00515"), run("__idle__", 8)],
};

const apply = (sandbox: Sandbox, items: object[]) =>
  sandbox.kubectl(["apply", "-f", "-"], { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });

async function fill(sandbox: Sandbox, name: "eu" | "us", archive: string) {
  await askPodmark(sandbox, ["install", "--cluster", name, "--cluster-label", "env=prod"]);
  if (name === "eu") await sandbox.kubectl(["create", "-f", examplePath("cassandra/crds.yaml")]);
  await waitForResources(sandbox, [
    "metadatapolicies.podmark.dev",
    ...(name === "eu" ? ["cassandradatacenters.cassandra.datastax.com"] : []),
  ]);
  if (name === "eu") await createCostExample(sandbox);
  await apply(sandbox, name === "eu" ? EU : US);
  await apply(sandbox, name === "eu" ? EU_POLICIES : [tiers("silver")]);
  await sandbox.kubectl([
    "apply",
    "-f",
    examplePath(`cost/policies/${name === "eu" ? "" : "2-namespace.yaml"}`),
  ]);
  const args = [CLI, "run", "--kubeconfig", sandbox.kubeconfig, "--archive", archive];
  const program = sandbox.spawn("podmark", process.execPath, args);
  const settled = async () => {
    const { items } = JSON.parse(await sandbox.kubectl(["get", "cmdp,mdp", "-A", "-o", "json"]));
    return items.every(({ status }) => status?.conditions && status.conditions[0].reason !== "Progressing");
  };
  await waitFor(`the policies of ${name} to settle`, settled, { program });
}

/** `viewer` may do anything, so that a write would succeed. `tenant` may read the namespace shop. */
async function addUsers(eu: Sandbox) {
  for (const line of [
    "create clusterrolebinding viewer --clusterrole=cluster-admin --user=viewer",
    "-n shop create rolebinding view --clusterrole=view --user=tenant",
    "-n shop create role policies --verb=get,list --resource=metadatapolicies.podmark.dev",
    "-n shop create rolebinding policies --role=policies --user=tenant",
  ])
    await eu.kubectl(line.split(" "));
}

export async function buildWorld() {
  const [eu, us] = await Promise.all([startSandbox(), startSandbox({ controllers: false })]);
  const archive = join(eu.dir, "archive");
  await Promise.all([fill(eu, "eu", archive).then(() => addUsers(eu)), fill(us, "us", archive)]);
  await us.kubectl([
    "create",
    "clusterrolebinding",
    "viewer",
    "--clusterrole=cluster-admin",
    "--user=viewer",
  ]);

  const opencost = createServer((request, response) =>
    billing(BILLS[request.url.split("/")[1]])(request, response),
  );
  await once(opencost.listen(0, "127.0.0.1"), "listening");

  // It outlives its sandbox, which a test stops.
  const usCa = join(eu.dir, "us.crt");
  copyFileSync(us.caFile, usCa);

  function kubeconfigFor(user: string) {
    const config = kubeconfigOf([
      { ...eu, name: "eu" },
      { ...us, name: "us", caFile: usCa },
    ]);
    for (const each of config.users) Object.assign(each.user, { as: user });
    for (const each of config.contexts) Object.assign(each.context, { namespace: "shop" });
    return saveYaml(eu.dir, `${user}.yaml`, { ...config, "current-context": "eu" });
  }
  const entries = ["eu", "us"].map((name) => ({ name, context: name, labels: { env: "prod" } }));
  return {
    eu,
    us,
    archive,
    viewer: kubeconfigFor("viewer"),
    tenant: kubeconfigFor("tenant"),
    fleet: saveYaml(eu.dir, "fleet.yaml", fleetOf(entries)),
    opencost: `http://127.0.0.1:${(opencost.address() as AddressInfo).port}/{cluster}`,
    async stop() {
      opencost.close();
      await Promise.all([eu.stop(), us.stop()]);
    },
  };
}
