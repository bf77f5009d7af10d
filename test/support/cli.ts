import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import type { Sandbox } from "../../infra/sandbox/sandbox.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = `${ROOT}dist/podmark.js`;

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program with nothing of the user's in its environment. */
export function execute(
  command: string,
  args: string[],
  { env = {}, input = "", cwd = ROOT } = {},
): Promise<Result> {
  const options = {
    cwd,
    env: { PATH: process.env.PATH, HOME: "/nonexistent", ...env },
    maxBuffer: 2 ** 26,
    timeout: 580_000,
  };
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      const code = error ? error.code : 0;
      if (typeof code === "number") resolve({ code, stdout, stderr });
      else reject(error);
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** The built CLI. */
export function podmark(args: string[], options?: Parameters<typeof execute>[2]): Promise<Result> {
  return execute(process.execPath, [CLI, ...args], options);
}

let daemons = 0;

/** A long-running command of the built CLI, once it is ready. It ends with the test. */
export async function startDaemon(sandbox: Sandbox, args: string[], { cli = CLI, env = {} } = {}) {
  const daemon = sandbox.spawn(`podmark-${++daemons}`, process.execPath, [cli, ...args], env);
  onTestFinished(async () => void (await daemon.kill("SIGKILL")));
  await expect.poll(() => daemon.log()).toMatch(/"msg":"ready"|: ready /);
  return daemon;
}
