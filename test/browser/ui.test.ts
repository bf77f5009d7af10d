// The built CLI's web view in Chromium, against two real control planes. The tests share them, and run in order.
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { parse } from "csv-parse/sync";
import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../support/browser.js";
import { CLI, podmark } from "../support/cli.js";
import { startUi } from "../support/ui.js";
import { buildWorld, MARKUP } from "./world.js";

type Ui = Awaited<ReturnType<typeof startUi>>;
let world: Awaited<ReturnType<typeof buildWorld>>;
let browser: Awaited<ReturnType<typeof launchBrowser>>;
let fleet: Ui;

const ui = (kubeconfig: string, ...flags: string[]) =>
  startUi(world.eu, CLI, ["--no-open", "--kubeconfig", kubeconfig, ...flags]);
const fleetFlags = () => ["--fleet", world.fleet, "--opencost", world.opencost];
const kubectl = (line: string) => world.eu.kubectl(line.split(" "));

beforeAll(async () => {
  [world, browser] = await Promise.all([buildWorld(), launchBrowser()]);
  fleet = await ui(world.viewer, ...fleetFlags(), "--archive", world.archive);
});
afterAll(() => Promise.all([browser?.close(), world?.stop()]));

/** Every test fails on a request to another address, an uncaught error, a dialog or a breach of the CSP. */
async function open(path: string, { at = fleet, hasToken = true, ...options } = {}) {
  const context = await browser.newContext({
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const page = await context.newPage();
  const noise: string[] = [];
  page.on(
    "request",
    (request) => request.url().replace("blob:", "").startsWith(`${at.origin}/`) || noise.push(request.url()),
  );
  page.on("console", (message) => /^Failed to load/.test(message.text()) || noise.push(message.text()));
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("dialog", (dialog) => noise.push(dialog.message()));
  onTestFinished(async () => {
    await context.close();
    expect(noise).toEqual([]);
  });
  await page.goto(`${at.origin}${path}${hasToken ? `#token=${at.token}` : ""}`);
  return page;
}

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();
const shown = (locator: Locator) =>
  expect.poll(async () => squeeze((await locator.allInnerTexts()).join(" ")), { interval: 150 });
const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const row = (within: Page | Locator, name: RegExp) => within.getByRole("row", { name });
const objects = (page: Page) => page.getByRole("list", { name: "Objects" }).locator("strong");
const go = (page: Page, view: string) =>
  page.getByRole("navigation").getByRole("link", { name: view }).click();
const draftPath = (draft: string) => `/try#${new URLSearchParams({ draft })}`;

async function enter(page: Page, field: string, text: string) {
  await page.getByLabel(field, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function violations(page: Page) {
  // Evaluated, since the page's policy refuses an added script.
  await page.evaluate(`if (!window.axe) { ${axe.source} }`);
  const found: axe.AxeResults = await page.evaluate(
    "axe.run({ resultTypes: ['violations'], preload: false })",
  );
  return found.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

const DRAFT = `apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata: {name: canary, namespace: shop}
spec:
  target: {selector: {matchLabels: {app: search}}}
  labels: {track: canary}
`;

describe("a fleet", () => {
  test("the overview has clusters against policies, with drift and holds, and follows a pause by itself", async () => {
    const page = await open("/");
    await shown(row(page, /^tier/)).toBe("tier cluster-wide Conflicts 9 of 10 In sync 2 of 2 Differs");
    await shown(row(page, /^scrape/)).toBe("scrape shop Held 0 of 10 Not here");
    await shown(row(page, /^cost-from-table/)).toMatch(/In sync 11 of 16, 5 outranked Missing$/);
    expect(page.url()).toBe(`${fleet.origin}/`);

    expect(await podmark(["pause", "--kubeconfig", world.us.kubeconfig])).toMatchObject({ code: 0 });
    await shown(page.locator(".cluster").first()).toMatch(/^us Paused/);
    await shown(page.locator(".figures")).toContain("1 policy held, 1 cluster paused");
  });

  test("a policy shows what it does in each cluster, its counts, and what needs attention by workload", async () => {
    const page = await open("/policies");
    await shown(page.locator(".policy", { hasText: "cost-from-table" })).toMatch(
      /Sets label cost-center from owner label team, else .* through the table finops\/teams, else to unallocated/,
    );
    await page.getByRole("link", { name: "tier", exact: true }).click();
    await page.reload();
    await shown(card(page, "What it does in us")).toContain("Sets label tier to silver");
    await shown(row(card(page, "Counts"), /^eu/)).toMatch(/Conflicts .* 10 9 1 0 0 0 0$/);
    await shown(card(page, "Needs attention")).toMatch(
      /Pod\/migration eu \/ shop ! Conflict: label tier is "bronze"/,
    );

    await page.goto(`${fleet.origin}/policies/shop/scrape`);
    await shown(card(page, "Needs attention")).toContain(
      'Deployment/checkout eu / shop · 3 Pods + annotation prometheus.io/scrape: "true"',
    );
    await enter(page, "Label", "app=nothing");
    await shown(card(page, "Needs attention")).toContain("Nothing needs attention");
    await page.goto(`${fleet.origin}/policies/cost-from-table`);
    await shown(card(page, "Needs attention")).toContain("Nothing needs attention");
  });

  test("objects are found by name, namespace and label, and the address keeps the search", async () => {
    const page = await open("/objects");
    await enter(page, "Search", "cost-center=01300 sts-1");
    await shown(objects(page)).toBe("orders-default-sts-1 server-data-orders-default-sts-1");
    await enter(page, "Search", "");
    await enter(page, "Namespace", "shop");
    await enter(page, "Label", "app=search,tier=silver");
    await page.reload();
    await shown(objects(page)).toBe("search-0");
    await enter(page, "Namespace", "edge");
    await shown(page.locator("main")).toContain("No object matches");
    await enter(page, "Label", "a b");
    await shown(page.getByRole("alert")).toMatch(/the label "a b" is not valid: write it like team=dba/);
  });

  test("an object shows its owner chain, where each key came from, and its timeline", async () => {
    const page = await open("/objects?q=orders-default-sts-0");
    await page.getByRole("link", { name: /^orders-default-sts-0/ }).click();
    await shown(page.locator(".chain")).toBe(
      "CassandraDatacenter orders gives cost-center owns StatefulSet orders-default-sts owns Pod orders-default-sts-0",
    );
    await shown(row(page, /^cost-center/)).toContain(
      "01300 cost-from-table CassandraDatacenter/orders label team via table finops/teams In sync",
    );
    await shown(row(page, /^app label/)).toBe("app label orders kube-controller-manager Not podmark's");
    await shown(card(page, "Timeline")).toMatch(/Patched .* cost-center none 01300 policy cost-from-table/);

    await page.locator(".chain").getByRole("link", { name: "orders", exact: true }).click();
    await shown(card(page, "Timeline")).toMatch(/Pod\/orders-default-sts-1 in eu/);
  });

  test("an object that is gone is still found, with its timeline", async () => {
    await kubectl("-n shop delete pod one-off");
    const page = await open("/objects?q=one-off");
    await page.getByRole("link", { name: /^one-off.*Archive only/ }).click();
    await shown(page.locator("main")).toMatch(
      /^one-off Pod in eu \/ shop Gone .* Patched .* tier none gold policy tier/,
    );
  });

  test("a draft has its errors in place, then its plan, reach and coverage, and can be copied", async () => {
    const page = await open("/try?cluster=eu");
    async function write(text: string) {
      await page.getByRole("textbox", { name: "Policy in YAML" }).press("Control+a");
      await page.keyboard.press("Backspace");
      await page.keyboard.insertText(text);
    }
    await write(DRAFT.replace("labels:", "lables:"));
    await shown(page.locator(".cm-lintRange-error")).toBe("lables");
    await shown(page.getByRole("alert")).toMatch(/^Line 6, spec.lables: .*did you mean .?labels/);
    expect(await violations(page)).toEqual([]);

    await write(DRAFT);
    await page.keyboard.press("Control+Enter");
    await shown(card(page, "Plan")).toContain('Deployment/search eu / shop · 2 Pods + label track: "canary"');
    await shown(card(page, "Reach")).toMatch(/2 objects: .*Service.*canary/);
    await shown(card(page, "Coverage")).toContain(
      "Pod label track 0% to 22% 0 of 9 have it now, and 2 would.",
    );

    await expect.poll(() => page.url()).toContain("track");
    await page.reload();
    await go(page, "Overview");
    await go(page, "Try");
    await page.getByRole("button", { name: "Copy YAML" }).click();
    await expect.poll(() => page.evaluate("navigator.clipboard.readText()")).toBe(DRAFT);
    expect(await kubectl("get mdp -n shop -o name")).not.toContain("canary");
    await page.goto(page.url().replace(/#.*/, "") + draftPath("# another").slice("/try".length));
    await shown(page.locator(".cm-content")).toBe("# another");
  });

  test("labels are counted over both clusters, and spellings lead to a policy to try", async () => {
    const page = await open("/labels");
    await shown(row(page, /^tier/)).toMatch(/^tier 73% 11 - - - gold silver bronze$/);
    await page.getByRole("button", { name: "Unify as team" }).click();
    await shown(page.locator(".editor")).toContain("name: unify-team");
    await shown(card(page, "Coverage")).toContain("0 of 15 have it now, and 8 would");
  });

  test("cost has charts by value, cluster and period, the list to fix, and the command's CSV", async () => {
    const page = await open("/cost");
    await shown(row(card(page, "Figures"), /^00420/)).toContain(" 490.00 ");
    await shown(card(page, "To fix")).toMatch(/Cost Pod\/migration eu \/ shop Default .* 70.00 /);
    await shown(page.locator(".figures")).toContain("Unattributed 70.00");
    await shown(card(page, "Coverage by cluster")).toMatch(/eu 92.64% .* us 100%/);
    await shown(card(page, "By period").getByRole("table")).toMatch(/1,288.00 .* 1,442.00 94.38% whole$/);
    const painted = (canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length;
    for (const chart of ["By cost-center", "By period"])
      expect(await card(page, chart).locator("canvas").evaluate(painted)).toBeGreaterThan(40_000);

    const month = await page.getByLabel("Window").locator("option").nth(4).getAttribute("value");
    await page.getByLabel("Attribute", { exact: true }).selectOption("as-billed");
    await page.getByLabel("Idle cost").selectOption("shared");
    await page.getByLabel("Window").selectOption(month);
    await page.reload();
    await shown(card(page, "To fix")).toContain("Every workload has a value");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download CSV" }).click(),
    ]);
    const asked = [
      "--by",
      "cost-center",
      "--window",
      month,
      "--attribute",
      "as-billed",
      "--share-idle",
      "--compare",
    ];
    const { stdout } = await podmark([
      "cost",
      "--kubeconfig",
      world.viewer,
      ...fleetFlags(),
      ...asked,
      "-o",
      "csv",
    ]);
    expect(readFileSync(await download.path(), "utf8")).toBe(stdout);
    expect(parse(stdout, { columns: true })).toContainEqual(
      expect.objectContaining({ cluster: "eu", value: "02750" }),
    );

    await page.goto(`${fleet.origin}/cost?by=cost-center,tier&cluster=eu`);
    await page.getByRole("link", { name: "01300 / gold" }).click();
    await shown(objects(page)).toBe("orders-default-sts-0 orders-default-sts-1");
  });

  test("markup in a label's source stays text", async () => {
    const page = await open("/policies/lab/notes");
    const isText = async (where: Locator) => {
      await shown(where).toContain(MARKUP.slice(0, 45));
      expect(await page.locator("main img, main script").count()).toBe(0);
      expect(await page.title()).toMatch(/ - podmark$/);
    };
    await isText(card(page, "Needs attention"));
    await page.getByRole("link", { name: /^notes-/ }).click();
    await isText(row(page, /^note annotation/));
    await isText(row(page, /^note label/));
    await page.goto(
      fleet.origin +
        draftPath(
          DRAFT.replace("shop", "lab").replace(
            /spec:.*/s,
            "spec: {derive: [{label: cost-center, from: [{owner: {annotation: note}}]}]}",
          ),
        ),
    );
    await isText(card(page, "Plan"));
    await page.goto(`${fleet.origin}/objects/eu/lab/Pod/${encodeURIComponent("<img src=x>")}`);
    await shown(page.locator("h1")).toBe("<img src=x>");
  });

  test("the keyboard reaches a view, a search and an object", async () => {
    const page = await open("/");
    const tabTo = async (target: Locator) => {
      await target.waitFor();
      for (
        let presses = 0;
        !(await target.evaluate((element) => element === document.activeElement));
        presses++
      ) {
        expect(presses).toBeLessThan(15);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo(page.getByRole("link", { name: "Objects" }));
    await page.keyboard.press("Enter");
    await tabTo(page.getByLabel("Search"));
    await page.keyboard.type("migration");
    await shown(objects(page)).toBe("migration");
    await tabTo(page.getByRole("link", { name: /^migration/ }));
    await page.keyboard.press("Enter");
    await shown(page.locator("h1")).toBe("migration");
  });

  const VIEWS = {
    "/": "Policies by cluster",
    "/policies": "Sets label",
    "/policies/shop/scrape": "Deployment/checkout",
    "/objects": "Not as asked",
    "/objects/eu/shop/Pod/migration": "Patched",
    "/try": "Deployment/gateway",
    "/labels": "Unify as team",
    "/cost": "Pod/migration",
  };

  test.for([
    ["light", 1280],
    ["dark", 360],
  ] as const)(
    "in the %s theme at %i pixels, each view passes axe and fits",
    { timeout: 180_000 },
    async ([colorScheme, width]) => {
      const page = await open("/", { colorScheme, viewport: { width, height: 800 } });
      for (const [path, text] of Object.entries(VIEWS)) {
        await page.goto(fleet.origin + path);
        await shown(page.locator("main")).toContain(text);
        expect(await page.locator("html").getAttribute("data-theme")).toBe(colorScheme);
        expect(await violations(page), path).toEqual([]);
        expect(await page.evaluate("document.documentElement.scrollWidth"), path).toBe(width);
      }
      await page.getByRole("button", { name: /^Use the .* theme/ }).click();
      await page.reload();
      await expect
        .poll(() => page.locator("html").getAttribute("data-theme"))
        .toBe(colorScheme === "dark" ? "light" : "dark");
    },
  );
});

test("a user who may read one namespace sees it in every view, and nothing of the others", async () => {
  const at = await ui(world.tenant);
  const page = await open("/", { at });
  for (const [view, text] of Object.entries({
    Overview: /scrape shop Held/,
    Policies: /Sets annotation prometheus.io\/scrape to true/,
    Try: /Deployment\/search/,
    Labels: /for 9 Pods/,
    Cost: /Coverage by cluster/,
    Objects: /9 objects/,
  })) {
    await go(page, view);
    await shown(page.locator("main")).toMatch(text);
    await shown(page.locator("main")).toContain("in all namespaces, so only shop is shown");
    expect(await page.locator("main").textContent(), view).not.toMatch(
      /answered 403|gateway|reporting|notes-/,
    );
  }
  await page.getByRole("link", { name: /^orders-default-sts-0/ }).click();
  await shown(row(page, /^cost-center/)).toMatch(/01300 cost-from-table Hidden policy/);
  await shown(card(page, "Timeline")).toContain("No archive");
  await page.goto(`${at.origin}/objects?namespace=edge`);
  await shown(page.getByRole("alert")).toContain("you may not list MetadataPolicies in the namespace edge");

  await page.goto(`${at.origin}/policies`);
  await shown(page.locator("main")).toContain("scrape");
  expect(await at.program.kill("SIGINT")).toMatchObject({ code: 0 });
  await shown(page.locator("main")).toMatch(/This may be out of date: podmark does not answer.*scrape/);
});

test("with one cluster down, it is shown as such, and every view has the other", async () => {
  const page = await open("/");
  await shown(page.locator(".figures")).toContain("2 of 2");
  await world.us.stop();
  await shown(page.locator(".cluster").first()).toMatch(/^us Unreachable No answer from/);
  await shown(row(page, /^tier/)).toMatch(/Conflicts 8 of 9 Unknown$/);
  expect(await violations(page)).toEqual([]);

  const fresh = await open("/", { at: await ui(world.viewer, ...fleetFlags()) });
  for (const [view, text] of Object.entries({
    Policies: "Sets label",
    Objects: "gateway",
    Try: "Deployment/gateway",
    Labels: "for 13 Pods",
    Cost: "Pod/migration",
  })) {
    await go(fresh, view);
    await shown(fresh.locator("main")).toContain(text);
    await shown(fresh.getByRole("alert")).toMatch(/^us is unreachable/);
  }
  await page.goto(`${fleet.origin}/objects/us/shop/Pod/checkout-0`);
  await shown(card(page, "Timeline")).toContain("tier none silver");
});

test("with no token, or another Host or Origin, there is no data", async () => {
  const { authorized, send } = fleet;
  expect(await send("/api/overview", { headers: authorized })).toMatchObject({
    status: 200,
    body: expect.stringContaining("cost-from-table"),
  });
  for (const [status, headers] of [
    [401, {}],
    [403, { ...authorized, host: `rebound.example:${fleet.port}` }],
    [403, { ...authorized, origin: "http://other.example" }],
  ] as const) {
    const reply = await send("/api/overview", { headers });
    expect([reply.status, Object.keys(JSON.parse(reply.body))]).toEqual([status, ["error"]]);
  }
  const page = await open("/policies", { hasToken: false });
  await shown(page.locator("body")).toBe(
    "podmark No access: open the address that podmark ui printed, which has the token",
  );
  expect(await violations(page)).toEqual([]);
});

test.for([
  "object?kind=Secret&namespace=shop&name=any",
  "object?kind=Pod&namespace=shop&name=..",
  "object?kind=Pod&namespace=shop&name=migration/log",
])("%s does not reach the Kubernetes API", async (path) => {
  await expect
    .poll(async () => (await fleet.data(`${path}&cluster=eu`)).clusters)
    .toEqual([
      { cluster: "eu", state: "Failed", error: expect.stringMatching(/never a target|not a valid Pod name/) },
    ]);
});

test("the browser is started with a ticket that works once, and not with the token", async () => {
  const [opener, opened] = ["xdg-open", "opened"].map((name) => join(world.eu.dir, name));
  writeFileSync(opener, `#!/bin/sh\nprintf %s "$1" > ${opened}.tmp && /bin/mv ${opened}.tmp ${opened}\n`);
  chmodSync(opener, 0o755);
  const at = await startUi(world.eu, CLI, ["--kubeconfig", world.viewer, "-n", "lab"], {
    PATH: world.eu.dir,
  });
  await expect.poll(() => existsSync(opened)).toBe(true);
  const address = readFileSync(opened, "utf8");
  expect(address).not.toContain(at.token);
  const path = address.replace(at.origin, "");
  const page = await open(path, { at, hasToken: false });
  await shown(row(page, /^notes/)).toContain("Refused");
  expect(page.url()).toBe(`${at.origin}/?namespace=lab`);
  await shown((await open(path, { at, hasToken: false })).locator("body")).toContain("No access");
});

test("after all that, the audit log has only reads by the view, though its user may write", async () => {
  const entries = (await world.eu.audit()).filter((entry) => "impersonatedUser" in entry);
  expect(entries.length).toBeGreaterThan(200);
  expect(new Set(entries.map(({ verb }) => verb))).toEqual(new Set(["get", "list"]));
  expect(
    entries.filter(({ objectRef }) => objectRef?.resource === "secrets" || objectRef?.subresource),
  ).toEqual([]);
});
