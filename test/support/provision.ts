import { execFileSync } from "node:child_process";
import type { TestProject } from "vitest/node";
import { provideBinaries, provideHelm } from "../../infra/sandbox/binaries.js";
import { provideAwsTools, provideKustomize, provideMonitoringTools, provideNode24 } from "./tools.js";

const CLUSTER = [provideBinaries, provideHelm];

/** The suites that need something other than a control plane and Helm. */
const NEEDS = {
  aws: [...CLUSTER, provideNode24, provideAwsTools],
  tools: [...CLUSTER, provideKustomize, provideMonitoringTools],
  image: [...CLUSTER, provideNode24],
  browser: [provideBinaries],
};

/** Fills the cache before the workers start, so that they do not each install a copy, and builds the source under test. */
export default async function provision({ name, config }: TestProject): Promise<void> {
  const options = { env: { ...process.env, ...config.env }, onProgress: console.error };
  await Promise.all((NEEDS[name] ?? CLUSTER).map((provide) => provide(options)));
  // The suites of one run each load their own copy of this module, in one process.
  globalThis.podmarkBuild ??= execFileSync("npm", ["run", "--silent", "build"], { stdio: "pipe" });
}
