// When a soak counts as flat.

/** `slack` is how far a series may rise. In 20 minutes, a leak of 1 kB a change or one handle a minute exceeds it. */
export const SERIES = {
  resident: { title: "Resident MiB", slack: 10 },
  heap: { title: "Live heap MiB", slack: 1.5 },
  handles: { title: "Handles and timers", slack: 8 },
  descriptors: { title: "File descriptors", slack: 8 },
} as const;

export type Reading = Readonly<Record<keyof typeof SERIES, number>>;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** Compares the last quarter of a run with the second. The first is for warming up. */
export function judgeGrowth(readings: readonly Reading[]): { flat: boolean; text: string }[] {
  const quarter = Math.floor(readings.length / 4);
  return Object.entries(SERIES).map(([name, { title, slack }]) => {
    const values = readings.map((reading) => reading[name as keyof Reading]);
    const [early, late] = [median(values.slice(quarter, 2 * quarter)), median(values.slice(-quarter))];
    return {
      // False for a series that could not be read, too.
      flat: late - early <= slack,
      text: `${title}: ${early.toFixed(1)} in the second quarter, ${late.toFixed(1)} in the last; may rise by ${slack}`,
    };
  });
}
