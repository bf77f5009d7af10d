// `npm start -- --keep`, and then each command of the tutorial as it is written.
import { cpSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSupervisor } from "../../infra/sandbox/supervisor.js";
import { execute, ROOT } from "../support/cli.js";
import { clientOf } from "../support/ui.js";

const blocks = [...readFileSync(`${ROOT}docs/tutorial.md`, "utf8").matchAll(/^```console\n(.*?)^```/gms)];
const steps = blocks.flatMap(([, block]) =>
  block
    .split(/^\$ /m)
    .slice(1)
    .map((step) => ({ command: step.slice(0, step.indexOf("\n")), shown: step.slice(step.indexOf("\n")) })),
);

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();

/** `...` stands for anything. */
function patternOf(shown: string) {
  const parts = squeeze(shown).split("...");
  return new RegExp(`^${parts.map((part) => part.trim().replace(/[^\w ]/g, "\\$&")).join(".*")}$`);
}

test("npm start shows the examples, and the tutorial then does what it says", {
  timeout: 300_000,
}, async () => {
  const supervisor = await startSupervisor(join(tmpdir(), "podmark-tutorial-"));
  onTestFinished(supervisor.stop);
  const demo = supervisor.spawn("demo", "npm", ["--prefix", ROOT, "start", "--", "--keep"], process.env);
  await expect
    .poll(() => demo.exit() ?? /Then follow/.test(demo.log()), { timeout: 180_000 })
    .not.toBe(false);
  const output = demo.log();
  for (const key of [
    "annotation prometheus.io/scrape=true",
    "label istio.io/rev=stable",
    "label cost-center=",
  ])
    expect(output).toContain(`+ ${key}`);
  expect(output).toContain("none was replaced");
  expect(output).toContain("dc2-rack1-sts-0  istio.io/rev=stable  containers: cassandra, istio-proxy");
  expect(output).toMatch(/no policy +0% .*No Pod was replaced.*Deployment\/recommender-trial in shop/s);

  const { data } = clientOf(/http:\S+#token=\S+/.exec(output)[0]);
  const asText = (path: string) => async () => JSON.stringify(await data(path));
  await expect.poll(asText("history?kind=Deployment&name=checkout")).toContain('"new":"00420"');
  await expect.poll(asText("cost?by=cost-center&window=30d")).toContain('"cost":605.12');

  const cwd = supervisor.dir;
  cpSync(`${ROOT}examples/tutorial`, join(cwd, "examples/tutorial"), { recursive: true });
  const setUp = /^ *(export KUBECONFIG=.*)$/m.exec(output)?.[1];
  expect([setUp, steps.length]).toEqual([expect.any(String), expect.toSatisfy((count) => count > 10)]);
  for (const { command, shown } of steps) {
    const run = async () =>
      squeeze((await execute("sh", ["-c", `${setUp}; ${command} 2>&1`], { cwd })).stdout);
    // A person types more slowly than controllers work, so a command that only reads may be repeated.
    if (/^(kubectl get|podmark scan -n)/.test(command))
      await expect.poll(run, { message: command }).toMatch(patternOf(shown));
    else expect(await run(), command).toMatch(patternOf(shown));
  }

  expect(await demo.kill("SIGINT")).toMatchObject({ code: 0 });
});
