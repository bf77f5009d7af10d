// Rounds costs so that they add up. Rounded one by one, a column would not add up to its own last line.
import type { Usage } from "./types.js";
import { toCents } from "./usage.js";

/**
 * Rounds each amount up or down to a cent, so that they add up to `total`: the cents left after rounding all
 * down go to the largest remainders, and between equals to the first.
 */
function apportion(amounts: readonly number[], total: number): number[] {
  const parts = amounts.map((amount) => {
    // Whole millionths of a cent, so that floating-point error does not decide between equals.
    const exact = Math.round(amount * 1e8);
    const cents = Math.floor(exact / 1e6);
    return { cents, remainder: exact - cents * 1e6 };
  });
  const left = Math.round(total * 100) - parts.reduce((sum, { cents }) => sum + cents, 0);
  for (const part of parts.toSorted((a, b) => b.remainder - a.remainder).slice(0, left)) part.cents++;
  return parts.map(({ cents }) => cents / 100 + 0);
}

/**
 * Divides a whole among its parts, whose costs are exact. Its `sharedIdle` goes to them in proportion to
 * `weightOf`, on top of the cents that each would have without it.
 */
export function divide<T extends Usage>(
  { cost = 0, sharedIdle }: Pick<Usage, "cost" | "sharedIdle">,
  parts: readonly T[],
  weightOf: (part: T) => number = (part) => part.cost ?? 0,
): T[] {
  const costs = apportion(
    parts.map((part) => part.cost ?? 0),
    cost - (sharedIdle ?? 0),
  );
  if (sharedIdle === undefined) return parts.map((part, index) => ({ ...part, cost: costs[index] }));
  const weights = parts.map((part) => Math.max(0, weightOf(part)));
  const all = weights.reduce((sum, weight) => sum + weight, 0) || 1;
  const shares = apportion(
    weights.map((weight) => (sharedIdle * weight) / all),
    sharedIdle,
  );
  return parts.map((part, index) => {
    const share = shares[index] ?? 0;
    return { ...part, cost: toCents((costs[index] ?? 0) + share), sharedIdle: share };
  });
}
