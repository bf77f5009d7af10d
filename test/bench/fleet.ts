// Time and peak memory of the built CLI, as the Fleet file grows over three local control planes. Linux only.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpus, loadavg } from "node:os";
import { examplePath } from "../../infra/demo/examples.js";
import { type Sandbox, startSandbox } from "../../infra/sandbox/sandbox.js";
import { fleetOf, kubeconfigOf, saveYaml } from "../support/fleet.js";
import { fromRoot, READY, usageOf } from "./support/programs.js";

const CLI = fromRoot("dist/podmark.js");
const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [25, 50, 100, 200];
const PODS = 20;

const policy = {
  apiVersion: "podmark.dev/v1",
  kind: "ClusterMetadataPolicy",
  metadata: { name: "env" },
  spec: { derive: [{ label: "env", from: [{ cluster: { label: "env" } }] }] },
};

/** Until it exits, or until `ready` clusters have logged that they are. */
async function measure(args: string[], ready?: number): Promise<string> {
  const started = performance.now();
  const child = spawn(process.execPath, [CLI, ...args], { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  let peak = 0;
  let log = "";
  let ended: number | undefined;
  const sample = (): void => {
    // A process that has just exited reports no memory.
    peak = Math.max(peak, usageOf(Number(child.pid)).peakMiB || 0);
  };
  const timer = setInterval(sample, 20);
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    log += chunk;
    if (ended !== undefined || ready === undefined || log.split(READY).length <= ready) return;
    ended = performance.now();
    child.kill("SIGTERM");
  });
  const [code] = await once(child, "exit");
  clearInterval(timer);
  if (code !== 0 && code !== 1) throw new Error(`${args.join(" ")} failed:\n${log}`);
  return `${(((ended ?? performance.now()) - started) / 1000).toFixed(1)} s, ${Math.round(peak)} MB`;
}

async function populate(sandbox: Sandbox): Promise<string> {
  await measure(["install", "--kubeconfig", sandbox.kubeconfig, "--cluster-label", "env=bench"]);
  const spec = { containers: [{ name: "main", image: "example.invalid/app:1" }] };
  const metadata = (index: number): object => ({ name: `pod-${index}`, labels: { env: "bench" } });
  const pods = Array.from({ length: PODS }, (_, i) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: metadata(i),
    spec,
  }));
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" } };
  const objects = saveYaml(sandbox.dir, "objects.yaml", account, policy, ...pods);
  await sandbox.kubectl(["apply", "-f", examplePath("rbac.yaml"), "-f", objects]);
  // This account may not name the cluster, so the entries that share one do not take turns at renaming it.
  return (await sandbox.kubectl(["create", "token", "podmark", "-n", "podmark-system"])).trim();
}

const sandboxes = await Promise.all([1, 2, 3].map(() => startSandbox({ controllers: false, audit: false })));
try {
  const tokens = await Promise.all(sandboxes.map(populate));
  const [{ dir }] = sandboxes;
  const files = saveYaml(dir, "policy.yaml", policy);
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, ${PODS} Pods a cluster\n`);
  console.log("| Entries | `fleet status` | `fleet plan` | `run --fleet`, until all are ready | Load |");
  console.log("|---|---|---|---|---|");
  for (const size of SIZES) {
    const sites = Array.from({ length: size }, (_, i) => ({ ...sandboxes[i % 3], name: `c${i}` }));
    const entries = sites.map(({ name }) => ({ name, labels: { env: "bench" }, context: name }));
    const fleet = ["--fleet", saveYaml(dir, "fleet.yaml", fleetOf(entries))];
    const admin = ["--kubeconfig", saveYaml(dir, "admin.yaml", kubeconfigOf(sites))];
    const limited = kubeconfigOf(sites.map((site, i) => ({ ...site, token: tokens[i % 3] })));
    const cells = [
      await measure(["fleet", "status", ...fleet, ...admin]),
      await measure(["fleet", "plan", "-f", files, ...fleet, ...admin]),
      await measure(["run", ...fleet, "--kubeconfig", saveYaml(dir, "run.yaml", limited)], size),
    ];
    console.log(`| ${[size, ...cells, loadavg()[0].toFixed(1)].join(" | ")} |`);
  }
} finally {
  await Promise.all(sandboxes.map((sandbox) => sandbox.stop()));
}
