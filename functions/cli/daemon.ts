import { destination, type Level } from "pino";
import { createLogger, type Logger } from "../../shared/log.js";
import { printable, wantsColour } from "./terminal.js";

export interface LogFlags {
  readonly logLevel: Level;
  readonly logFormat?: "text" | "json";
}

async function openLog({
  logLevel,
  logFormat = process.stderr.isTTY ? "text" : "json",
}: LogFlags): Promise<Logger> {
  const stderr = destination({ fd: 2, sync: true });
  if (logFormat === "json") return createLogger(logLevel, stderr);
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

/** Runs a long-lived command until SIGTERM or SIGINT. A second signal ends the process at once. */
export async function runDaemon(
  flags: LogFlags,
  work: (log: Logger, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const stopper = new AbortController();
  const signals = ["SIGTERM", "SIGINT"] as const;
  const stop = (): void => {
    for (const signal of signals) process.off(signal, stop);
    stopper.abort();
  };
  for (const signal of signals) process.on(signal, stop);

  const log = await openLog(flags);
  try {
    await work(log, stopper.signal);
  } catch (error) {
    // Stopping during start-up cuts requests short, which is no failure.
    if (!stopper.signal.aborted) throw error;
  }
  log.info("stopped");
}
