import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCostExample, identities, listCostObjects } from "../../infra/demo/cost.js";
import { examplePath, waitForResources } from "../../infra/demo/examples.js";
import { billing } from "../support/billing.js";
import { podmark, ROOT, startDaemon } from "../support/cli.js";
import { freshNamespace, workloadSpec } from "../support/cluster.js";
import { fleetOf, kubeconfigOf, saveYaml } from "../support/fleet.js";
import { replyOf, serveOpenCost, step } from "../support/opencost.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox();

const run = (args: string[], kubeconfig = sandbox.kubeconfig) =>
  podmark(["cost", "--by", "cost-center", "--kubeconfig", kubeconfig, ...args]);

async function cost(args: string[], kubeconfig = sandbox.kubeconfig) {
  const result = await run([...args, "-o", "json"], kubeconfig);
  expect(result.stdout, result.stderr).not.toBe("");
  return { ...result, ...JSON.parse(result.stdout) };
}

const costsOf = ({ rows }) => Object.fromEntries(rows.map((row) => [row.value ?? row.type, row.cost]));
const asks = (name, requests, more = {}) => ({
  name,
  image: "example.invalid/a",
  resources: { requests },
  ...more,
});

test("the example goes from nothing to all but one workload, as -f foretold, and no Pod restarts", async () => {
  expect(await podmark(["uninstall", "--kubeconfig", sandbox.kubeconfig])).toMatchObject({ code: 0 });
  await sandbox.kubectl(["create", "-f", examplePath("cassandra/crds.yaml")]);
  await waitForResources(sandbox, ["cassandradatacenters.cassandra.datastax.com"]);
  const before = await createCostExample(sandbox);
  const claims = before.filter(({ kind }) => kind === "PersistentVolumeClaim");
  expect(claims.map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined, undefined, undefined]);
  const policies = examplePath("cost/policies");
  const prices = ["cpu=0.03/hour", "memory=0.004/hour", "gpu=0.35/hour", "storage=0.08/month"];
  const flags = [
    "--namespace-selector",
    "example=cost",
    "--window",
    "30d",
    ...prices.flatMap((each) => ["--price", each]),
  ];

  await sandbox.clearAudit();
  const [nothing, foretold] = await Promise.all([
    cost([...flags, "--min-coverage", "80"]),
    cost([...flags, "--min-coverage", "80", "-f", policies]),
  ]);
  expect(nothing).toMatchObject({
    code: 1,
    kind: "CostReport",
    apiVersion: "podmark.dev/v1",
    coverage: { cost: 0 },
  });
  expect(nothing.stderr).toBe("coverage of cost is 0%, and --min-coverage asks for 80%\n");
  expect(foretold).toMatchObject({ code: 0, preview: true, total: nothing.total });
  // 3 Pods with a sidecar each: (12.75 cores * 0.03 + 24.75 GiB * 0.004) * 720 hours.
  expect(costsOf(foretold)["00420"]).toBe(346.68);
  expect(foretold.coverage.storage).toBe(100);
  expect(foretold.unattributed).toMatchObject([
    { workload: "Deployment/recommender-trial", reason: "Default", gpus: 1 },
  ]);
  const requests = (await sandbox.audit()).filter(({ userAgent }) => userAgent === "podmark");
  expect(new Set(requests.map(({ verb }) => verb))).toEqual(new Set(["get", "list"]));

  // The hand-written manifests, whose Pods and claims are built from templates, and what kubectl saves.
  const kinds = "ns,pods,pvc,rs,deploy,sts,jobs,cronjobs,cassandradatacenters";
  const input = await sandbox.kubectl(["get", kinds, "-A", "-o", "json"]);
  for (const objects of [examplePath("cost/objects.yaml"), "-"]) {
    const offline = [
      "cost",
      "--by",
      "cost-center",
      ...flags,
      "-f",
      policies,
      "--objects",
      objects,
      "-o",
      "json",
    ];
    const { rows, unattributed } = JSON.parse((await podmark(offline, { input })).stdout);
    expect([rows, unattributed.length]).toEqual([foretold.rows, 1]);
  }

  expect(await podmark(["install", "--kubeconfig", sandbox.kubeconfig])).toMatchObject({ code: 0 });
  await startDaemon(sandbox, ["run", "--kubeconfig", sandbox.kubeconfig]);
  await sandbox.kubectl(["apply", "-f", policies]);
  const unlabelled = async () =>
    (await listCostObjects(sandbox)).filter(({ metadata }) => !metadata.labels["cost-center"]);
  await expect.poll(unlabelled).toEqual([]);
  await expect.poll(async () => (await cost(flags)).rows).toEqual(foretold.rows);
  expect(identities(await listCostObjects(sandbox))).toEqual(identities(before));
  const { code, stdout } = await run(flags);
  expect(code).toBe(0);
  expect(readFileSync(`${ROOT}docs/guides/cost.md`, "utf8")).toContain(stdout);
});

test("requests are counted as the API server's quota counts them, and finished Pods not at all", async () => {
  const ns = await freshNamespace(sandbox);
  const hard = { "requests.cpu": "100", "requests.memory": "100Gi" };
  await ns.create("ResourceQuota", "all", {}, { hard });
  // No quota controller runs, so only admission adds to this.
  const used = { "requests.cpu": "0", "requests.memory": "0" };
  await ns.patch("ResourceQuota", "all/status", { status: { hard, used } });
  const huge = { containers: [asks("a", { cpu: "101", memory: "1" })] };
  const refusal = async () =>
    (await sandbox.api("POST", `${ns.path("Pod")}?dryRun=All`, { metadata: { name: "huge" }, spec: huge }))
      .body.message;
  await expect.poll(refusal).toContain("exceeded quota");
  await sandbox.api("POST", "/apis/node.k8s.io/v1/runtimeclasses", {
    metadata: { name: "vm" },
    handler: "vm",
    overhead: { podFixed: { cpu: "250m", memory: "120Mi" } },
  });
  await ns.pod(
    "layers",
    {},
    {
      runtimeClassName: "vm",
      initContainers: [
        asks("first", { cpu: "2", memory: "1e6" }),
        asks("sidecar", { cpu: "0.1", memory: "0.5Gi" }, { restartPolicy: "Always" }),
        asks("last", { cpu: "1950m", memory: "1k" }),
      ],
      containers: [asks("a", { cpu: "500m", memory: "129M" }), asks("b", { cpu: "1", memory: "1Ki" })],
    },
  );
  const small = { containers: [asks("a", { cpu: "1", memory: "1Mi" })] };
  await ns.pod("shared", {}, { ...small, resources: { requests: { cpu: "3", memory: "1001Mi" } } });
  const quota = (await ns.get("ResourceQuota", "all")).status.used;
  await ns.pod("done", {}, small);
  await ns.patch("Pod", "done/status", { status: { phase: "Succeeded" } });

  const { total, unattributed, pricing } = await cost(["-n", ns.name]);
  expect({ "requests.cpu": `${total.cpuMillicores}m`, "requests.memory": `${total.memoryBytes}` }).toEqual(
    quota,
  );
  expect(unattributed.map(({ workload }) => workload)).toEqual(["Pod/shared", "Pod/layers"]);
  expect([pricing, total.cost]).toEqual([undefined, undefined]);
});

test("a fleet's costs add up to OpenCost's, and a cluster that fails is named", async () => {
  const ns = await freshNamespace(sandbox);
  await ns.create("Deployment", "web", {}, workloadSpec({ "cost-center": "web", "cost.center": "x" }));
  const [{ metadata }] = await ns.podsOnce(1);
  const reply = replyOf(
    step({
      [`${ns.name}/${metadata.name}/__unallocated__`]: 10.004,
      [`${ns.name}/web-old/__unallocated__`]: [5.004, { controllerKind: "deployment", controller: "web" }],
      "closed/batch/archive": 3.004,
      "closed/debug/__unallocated__": 1,
      "closed/closed-unmounted-pvcs/__unallocated__": 1,
    }),
    step({ __idle__: 30 }, 2),
  );
  const openCost = await serveOpenCost((request, response) =>
    request.url.startsWith("/sick/") ? response.writeHead(503).end() : response.end(JSON.stringify(reply)),
  );
  const closed = await serveOpenCost("");
  await closed.close();
  const sites = ["eu", "us", "sick", "down"].map((name) => ({
    ...sandbox,
    name,
    ...(name === "down" && { server: closed.url.replace("http", "https") }),
  }));
  const kubeconfig = saveYaml(sandbox.dir, "sites.yaml", kubeconfigOf(sites));
  const fleet = saveYaml(
    sandbox.dir,
    "fleet.yaml",
    fleetOf(sites.map(({ name }) => ({ name, context: name }))),
  );
  const address = `${openCost.url.replace("//", "//ops:s3cret@")}/{cluster}`;
  const page = join(sandbox.dir, "fleet.html");

  const [report, part, twice] = await Promise.all([
    cost(["--fleet", fleet, "--opencost", address, "--html", page, "--min-coverage", "50"], kubeconfig),
    run(["-n", ns.name, "--opencost", openCost.url, "-o", "csv"]),
    run(["--fleet", fleet, "--opencost", openCost.url], kubeconfig),
  ]);
  expect(report).toMatchObject({ code: 2, total: { cost: 100.02 }, coverage: { cost: 90 } });
  expect(costsOf(report.clusters[0])).toMatchObject({
    web: 15.01,
    archive: 3,
    Unattributed: 1,
    Unmounted: 1,
    Idle: 30,
  });
  expect(report.unattributed[0]).toMatchObject({ cluster: "eu", workload: "Pod/debug", reason: "Gone" });
  expect(report.stderr).toMatch(/^warning: eu: Pod test-\d+\/web-.* as one, cost_center/m);
  expect(report.stderr).toMatch(/^error: sick: OpenCost at .* 503.*\nerror: down: No answer/m);
  expect(readFileSync(page, "utf8")).toContain("Cluster down is missing");
  expect(report.stdout + report.stderr + readFileSync(page, "utf8")).not.toContain("s3cret");
  expect(part.stdout.split("\n").slice(1)).toEqual([expect.stringContaining('"web",1,0,0,0,0,0,15.01,'), ""]);
  expect(twice).toMatchObject({ code: 2, stderr: expect.stringContaining("put {cluster} in the URL") });
});

test("after a relabelling, a month as billed is the same, and as of today it warns", async () => {
  const ns = await freshNamespace(sandbox);
  const labels = { "cost-center": "dba", env: "prod" };
  await ns.pod("db-0", { labels });
  const { metadata } = await ns.get("Pod", "db-0");
  const { url } = await serveOpenCost(
    billing([
      { name: `${ns.name}/db-0 ${metadata.uid}`, perDay: 2000 / 30, labels },
      { name: `${ns.name}/db-1 0f0f`, perDay: 1000 / 30, labels, until: "2025-12-02" },
      { name: "deleted/job", perDay: 1, labels },
    ]),
  );
  const november = ["--opencost", url, "--window", "2025-11", "-n", ns.name];
  const billed = [...november, "--attribute", "as-billed"];
  const csv = [...billed, "--by", "env", "--compare", "-o", "csv"];
  const close = () => Promise.all([cost(november), cost(billed), run(csv)]);

  const [today, first, sheet] = await close();
  expect([costsOf(today), today.stderr, costsOf(first)]).toEqual([{ dba: 3000 }, "", { dba: 3000 }]);
  expect(sheet.stdout).toContain('"dba","env=prod","prod",,,,,,,3000,,3100,-100\n');

  await sandbox.kubectl(["label", "pod", "db-0", "-n", ns.name, "--overwrite", "cost-center=storage"]);
  await ns.pod("db-2", { labels: { "cost-center": "storage" } });
  const [moved, second, sheetAgain] = await close();
  expect(costsOf(moved)).toEqual({ storage: 2000, dba: 1000 });
  expect(moved.clusters[0].warnings).toMatchObject([{ reason: "Relabelled" }]);
  expect(moved.stderr).toMatch(/2,000.00 from cost-center=dba to storage.*--attribute as-billed/);
  expect(second.stdout.replace(second.time, first.time)).toBe(first.stdout);
  expect([second.stderr, sheetAgain.stdout]).toEqual(["", sheet.stdout]);
  expect(costsOf(await cost([...billed, "-n", "deleted"]))).toEqual({ dba: 30 });
});

test("what cannot be measured does not pass", async () => {
  const token = (await sandbox.kubectl(["create", "token", "default"])).trim();
  const rules = ["--verb=get,list", "--resource=pods,installations,metadatapolicies,clustermetadatapolicies"];
  await podmark(["install", "--kubeconfig", sandbox.kubeconfig]);
  await sandbox.kubectl(["create", "clusterrole", "no-claims", ...rules]);
  await sandbox.kubectl(
    "create clusterrolebinding no-claims --clusterrole=no-claims --serviceaccount=default:default".split(" "),
  );
  const silent = await serveOpenCost(() => {});
  const results = await Promise.all([
    run(["-n", "default", "--min-coverage", "1"]),
    run(["-n", "default"], sandbox.writeKubeconfig("no-claims", { token })),
    run(["-n", "default", "--html", join(sandbox.dir, "absent/page.html")]),
    run(["-n", "default", "--opencost", silent.url, "--timeout", "1s"]),
  ]);
  expect(results.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual([
    expect.stringMatching(/^1 coverage of Pods and claims is unknown/),
    expect.stringMatching(/^2 error: .*persistentvolumeclaims/),
    expect.stringMatching(/^2 error: cannot write the page/),
    expect.stringMatching(/^2 error: .*raise --timeout/),
  ]);
});
