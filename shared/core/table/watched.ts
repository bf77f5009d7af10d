// Which tables get a watch. The watcher and the status both ask, so they agree without talking.
import { groupBy } from "../group.js";
import { compareText } from "../object/object.js";
import { tablesReadBy } from "../policy/dependencies.js";
import type { Policy } from "../policy/policy.js";
import { someOf } from "../words.js";

/** Each name takes a socket, and tenants choose names. */
export const MAX_WATCHED = 64;

/** Sorted, so that the order of the policies does not matter. */
function namesIn(policies: readonly Policy[]): string[] {
  return [...new Set(tablesReadBy(policies).map(({ name }) => name))].sort(compareText);
}

/** Cluster policies go first. Then namespaces take one new name each, in turns. A watch serves every namespace. */
export function watchedTables(policies: readonly Policy[]): ReadonlySet<string> {
  const ofCluster = namesIn(policies.filter(({ namespace }) => namespace === undefined));
  const watched = new Set(ofCluster.slice(0, MAX_WATCHED));
  const turns = groupBy(policies, ({ namespace = "" }) => namespace)
    .sort(([a], [b]) => compareText(a.namespace ?? "", b.namespace ?? ""))
    .map(namesIn);
  // A namespace that takes a name joins the end of the line again.
  for (const names of turns) {
    if (watched.size === MAX_WATCHED) break;
    const name = names.find((each) => !watched.has(each));
    if (name === undefined) continue;
    watched.add(name);
    turns.push(names);
  }
  return watched;
}

export function unwatchedTables(policies: readonly Policy[], watched: ReadonlySet<string>): string[] {
  return namesIn(policies).filter((name) => !watched.has(name));
}

export function describeUnwatched(names: readonly string[]): string {
  const subject = names.length === 1 ? `table ${names[0]} is` : `tables ${someOf(names)} are`;
  return `${subject} not watched, so edits wait for the sweep (the cluster's policies name more than ${MAX_WATCHED} ConfigMaps)`;
}
