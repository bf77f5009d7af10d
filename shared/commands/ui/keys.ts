// What `scan` finds, for clusters that answer one by one.

import type { Requirement } from "../../core/object/selector.js";
import { type Asked, scopeOf } from "../plan/scope.js";
import { livePods, type Pods } from "../scan/pods.js";
import { sightingsOf } from "../scan/sightings.js";
import { suggestPolicy } from "../scan/suggest.js";
import { createTally, type Tally } from "../scan/tally.js";
import type { Scan, Suggestion } from "../scan/types.js";
import type { Site, SiteCluster } from "./sites.js";

interface Keys {
  readonly tally: Tally;
  readonly warnings: readonly string[];
}

export async function readKeys(
  cluster: SiteCluster,
  asked: Asked & { readonly selector?: readonly Requirement[] },
): Promise<Keys> {
  const { namespace, warnings } = await scopeOf(cluster, asked, "Pods");
  const tally = createTally();
  await livePods(cluster, { ...asked, namespace })({
    look: sightingsOf,
    count: (sighted) => tally.add(sighted, cluster.name),
  });
  return { tally, warnings };
}

export function sumOfKeys(clusters: readonly Keys[]): Scan {
  const sum = createTally();
  for (const { tally } of clusters) sum.absorb(tally);
  return sum.result();
}

/** For a user who may see one namespace, the policy is that namespace's. */
export async function suggestAcross(
  sites: readonly Site[],
  key: string,
  asked: Asked & { readonly signal: AbortSignal },
): Promise<Suggestion> {
  const { signal } = asked;
  const clusters = await Promise.all(sites.map((site) => site.reach(signal)));
  const scopes = await Promise.all(clusters.map((cluster) => scopeOf(cluster, asked, "Pods")));
  const namespace = scopes.find((scope) => scope.namespace !== undefined)?.namespace;
  const pods: Pods = async (round) => {
    const warnings: string[] = [];
    for (const cluster of clusters) warnings.push(...(await livePods(cluster, { namespace, signal })(round)));
    return warnings;
  };
  return suggestPolicy(key, pods, namespace);
}
