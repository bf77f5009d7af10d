import { createHash } from "node:crypto";

export interface Random {
  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number;
  oneIn(odds: number): boolean;
  pick<T>(items: readonly T[]): T;
  /** A stream of its own, so that how much one part draws never shifts another's numbers. */
  fork(name: string | number): Random;
}

export function seeded(seed: string | number): Random {
  let draws = 0;
  const below = (limit: number): number =>
    createHash("sha256").update(`${seed}#${draws++}`).digest().readUInt32BE() % limit;
  return {
    below,
    oneIn: (odds) => below(odds) === 0,
    pick: <T>(items: readonly T[]) => items[below(items.length)] as T,
    fork: (name) => seeded(`${seed}/${name}`),
  };
}
