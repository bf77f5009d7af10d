import { existsSync } from "node:fs";
import { Command } from "commander";
import { UserError } from "../../shared/core/errors.js";
import type { KubeObject } from "../../shared/core/object/object.js";
import { type Sandbox, startSandbox } from "../sandbox/sandbox.js";
import type { Supervised } from "../sandbox/supervisor.js";
import { waitFor } from "../sandbox/wait.js";
import { ACCOUNT, ACCOUNT_USER, auditProblems, CASES, gainsOf, podProblems } from "./cases.js";
import { createCostExample, showCost } from "./cost.js";
import { showFirstPods } from "./creation.js";
import { createExamplePods, examplePath, listPods } from "./examples.js";
import { openPlayground } from "./playground.js";
import { CLI, installPodmark, PATIENCE_MS, runPodmark, stopPodmark } from "./podmark.js";
import { describeChanges, heading } from "./report.js";

async function runDemo({ keep }: { readonly keep: boolean }): Promise<void> {
  if (!existsSync(CLI)) throw new UserError(`${CLI} is missing. Run \`npm run build\` first.`);
  const sandbox = await startSandbox({ onProgress: progress });
  try {
    progress("podmark install");
    await installPodmark(sandbox);
    progress("Creating the StarRocks, Cassandra and Kafka examples");
    const before = await createExamplePods(sandbox);
    progress(`podmark run --service-account ${ACCOUNT}`);
    const podmark = await runPodmark(sandbox);
    progress("Applying the policies");
    await sandbox.kubectl([
      "apply",
      ...CASES.flatMap(({ name }) => ["-f", examplePath(`${name}/policy.yaml`)]),
    ]);
    await showOutcome(sandbox, podmark, before);
    progress("Creating the cost example");
    const unlabelled = await createCostExample(sandbox);
    console.log(heading("Cost: a cost center from the owner, then the namespace, then finance's table"));
    await showCost(sandbox, podmark, unlabelled);
    progress("podmark webhook");
    console.log(heading("Cassandra again: a new datacenter, whose very first Pods get the sidecar"));
    await showFirstPods(sandbox);
    if (keep) {
      const stopped = interrupted();
      console.log(await openPlayground(sandbox));
      await Promise.race([stopped, podmark.exited]);
    }
    await stopPodmark(podmark);
  } finally {
    await sandbox.stop();
  }
}

async function showOutcome(
  sandbox: Sandbox,
  podmark: Supervised,
  before: readonly KubeObject[],
): Promise<void> {
  let after = before;
  let problems: string[] = [];
  const settled = async (): Promise<boolean> => {
    after = await listPods(sandbox);
    problems = [...podProblems(before, after), ...auditProblems(before, await sandbox.audit())];
    return problems.length === 0 || podmark.exit() !== undefined;
  };
  await waitFor("the Pods to change", settled, { timeoutMs: PATIENCE_MS }).catch((error: unknown) => {
    // On a timeout, the problems say more than the error does.
    if (!(error instanceof UserError)) throw error;
  });
  console.log(describeChanges(before, after));
  if (problems.length > 0) {
    const list = problems.map((problem) => `  ${problem}`).join("\n");
    throw new UserError(`The Pods are not as the policies say:\n${list}\npodmark's log:\n${podmark.log()}`);
  }
  const changed = before.filter((pod) => gainsOf(pod) !== undefined).length;
  console.log(`\n${changed} of ${before.length} Pods changed in place, and none was replaced.`);
  console.log(`The API server's audit log shows one patch for each, by ${ACCOUNT_USER}.`);
}

function progress(message: string): void {
  console.error(`[${process.uptime().toFixed(1).padStart(4)} s] ${message}`);
}

function interrupted(): Promise<void> {
  return new Promise((resolve) => {
    // Not `once`: Ctrl-C comes from the terminal, and again from npm.
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve());
  });
}

const options: { keep: boolean } = new Command("npm start --")
  .description("Runs podmark's examples on a throwaway local control plane.")
  .option("--keep", "stay up until Ctrl-C, and print a kubeconfig and a web view to play with", false)
  .showHelpAfterError()
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

try {
  await runDemo(options);
} catch (error) {
  console.error(error instanceof UserError ? `\nerror: ${error.message}` : error);
  process.exitCode = 2;
}
