import { type DestinationStream, type Level, type Logger, pino } from "pino";

export type { Logger };

/** JSON lines, on any stream. */
export function createLogger(level: Level | "silent", destination: DestinationStream): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // The default serializer copies every property, and an HTTP error can hold its request's headers.
      serializers: { err: (error: unknown) => (error instanceof Error ? error.stack : String(error)) },
    },
    destination,
  );
}
