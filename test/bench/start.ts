// Start-up, from exec to exit, beside a Node that does nothing.
import { execFileSync } from "node:child_process";
import { DUMMY_KEYS } from "../support/aws.js";
import { median, type Row, whole } from "./support/figures.js";
import { fromRoot, NODE } from "./support/programs.js";

const RUNS_A_ROUND = 7;

// An empty batch makes the handler build its clients, and sends nothing.
const COLD_START = `import(${JSON.stringify(fromRoot("dist/lambda/reconcile.mjs"))})
  .then(({ handler }) => handler({ Records: [] }, { awsRequestId: "bench", getRemainingTimeInMillis: () => 60000 }))`;

const env = {
  ...DUMMY_KEYS,
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  PODMARK_QUEUE_URL: "http://127.0.0.1:1/queue.fifo",
  PODMARK_FLEET_BUCKET: "fleet",
  PODMARK_FLEET_KEY: "fleet.yaml",
  PODMARK_ARCHIVE_BUCKET: "archive",
};

function time(...args: string[]) {
  const began = performance.now();
  execFileSync(NODE, args, { env });
  return performance.now() - began;
}

export function start(rounds: number): Row[] {
  const runs = Array.from({ length: rounds * RUNS_A_ROUND }, () => ({
    node: time("-e", "0"),
    handler: time("-e", COLD_START),
    help: time(fromRoot("dist/podmark.js"), "--help"),
  }));
  const of = (name: string) => median(runs.map((run) => run[name]));
  function row(measure: string, name: string, most: number): Row {
    const ratio = median(runs.map((run) => run[name] / run.node));
    const result = `${ratio.toFixed(1)} times: ${whole(of(name))} and ${whole(of("node"))} ms`;
    return {
      measure: `${measure}, beside \`node -e 0\``,
      result,
      target: `at most ${most}`,
      met: ratio <= most,
    };
  }
  return [row("Handler's cold start", "handler", 6), row("`podmark --help`", "help", 3)];
}
