import { readFile } from "node:fs/promises";
import { get } from "node:https";
import { join } from "node:path";
import type { Binaries } from "./binaries.js";
import { isolatedEnv } from "./environment.js";
import { type Files, writeKubeconfigFile } from "./files.js";
import { apiServerFlags, controllerManagerFlags, etcdFlags } from "./flags.js";
import { LOOPBACK } from "./ports.js";
import type { Supervised, Supervisor } from "./supervisor.js";
import { waitFor } from "./wait.js";

/** Each `start` function here returns once its program serves. */
export interface Site {
  readonly supervisor: Supervisor;
  readonly binaries: Binaries;
  readonly files: Files;
}

export function serverUrl(port: number): string {
  return `https://${LOOPBACK}:${port}`;
}

/** Gives the URL for clients. */
export async function startEtcd(site: Site, clientPort: number, peerPort: number): Promise<string> {
  const url = `http://${LOOPBACK}:${clientPort}`;
  const flags = etcdFlags(site.files.dir, url, `http://${LOOPBACK}:${peerPort}`);
  const etcd = launch(site, "etcd", site.binaries.etcd, flags);
  // Its own log, not a probe: if the port was taken, another etcd could answer.
  await waitFor("etcd to serve", () => etcd.log().includes("ready to serve client requests"), {
    program: etcd,
  });
  return url;
}

export async function startApiServer(
  site: Site,
  port: number,
  etcdUrl: string,
  extraFlags: readonly string[],
): Promise<Supervised> {
  const flags = [...apiServerFlags(site.files, port, etcdUrl), ...extraFlags];
  const apiServer = launch(site, "kube-apiserver", site.binaries.apiServer, flags);
  // The default namespace is made in the background, and readiness does not cover it.
  for (const path of ["/readyz", "/api/v1/namespaces/default"]) {
    await waitFor("the API server to be ready", () => answers(site.files, port, path), {
      program: apiServer,
    });
  }
  return apiServer;
}

export async function startControllerManager(site: Site, port: number): Promise<Supervised> {
  const { files, binaries } = site;
  const kubeconfig = writeKubeconfigFile(
    join(files.dir, "controller-manager.yaml"),
    { server: serverUrl(port), "certificate-authority": files.caFile },
    { token: files.controllerManagerToken },
  );
  const flags = controllerManagerFlags(kubeconfig);
  const manager = launch(site, "kube-controller-manager", binaries.controllerManager, flags);
  const account = "/api/v1/namespaces/default/serviceaccounts/default";
  await waitFor("the controllers to run", () => answers(files, port, account), { program: manager });
  return manager;
}

function launch({ supervisor }: Site, name: string, program: string, flags: readonly string[]): Supervised {
  return supervisor.spawn(name, program, flags, isolatedEnv(supervisor.dir));
}

/** TLS is verified, so a stranger on the port neither passes for our server nor sees the token. */
async function answers(files: Files, port: number, path: string): Promise<boolean> {
  const ca = await readFile(files.caFile).catch(() => undefined);
  if (ca === undefined) return false;
  const headers = { authorization: `Bearer ${files.adminToken}` };
  return new Promise((resolve) => {
    get(
      serverUrl(port) + path,
      { ca, headers, agent: false, signal: AbortSignal.timeout(2000) },
      (response) => resolve(response.resume().statusCode === 200),
    ).on("error", () => resolve(false));
  });
}
