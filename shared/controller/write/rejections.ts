// One bad key fails a whole patch, and only some servers' errors name it. Dry runs find the bad ones.

import { messageOf } from "../../core/errors.js";
import { groupBy } from "../../core/group.js";
import type { KeyPlan, Rejection } from "../../core/plan/types.js";
import { failureOf } from "../../kube/errors.js";

/** Refused dry runs in a row after which the search ends. A few bad keys among good ones never cause so many. */
const MAX_MISSES = 8;

/** A word that could be a key. */
const WORD = /[A-Za-z0-9](?:[\w./-]*[A-Za-z0-9])?/g;

/** Keys that the API server refused together, and what it said. */
export interface Refused {
  readonly keys: readonly KeyPlan[];
  readonly message: string;
}

/** A refusal apart from the keys that it names. A rule that loops over a map may name another each time. */
export function wordingOf(message: string, keys: readonly KeyPlan[]): string {
  const names = new Set(keys.map(({ key }) => key));
  return message.replace(WORD, (word) => (names.has(word) ? "" : word));
}

/** Removals come first, since they may make room. Then a tenant's bad keys must not cost a cluster policy its own. */
function rankOf({ action, policy }: KeyPlan): number {
  if (action === "Remove" || action === "Restore") return 0;
  return policy.includes("/") ? 2 : 1;
}

const TRAITS: readonly ((key: KeyPlan) => unknown)[] = [
  rankOf,
  ({ policy }) => policy,
  ({ map }) => map,
  ({ key }) => key,
];

/** At most `count` parts, by the first trait in which the keys differ. */
function split(keys: readonly KeyPlan[], count: number, traits: typeof TRAITS): KeyPlan[][] {
  const [trait, ...finer] = traits;
  const groups = trait ? groupBy(keys, trait) : keys.map((key) => [key]);
  if (trait && groups.length === 1) return split(keys, count, finer);
  const size = Math.ceil(groups.length / count);
  return Array.from({ length: Math.ceil(groups.length / size) }, (_, part) =>
    groups.slice(part * size, (part + 1) * size).flat(),
  );
}

/** `dryRun` tries the plan without the given keys, and throws if that is still refused. */
export async function findRejections(
  changes: readonly KeyPlan[],
  patchError: unknown,
  dryRun: (without: readonly Rejection[]) => Promise<void>,
): Promise<Refused[]> {
  // Accepted keys stay in later trials, which catches keys that fail only together.
  const accepted = new Set<KeyPlan>();
  let misses = 0;

  /** Gives the server's message if it refuses these keys. */
  async function attempt(keys: readonly KeyPlan[]): Promise<string | undefined> {
    const tried = new Set([...accepted, ...keys]);
    try {
      await dryRun(
        changes.filter((key) => !tried.has(key)).map(({ map, key }) => ({ map, key, message: "" })),
      );
    } catch (error) {
      if (failureOf(error) !== "Rejected") throw error;
      misses++;
      return messageOf(error);
    }
    for (const key of keys) accepted.add(key);
    misses = 0;
    return undefined;
  }

  const all = { keys: changes.toSorted((a, b) => rankOf(a) - rankOf(b)), message: messageOf(patchError) };
  const words = new Set(all.message.match(WORD));
  const isNamed = ({ key }: KeyPlan): boolean => words.has(key);
  const refused: Refused[] = [];
  // Breadth first, so that the dry runs are spread over all the keys.
  const queue: Refused[] = changes.length > 0 ? [all] : [];
  for (const suspects of queue) {
    if (suspects.keys.length === 1 || misses >= MAX_MISSES) {
      refused.push(suspects);
      continue;
    }
    const parts =
      suspects === all && all.keys.some(isNamed) && !all.keys.every(isNamed)
        ? [all.keys.filter((key) => !isNamed(key)), all.keys.filter(isNamed)]
        : split(suspects.keys, accepted.size === 0 ? 4 : 2, TRAITS);
    let hasFailed = false;
    for (const keys of parts) {
      // If all the other parts passed, the fault is in the last. A single key is still tried before it is blamed.
      const isEvident: boolean = !hasFailed && keys === parts.at(-1) && keys.length > 1;
      const message = isEvident || misses >= MAX_MISSES ? suspects.message : await attempt(keys);
      if (message === undefined) continue;
      hasFailed = true;
      queue.push({ keys, message });
    }
  }
  return refused;
}
