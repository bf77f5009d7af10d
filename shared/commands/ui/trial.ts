// What `plan -f` says of draft policies, and how many objects have their keys before and after.

import type { Planned } from "../../controller/reconcile/target.js";
import { compareText, type KubeObject, MAP_NAMES, type MapName } from "../../core/object/object.js";
import { policyId } from "../../core/policy/parse.js";
import { type ClusterPreviewRequest, previewCluster } from "../plan/live.js";
import type { Preview } from "../plan/types.js";
import { compileAlone } from "../validate/drafts.js";
import type { SiteCluster } from "./sites.js";

/** Counts of the objects of one kind that were looked at. */
export interface KeyCoverage {
  readonly kind: string;
  readonly map: MapName;
  readonly key: string;
  readonly objects: number;
  readonly before: number;
  readonly after: number;
}

export interface Trial {
  readonly preview: Preview;
  /** For each key that a draft names or wants, or wanted in its stored version. */
  readonly coverage: readonly KeyCoverage[];
}

type Key = Pick<KeyCoverage, "kind" | "map" | "key">;

/** These count even where a draft sets nothing, or such a cluster would be missing from a fleet's sum. */
function keysNamedBy(draft: KubeObject): Key[] {
  const policy = compileAlone(draft);
  return policy.target.kinds.flatMap(({ kind }) => policy.keys.map(({ map, key }) => ({ kind, map, key })));
}

export function countCoverage(manifests: readonly KubeObject[]): {
  add(planned: Planned): void;
  result(): KeyCoverage[];
} {
  const counts = new Map<string, number>();
  const drafts = manifests.map(policyId);
  const idOf = ({ kind, map, key }: Key): string => `${kind} ${map} ${key}`;
  const touched = new Map(manifests.flatMap(keysNamedBy).map((key) => [idOf(key), key]));
  const countOf = (id: string): number => counts.get(id) ?? 0;
  const count = (id: string, by = 1): void => void counts.set(id, countOf(id) + by);
  return {
    add({ object: { kind, metadata }, plan }) {
      count(kind);
      for (const map of MAP_NAMES) for (const key in metadata[map]) count(idOf({ kind, map, key }));
      for (const { map, key, old, new: value, policy, losers } of plan.keys) {
        const id = idOf({ kind, map, key });
        count(`${id} gain`, Number(value !== undefined) - Number(old !== undefined));
        if ([policy, ...losers].some((each) => drafts.includes(each))) touched.set(id, { kind, map, key });
      }
    },
    result: () =>
      [...touched]
        .sort(([a], [b]) => compareText(a, b))
        .map(([id, key]) => ({
          ...key,
          objects: countOf(key.kind),
          before: countOf(id),
          after: countOf(id) + countOf(`${id} gain`),
        })),
  };
}

/** Also serves a stored policy, with `policy` in place of drafts. */
export async function tryPolicies(cluster: SiteCluster, request: ClusterPreviewRequest): Promise<Trial> {
  const { name, namespace, entry } = cluster;
  const coverage = countCoverage(request.policies ?? []);
  const preview = await previewCluster(cluster, {
    ...request,
    allowHidden: true,
    fallbackNamespace: namespace,
    clusterName: name,
    // `fleet apply` would deliver the entry's labels with the drafts.
    cluster: request.policies && entry && { name, labels: entry.labels },
    onPlanned: coverage.add,
  });
  return { preview, coverage: coverage.result() };
}
