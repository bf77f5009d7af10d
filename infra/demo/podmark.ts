import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { UserError } from "../../shared/core/errors.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Supervised } from "../sandbox/supervisor.js";
import { waitFor } from "../sandbox/wait.js";
import { ACCOUNT } from "./cases.js";
import { examplePath, waitForResources } from "./examples.js";
import { keyFileOf } from "./injector.js";

export const CLI: string = fileURLToPath(new URL("../../dist/podmark.js", import.meta.url));

export const PATIENCE_MS = 30_000;

function podmark(sandbox: Sandbox, command: string, ...flags: string[]): Supervised {
  const args = [CLI, command, "--kubeconfig", sandbox.kubeconfig, ...flags];
  return sandbox.spawn(`podmark-${command}`, process.execPath, args);
}

/** What a short command prints. */
export async function askPodmark({ kubeconfig }: Sandbox, args: readonly string[]): Promise<string> {
  const command = [CLI, ...args, "--kubeconfig", kubeconfig];
  return (await promisify(execFile)(process.execPath, command, { timeout: PATIENCE_MS })).stdout;
}

export async function installPodmark(sandbox: Sandbox): Promise<void> {
  const install = podmark(sandbox, "install", "--cluster", "sandbox");
  const { code, cause } = await ending(install);
  if (code !== 0) throw new UserError(`podmark install failed (${cause}). Its log:\n${install.log()}`);
  await sandbox.kubectl(["apply", "-f", examplePath("rbac.yaml")]);
  await waitForResources(sandbox, ["metadatapolicies.podmark.dev"]);
}

/** Returns once its watches are synced, so that a policy applied later reaches it as an event. */
export function runPodmark(sandbox: Sandbox): Promise<Supervised> {
  return onceReady(podmark(sandbox, "run", "--service-account", ACCOUNT, "--archive", archiveOf(sandbox)));
}

export function archiveOf({ dir }: Sandbox): string {
  return join(dir, "archive");
}

/** Starts `podmark ui` on the archive, and gives its address. It ends with the sandbox. */
export function runUi(sandbox: Sandbox, flags: readonly string[]): Promise<string> {
  return addressOf(podmark(sandbox, "ui", "--no-open", "--archive", archiveOf(sandbox), ...flags));
}

export async function addressOf(program: Supervised): Promise<string> {
  const address = (): string => /^(http:\S+)\n/m.exec(program.log())?.[1] ?? "";
  await waitFor("podmark ui to listen", () => address() !== "", { program, timeoutMs: PATIENCE_MS });
  return address();
}

/** Starts `podmark webhook` on a free port, and registers it. It ends with the sandbox. */
export async function runWebhook(sandbox: Sandbox): Promise<void> {
  const tls = ["--tls-cert-file", sandbox.caFile, "--tls-key-file", keyFileOf(sandbox)];
  const program = await onceReady(podmark(sandbox, "webhook", "--listen", "127.0.0.1:0", ...tls));
  const url = `https://127.0.0.1:${/"port":(\d+)/.exec(program.log())?.[1]}`;
  await askPodmark(sandbox, ["install", "--webhook-url", url, "--webhook-ca-file", sandbox.caFile]);
}

async function onceReady(program: Supervised): Promise<Supervised> {
  await waitFor("podmark to be ready", () => program.log().includes('"msg":"ready"'), {
    program,
    timeoutMs: PATIENCE_MS,
  });
  return program;
}

export async function stopPodmark(program: Supervised): Promise<void> {
  void program.kill("SIGTERM");
  const { code, cause } = await ending(program);
  if (code !== 0)
    throw new UserError(`podmark run did not stop cleanly (${cause}). Its log:\n${program.log()}`);
}

async function ending(program: Supervised): Supervised["exited"] {
  await waitFor(`${program.name} to end`, () => program.exit() !== undefined, {
    program,
    timeoutMs: PATIENCE_MS,
  });
  return program.exited;
}
