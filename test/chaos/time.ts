import { type Clock, systemClock } from "../../shared/clock.js";

/** podmark keeps all its waits, and its clock runs this many times as fast. */
export const SPEED = 10;

export function fastClock(): Clock {
  const start = Date.now();
  return {
    ...systemClock,
    now: () => start + (Date.now() - start) * SPEED,
    sleep: (ms, signal) => systemClock.sleep(ms / SPEED, signal),
  };
}
