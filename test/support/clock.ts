import type { Clock } from "../../shared/clock.js";

export interface ManualClock extends Clock {
  /** Moves time on and wakes the sleepers that are due, earliest first. Request deadlines are sleepers too. */
  advance(ms: number): void;
  /** What each sleeper still has to wait, shortest first. */
  sleeping(): number[];
}

/** A clock that moves only when told to. `random` is constant. */
export function manualClock({ start = Date.now(), random = 0.5 } = {}): ManualClock {
  let now = start;
  const sleepers = new Set<{ until: number; wake: () => void }>();
  const inOrder = () => [...sleepers].sort((a, b) => a.until - b.until);
  return {
    now: () => now,
    random: () => random,
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        if (ms <= 0 || signal?.aborted) return resolve();
        const wake = () => {
          sleepers.delete(sleeper);
          signal?.removeEventListener("abort", wake);
          resolve();
        };
        const sleeper = { until: now + ms, wake };
        sleepers.add(sleeper);
        signal?.addEventListener("abort", wake);
      }),
    advance(ms) {
      now += ms;
      for (const sleeper of inOrder()) if (sleeper.until <= now) sleeper.wake();
    },
    sleeping: () => inOrder().map(({ until }) => until - now),
  };
}
