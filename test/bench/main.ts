// npm run bench [-- PART... --rounds N]. Prints the table of docs/internals/performance.md.
import { execFileSync } from "node:child_process";
import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { backfill } from "./backfill.js";
import { expressions } from "./expressions.js";
import { fanOut } from "./fan-out.js";
import { latency } from "./latency.js";
import { neighbours } from "./neighbours.js";
import { planner } from "./planner.js";
import { refusals } from "./refusals.js";
import { scan } from "./scan.js";
import { start } from "./start.js";
import { type Arena, startArena } from "./support/arena.js";
import type { Row } from "./support/figures.js";
import { NODE } from "./support/programs.js";
import { survey } from "./survey.js";
import { tables } from "./tables.js";
import { traffic } from "./traffic.js";
import { ui } from "./ui.js";
import { watcher } from "./watcher.js";
import { webhook } from "./webhook.js";

// Every AWS client here has a loopback endpoint and dummy keys. None may look for others.
process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, pods: { type: "string", default: "5000" } },
});
const rounds = Number(values.rounds);

let started: Promise<Arena> | undefined;
function arena() {
  started ??= startArena(Number(values.pods));
  return started;
}

// Those that need no control plane go first, while the machine is still.
const PARTS: Record<string, () => Promise<Row[]> | Row[]> = {
  start: () => start(rounds),
  planner: () => planner(rounds),
  expressions: () => expressions(rounds),
  "fan-out": () => fanOut(rounds),
  neighbours: async () => neighbours(await arena(), rounds),
  backfill: async () => backfill(await arena(), rounds),
  latency: async () => latency(await arena(), rounds),
  tables: async () => tables(await arena(), rounds),
  traffic: async () => traffic(await arena(), rounds),
  refusals: async () => refusals(await arena(), rounds),
  watcher: async () => watcher(await arena(), rounds),
  webhook: async () => webhook(await arena(), rounds),
  survey: async () => survey(await arena(), rounds),
  scan: async () => scan(await arena(), rounds),
  ui: async () => ui(await arena(), rounds),
};

const unknown = positionals.find((name) => !(name in PARTS));
if (unknown) throw new Error(`no part is named ${unknown}; choose from ${Object.keys(PARTS).join(", ")}`);

const version = execFileSync(NODE, ["--version"], { encoding: "utf8" }).trim();
const machine = `${cpus().length} x ${cpus()[0].model}, Node ${version}, load ${loadavg()[0].toFixed(1)} at the start`;
const rows: Row[] = [];
try {
  for (const [name, run] of Object.entries(PARTS)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    console.error(name);
    rows.push(...(await run()));
  }
} finally {
  await (await started)?.stop();
}

console.log(
  `\n${machine}. Medians of ${rounds} rounds.\n\n| Measure | Result | Target | Met |\n|---|---|---|---|`,
);
for (const { measure, result, target = "", met } of rows) {
  console.log(`| ${measure} | ${result} | ${target} | ${met === undefined ? "" : met ? "yes" : "**no**"} |`);
}
