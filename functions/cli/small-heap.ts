import { setFlagsFromString } from "node:v8";

/**
 * Trades some speed for memory. V8 sizes its heap for the machine, and would spend more on garbage than the
 * watcher holds at 150,000 Pods. It reads these flags at each collection, so they still work after its start.
 */
export function keepHeapSmall(): void {
  for (const flag of ["--optimize-for-size", "--semi-space-growth-factor=1", "--heap-growing-percent=20"]) {
    setFlagsFromString(flag);
  }
}
