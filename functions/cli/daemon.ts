import { hostname } from "node:os";
import type { Level } from "pino";
import { createLogger, type Logger, type LogStream, openLogStream } from "../../shared/controller/log.js";
import type { Home } from "../../shared/controller/watcher/heartbeat.js";
import { escapeControls } from "../../shared/core/escape.js";
import type { ListenAddress } from "./flags.js";
import type { Monitor } from "./monitor.js";
import type { ClusterFlags } from "./session.js";
import { stopSignal } from "./signals.js";
import { printable, wantsColour } from "./terminal.js";

export interface DaemonFlags extends ClusterFlags {
  readonly listen?: ListenAddress;
  readonly logLevel: Level;
  readonly logFormat?: "text" | "json";
}

export interface Daemon {
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** With `--listen`. */
  readonly monitor?: Monitor;
}

async function openLog(
  { logLevel, logFormat = process.stderr.isTTY ? "text" : "json" }: DaemonFlags,
  stderr: LogStream,
): Promise<Logger> {
  if (logFormat === "json")
    return createLogger(logLevel, { write: (line) => stderr.write(escapeControls(line)) });
  const { default: pretty } = await import("pino-pretty");
  const format = pretty.prettyFactory({
    colorize: wantsColour(process.stderr),
    singleLine: true,
    translateTime: "SYS:HH:MM:ss",
  });
  const defuse = (key: string, value: unknown): unknown =>
    typeof value === "string" && key !== "err" ? printable(value) : value;
  return createLogger(logLevel, { write: (line) => stderr.write(format(JSON.parse(line, defuse))) });
}

/** Runs a long-lived command until SIGTERM or SIGINT. */
export async function runDaemon(flags: DaemonFlags, work: (daemon: Daemon) => Promise<void>): Promise<void> {
  const signal = stopSignal();
  const stderr = openLogStream(2);
  const log = await openLog(flags, stderr);
  try {
    const daemon = { log, signal };
    if (flags.listen === undefined) await work(daemon);
    else
      await (await import("./monitor.js")).withMonitor(flags.listen, log, (monitor) =>
        work({ ...daemon, monitor }),
      );
  } catch (error) {
    // Stopping during start-up cuts requests short, which is no failure.
    if (!signal.aborted) throw error;
  } finally {
    stderr.flush();
  }
  log.info("stopped");
}

export function homeOf({ namespace = "default" }: { readonly namespace?: string }): Home {
  return { namespace, holder: hostname() };
}
