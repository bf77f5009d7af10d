// Random policies and tables, over so few keys that policies and other writers keep meeting on them.
import {
  type Copy,
  type Derive,
  type Filter,
  MAPS,
  type Origin,
  type PolicySpec,
  type Source,
} from "./model.js";
import type { Random } from "./random.js";

export const NAMESPACES = ["shop", "bank"];
export const TABLE = "teams";

/** Only these are ever overridden, so another writer's value on any other key must never move. */
export const OVERRIDDEN = ["zone", "tier"];
export const KEYS = ["team", "track", ...OVERRIDDEN];
export const FIXED_VALUES = ["red", "green", "blue"];

/**
 * What another writer sets. It is never what a policy would give that key on that kind: to write the very
 * value that podmark has set goes unnoticed, as promise 2 says.
 */
export function theirValue(kind: string, key: string, random: Random): string {
  return `${kind.toLowerCase()}-${key}-${random.below(2)}`;
}

function filter(random: Random, clusterWide: boolean): Filter {
  const key = random.pick(KEYS);
  const namespaceSelector = { matchExpressions: [{ key, operator: "Exists" as const }] };
  return random.pick<Filter>([
    { selector: { matchExpressions: [{ key, operator: random.pick(["Exists", "DoesNotExist"] as const) }] } },
    { selector: { matchLabels: { [key]: theirValue("Pod", key, random) } } },
    { owner: { kind: random.pick(["Deployment", "StatefulSet", "ReplicaSet"]) } },
    ...(clusterWide ? [{ namespaceSelector }] : []),
  ]);
}

function source(random: Random, key: string): Source {
  const origin = random.pick<Origin>(["self", "owner", "owner", "namespace", "namespace", "node"]);
  return { [origin]: origin !== "node" && random.oneIn(4) ? { annotation: key } : { label: key } };
}

function derive(random: Random, key: string, clusterWide: boolean): Derive {
  const namespace = clusterWide && random.oneIn(2) ? random.pick(NAMESPACES) : undefined;
  const lookup = { configMap: TABLE, namespace, keyColumn: "Name", valueColumn: "Code" };
  return {
    ...(random.oneIn(3) ? { annotation: key } : { label: key }),
    from: Array.from({ length: 1 + random.below(2) }, () => source(random, random.pick(KEYS))),
    lookup: random.oneIn(2) ? lookup : undefined,
    default: random.pick(["fallback", "other", undefined]),
  };
}

export function randomPolicy(random: Random, clusterWide: boolean): PolicySpec {
  const override = random.oneIn(2);
  const keys = override ? OVERRIDDEN : KEYS;
  const copy: Copy = {
    to: random.pick(MAPS),
    from: random.pick([{ owner: {} }, { namespace: {} }]),
    include: override ? ["zo*", "tier"] : random.pick([["*"], ["t*"]]),
  };
  return {
    target: {
      // A tenant may target only Pods, so this also makes policies that are invalid.
      kinds: random.oneIn(clusterWide ? 2 : 8) ? ["Pod", "Deployment", "StatefulSet"] : ["Pod"],
      ...(random.oneIn(2) && filter(random, clusterWide)),
      exclude: random.oneIn(5) ? [filter(random, clusterWide)] : undefined,
    },
    labels: {
      ...(random.oneIn(2) && { [random.pick(keys)]: random.pick(FIXED_VALUES) }),
      // The workloads select on `app`: each of these would orphan a Pod, or have one adopted and deleted.
      ...(random.oneIn(3) && { app: random.pick(["db", "cache", "elsewhere"]) }),
    },
    annotations: random.oneIn(3) ? { [random.pick(keys)]: random.pick(FIXED_VALUES) } : undefined,
    derive: keys.filter(() => !random.oneIn(3)).map((key) => derive(random, key, clusterWide)),
    copy: random.oneIn(3) ? [copy] : undefined,
    onConflict: override ? "Override" : "Skip",
    priority: random.below(2),
    suspend: random.oneIn(8),
  };
}

export const BROKEN_TABLES = ["", "Name,Code\n", "Name,Price\npod-team-0,12\n"];

/** Has rows for most of the values in use. */
export function randomTable(random: Random): string {
  const names = ["pod", "deployment", "statefulset", "replicaset", "namespace", "node"]
    .flatMap((kind) => KEYS.flatMap((key) => [`${kind}-${key}-0`, `${kind}-${key}-1`]))
    .filter(() => !random.oneIn(4));
  const rows = names.map((name) => `${random.oneIn(2) ? name.toUpperCase() : name},code-${random.below(9)}`);
  return ["Name,Code", ...rows].join("\n");
}
