// Owns a scratch folder and the processes that use it. The kernel closes the channel to the parent however
// the parent ends, SIGKILL included, so this is the one place that cleans up.
// Plain JavaScript, so that it starts at once and with no loader. Its messages are typed in supervisor.ts.
import { spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";

const dir = mkdtempSync(process.argv[2]);
const children = new Map();
let closing = false;

function report(message) {
  // The callback swallows the error of a parent that has just died.
  if (process.connected) process.send(message, () => {});
}

function start({ id, command, args, env, logFile }) {
  const log = openSync(logFile, "w");
  const child = spawn(command, args, { env, stdio: ["ignore", log, log] });
  closeSync(log);
  children.set(id, child);
  const ended = (exit) => {
    children.delete(id);
    report({ id, exit });
    finishIfIdle();
  };
  child.once("error", (error) => ended({ code: null, cause: error.message }));
  child.once("exit", (code, signal) => ended({ code, cause: signal ?? `exit code ${code}` }));
}

function close() {
  closing = true;
  for (const child of children.values()) child.kill("SIGKILL");
  finishIfIdle();
}

function finishIfIdle() {
  if (!closing || children.size > 0) return;
  try {
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  } finally {
    // This process leads a group of its own, which holds whatever the children started.
    process.kill(-process.pid, "SIGKILL");
  }
}

process.on("message", (order) => {
  if (closing) return;
  if (order.signal) children.get(order.id)?.kill(order.signal);
  else start(order);
});
for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP", "uncaughtException"])
  process.on(event, close);
if (process.connected) report({ dir });
else close();
