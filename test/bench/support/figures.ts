/** The least value that this share of the values do not exceed. */
export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values: readonly number[]) => percentile(values, 0.5);

/** Runs each contender once a round, starting with another each time, and gives each one's results. */
export async function inTurns<T>(rounds: number, contenders: Record<string, () => Promise<T>>) {
  const entries = Object.entries(contenders);
  const results: Record<string, T[]> = Object.fromEntries(entries.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [index] of entries.entries()) {
      const [name, run] = entries[(index + round) % entries.length];
      results[name].push(await run());
      const figures = JSON.stringify(results[name].at(-1), (_, n) =>
        typeof n === "number" ? +n.toPrecision(4) : n,
      );
      console.error(`  round ${round + 1}, ${name}: ${figures}`);
    }
  }
  return results;
}

/** One line of the published table. */
export interface Row {
  measure: string;
  result: string;
  target?: string;
  met?: boolean;
}

export const whole = (value: number) => Math.round(value).toLocaleString("en-US");
