// The web view in Chromium: from the command to the overview, and scrolling and searching the list of Pods.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { launchBrowser } from "../support/browser.js";
import { fleetOf, kubeconfigOf, saveYaml } from "../support/fleet.js";
import { startUi } from "../support/ui.js";
import type { Arena } from "./support/arena.js";
import { inTurns, median, percentile, type Row, whole } from "./support/figures.js";
import { fromRoot, READY, startPodmark } from "./support/programs.js";

/** Two rows a frame, for long enough to take in two refreshes. It gives each frame's time. */
const SCROLL = `(async () => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 720; ) {
    scrollBy(0, 120);
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
})()`;

const SCREEN = { viewport: { width: 1280, height: 800 } };

const framesOf = (frames: number[]) => ({
  perSecond: (1000 * frames.length) / frames.reduce((sum, ms) => sum + ms),
  p95: percentile(frames, 0.95),
});

async function timed(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function ui(arena: Arena, rounds: number): Promise<Row[]> {
  const { sandbox, size } = arena;
  const run = startPodmark(["run", "--kubeconfig", sandbox.kubeconfig]);
  await run.printed(READY);
  await arena.applyPolicy();
  await arena.policyReady();

  // It takes connections, and never answers.
  const frozen = createServer((socket) => socket.on("error", () => {}).resume());
  await once(frozen.listen(0, "127.0.0.1"), "listening");
  const server = `https://127.0.0.1:${(frozen.address() as AddressInfo).port}`;
  const sites = [
    { ...sandbox, name: "frozen", server },
    { ...sandbox, name: "bench" },
  ];
  const kubeconfig = saveYaml(sandbox.dir, "contexts.yaml", kubeconfigOf(sites));
  const fleet = saveYaml(
    sandbox.dir,
    "fleet.yaml",
    fleetOf(sites.map(({ name }) => ({ name, context: name }))),
  );
  const browser = await launchBrowser();

  const measure = (flags: string[]) => async () => {
    const page = await browser.newPage(SCREEN);
    const seen = (text: string) =>
      page.waitForFunction((wanted) => document.body.textContent.includes(wanted), text);
    let view: Awaited<ReturnType<typeof startUi>>;
    const overview = await timed(async () => {
      view = await startUi(sandbox, fromRoot("dist/podmark.js"), [
        "--no-open",
        "--kubeconfig",
        kubeconfig,
        ...flags,
      ]);
      await page.goto(view.url);
      await seen(`${whole(size)} of ${whole(size)}`);
    });
    const list = await timed(() =>
      page.click("nav >> text=Objects").then(() => seen(`${whole(size)} objects`)),
    );
    const frames: number[] = await page.evaluate(SCROLL);
    const rows = await page.locator(".objects li").count();
    const search = await timed(() =>
      page
        .getByLabel("Search")
        .fill(`pod-${size - 1}`)
        .then(() => seen("1 object")),
    );
    await Promise.all([page.close(), view.program.kill("SIGTERM")]);
    return { overview, list, search, rows, ...framesOf(frames) };
  };
  async function plainPage() {
    const page = await browser.newPage(SCREEN);
    const row = (index: number) =>
      `<p style="height: 60px; margin: 0">pod-${index}<br>Pod, bench, team=team-${index}</p>`;
    await page.setContent(Array.from({ length: size }, (_, index) => row(index)).join(""));
    return framesOf(await page.evaluate(SCROLL).finally(() => page.close()));
  }
  const results = await inTurns(rounds, {
    plain: plainPage,
    alone: measure(["--context", "bench"]),
    fleet: measure(["--fleet", fleet]),
  });
  frozen.close();
  await Promise.all([browser.close(), run.stop()]);
  await arena.deletePolicy();
  await arena.reset();

  const of = (figure: string, name = "alone") => median(results[name].map((result) => result[figure]));
  const ms = (...asked: Parameters<typeof of>) => `${whole(of(...asked))} ms`;
  return [
    {
      measure: `From \`podmark ui\` to the overview of ${whole(size)} Pods; with a frozen cluster beside it`,
      result: `${ms("overview")}; ${ms("overview", "fleet")}`,
      target: "at most 2 s",
      met: Math.max(of("overview"), of("overview", "fleet")) <= 2000,
    },
    { measure: "The list of those Pods; a search in it", result: `${ms("list")}; ${ms("search")}` },
    {
      measure: "Frames a second while that list scrolls, beside a page of plain text",
      result: `${whole(of("perSecond"))} and ${whole(of("perSecond", "plain"))}; p95 ${ms("p95")} and ${ms("p95", "plain")}; ${of("rows")} rows in the document`,
      target: "p95 at most 34 ms",
      met: of("p95") <= 34,
    },
  ];
}
