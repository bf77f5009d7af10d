import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { costPage } from "../../functions/cli/views/cost-page.js";
import { launchBrowser } from "../support/browser.js";
import { podmark } from "../support/cli.js";
import { booked, closedMonth, fleetReport, GIB, reportOf, unowned } from "../support/cost.js";
import { manifest } from "../support/factories.js";
import { saveYaml } from "../support/fleet.js";
import { folder } from "../support/folder.js";

let browser: Awaited<ReturnType<typeof launchBrowser>>;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** `noise` gets every request but the page's own, and every complaint, such as one about the CSP. */
async function open(html: string, options = {}) {
  const file = join(folder({ "cost.html": html }), "cost.html");
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  const noise: string[] = [];
  page.on("console", (message) => noise.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || noise.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  return { page, noise };
}

test("shows coverage, bars to scale and the list to fix, with no script and no request", async () => {
  const { page, noise } = await open(costPage(fleetReport(), 20), { javaScriptEnabled: false });
  expect(await page.locator("#coverage").innerText()).toMatch(/^88.59%\s+of cost, idle capacity aside/);
  expect(await page.locator(".legend li").allInnerTexts()).toEqual(["eu", "us"]);
  const bars = await page.locator(".chart tbody tr").first().locator("rect").all();
  const [eu, us] = await Promise.all(bars.map((bar) => bar.boundingBox()));
  expect(eu.width / us.width).toBeCloseTo(1200.5 / 800, 1);
  expect(us.x).toBeCloseTo(eu.x + eu.width, 0);
  expect(await page.locator(".fixes tbody tr").first().innerText()).toMatch(
    /Deployment\/trial.*hackweek.*250.00/s,
  );
  expect(await page.locator(".alert").innerText()).toContain("asia");
  expect(noise).toEqual([]);
});

test("compares a closed month with the one before, and shows nothing of today", async () => {
  const { page } = await open(costPage(closedMonth(), 20), { viewport: { width: 360, height: 740 } });
  const rows = await page.locator("#comparison tbody tr").allInnerTexts();
  expect(rows.map((row) => row.split("\t"))).toContainEqual([
    "search / prod",
    "0.00",
    "99.00",
    "-99.00",
    "-100.0%",
  ]);
  expect(await page.locator("body").innerText()).not.toMatch(/CPU|today/);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
});

test("keeps markup in a table's value as text", async () => {
  const markup = "</td><script>document.title=1</script><img src=x onerror=alert(1)>'&amp;";
  const dir = folder({});
  const metadata = { name: "web", namespace: "shop", labels: { team: "web" } };
  const objects = saveYaml(dir, "objects.yaml", { apiVersion: "v1", kind: "Pod", metadata });
  const lookup = { configMap: "teams", keyColumn: "Team", valueColumn: "CC" };
  const drafts = saveYaml(
    dir,
    "markup.yaml",
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "teams" },
      data: { "t.csv": `Team,CC\nweb,${markup}` },
    },
    manifest(
      { derive: [{ label: "cost-center", from: [{ self: { label: "team" } }], lookup }] },
      "p",
      "shop",
    ),
  );
  const file = join(dir, "markup.html");
  expect(
    await podmark([
      "cost",
      "--by",
      "cost-center",
      "--objects",
      objects,
      "-n",
      "shop",
      "-f",
      drafts,
      "--html",
      file,
    ]),
  ).toMatchObject({ code: 0 });
  const entries = [booked(markup, { cost: 1 }), booked(unowned(markup, { policy: markup }), { cost: 1 })];
  const everywhere = reportOf(
    { [markup]: entries, eu: entries },
    { label: markup, failures: [{ name: markup, error: markup }] },
    { warnings: [{ reason: "OpenCost", detail: markup }] },
  );
  for (const html of [readFileSync(file, "utf8"), costPage(everywhere, 20)]) {
    const { page, noise } = await open(html);
    expect(await page.locator(".fixes").innerText()).toContain(markup);
    expect(await page.locator("script, img").count()).toBe(0);
    expect(noise).toEqual([]);
  }
});

test("fits a phone and a sheet of paper, with 40 long names in 9 clusters", async () => {
  const usage = { pods: 1200, gpus: 8, cpuMillicores: 1e6, memoryBytes: 4000 * GIB, cost: 12_345.67 };
  const entries = [
    ...Array.from({ length: 40 }, (_, index) => booked(`${index}`.padStart(63, "W"), usage)),
    booked(unowned(`Pod/${"w".repeat(253)}`), usage),
  ];
  const clusters = Array.from({ length: 9 }, (_, index) => [`${index}`.padStart(63, "w"), entries]);
  const html = costPage(reportOf(Object.fromEntries(clusters)), 5);
  const { page } = await open(html, { viewport: { width: 360, height: 740 } });
  const width = () => page.evaluate("document.documentElement.scrollWidth");
  expect(await width()).toBe(360);
  expect(await page.locator(".legend li").last().innerText()).toBe("4 other clusters");
  // A4, less the default margins.
  await page.setViewportSize({ width: 718, height: 1000 });
  await page.emulateMedia({ media: "print" });
  expect(await width()).toBe(718);
});
