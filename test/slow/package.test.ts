// What a user gets: the package installed outside the checkout.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../support/browser.js";
import { copyCheckout } from "../support/checkout.js";
import { execute, ROOT, startDaemon } from "../support/cli.js";
import { freshNamespace } from "../support/cluster.js";
import { useSandbox } from "../support/sandbox.js";
import { startUi } from "../support/ui.js";

const sandbox = useSandbox({ controllers: false });

/** As variables, so that they also reach the install that npm runs inside a git clone. */
const QUICK = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };

/** npm needs the user's own settings to reach its registry and cache. */
async function sh(cwd: string, command: string, ...args: string[]) {
  const result = await execute(command, args, { cwd, env: { ...process.env, ...QUICK } });
  expect(result, `${command} ${args.join(" ")}`).toMatchObject({ code: 0 });
  return result.stdout;
}

/** npm would install these in its clone, only to build. They are most of that time, and the build uses none. */
const TEST_TOOLS = [
  "serverless",
  "fauxqs",
  "vitest",
  "@biomejs/biome",
  "playwright-core",
  "axe-core",
  "selfsigned",
];

async function repository(dir: string) {
  copyCheckout(dir);
  const manifest = JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  for (const name of TEST_TOOLS) delete manifest.devDependencies[name];
  writeFileSync(join(dir, "package.json"), JSON.stringify(manifest));
  await sh(dir, "git", "init", "--quiet");
  await sh(dir, "git", "add", ".");
  await sh(
    dir,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "commit",
    "-qm",
    "test",
  );
  return `git+file://${dir}`;
}

async function tarball(dir: string) {
  mkdirSync(dir);
  // The global setup has built it, and a second build would pull dist/ from under the other tests.
  await sh(ROOT, "npm", "pack", "--ignore-scripts", "--pack-destination", dir);
  return join(dir, readdirSync(dir)[0]);
}

const CONSUMER = `
import { type MetadataPolicy, parsePolicy, plan, settingsSchema, sourcesFrom } from "podmark";
const settings = settingsSchema.parse({ cluster: { name: "test" } });
const policy: MetadataPolicy = {
  apiVersion: "podmark.dev/v1", kind: "MetadataPolicy",
  metadata: { name: "p", namespace: "a" },
  spec: { derive: [{ label: "team", from: [{ expression: "object.metadata.namespace" }] }] },
};
const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "x", namespace: "a" } };
console.log(plan([parsePolicy(policy, settings)], pod, sourcesFrom([], settings)).keys[0]?.new);
// @ts-expect-error The types are real ones.
export const wrong: MetadataPolicy["spec"] = { onConflict: "Sometimes" };
`;

test.for([
  ["tarball", tarball],
  ["git", repository],
] as const)(
  "installed from a %s, it labels a Pod, shows it in the web view, and its library is typed",
  { timeout: 600_000 },
  async ([name, source]) => {
    // The second install finds its dependencies in place, and replaces podmark alone.
    const app = join(sandbox.dir, "app");
    mkdirSync(app, { recursive: true });
    for (const stale of ["node_modules/podmark", "node_modules/.package-lock.json", "consumer.js"]) {
      rmSync(join(app, stale), { recursive: true, force: true });
    }
    writeFileSync(join(app, "package.json"), '{"type":"module"}');
    await sh(app, "npm", "install", await source(join(sandbox.dir, name)));

    const cli = join(app, "node_modules/.bin/podmark");
    await sh(app, cli, "install", "--kubeconfig", sandbox.kubeconfig);
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    await ns.policy("p", { labels: { from: name } });
    await startDaemon(sandbox, ["run", "--kubeconfig", sandbox.kubeconfig], { cli });
    await expect.poll(() => ns.labels("a")).toEqual({ from: name });

    const { url } = await startUi(sandbox, cli, [
      "--no-open",
      "--kubeconfig",
      sandbox.kubeconfig,
      "-n",
      ns.name,
    ]);
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(url);
    // The last two are chunks of their own.
    for (const [view, text] of Object.entries({ Objects: `from=${name}`, Try: "No errors", Cost: "Pod/a" })) {
      await page.getByRole("navigation").getByText(view).click();
      await expect.poll(() => page.locator("main").textContent()).toContain(text);
    }

    writeFileSync(join(app, "consumer.ts"), CONSUMER);
    await sh(app, join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "consumer.ts");
    expect(await sh(app, process.execPath, "consumer.js")).toBe("a\n");
  },
);
