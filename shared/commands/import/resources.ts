// Kinds and their plurals. A MutatingPolicy and the chart name the plural, and a policy names the kind.
import { readPath } from "../../core/object/field-path.js";
import { builtInResource, CLUSTER_SCOPED_KINDS, formatKind, parseKind } from "../../core/object/kind.js";
import type { Entry } from "../../files/manifests.js";

export interface Known {
  /** As a policy writes it. */
  readonly kind: string;
  readonly group: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const NAMESPACED = {
  "": "Pod Secret ConfigMap Service ServiceAccount PersistentVolumeClaim ReplicationController Endpoints LimitRange ResourceQuota",
  apps: "Deployment ReplicaSet StatefulSet DaemonSet",
  batch: "Job CronJob",
  autoscaling: "HorizontalPodAutoscaler",
  policy: "PodDisruptionBudget",
  "networking.k8s.io": "Ingress NetworkPolicy",
  "discovery.k8s.io": "EndpointSlice",
  "rbac.authorization.k8s.io": "Role RoleBinding",
};

function known(kind: string, group: string, plural: string, namespaced: boolean): Known {
  return {
    kind: builtInResource({ kind, group }) ? kind : formatKind({ kind, group }),
    group,
    plural,
    namespaced,
  };
}

function pluralOf(kind: string): string {
  return `${kind.toLowerCase().replace(/y$/, "ie").replace(/ss$/, "sse").replace(/ts$/, "t")}s`;
}

const STANDARD: readonly Known[] = [
  ...Object.entries(NAMESPACED).flatMap(([group, kinds]) =>
    kinds.split(" ").map((kind) => known(kind, group, pluralOf(kind), true)),
  ),
  ...CLUSTER_SCOPED_KINDS.map(parseKind).map(({ kind, group = "" }) =>
    known(kind, group, pluralOf(kind), false),
  ),
];

/** Kubernetes' common kinds, and those of the CustomResourceDefinitions in the input. */
export function knownKinds(entries: readonly Entry[]): Known[] {
  const custom = entries
    .filter(({ value }) => readPath(value, ["kind"]) === "CustomResourceDefinition")
    .map(({ value }) => {
      const text = (...path: string[]): string => String(readPath(value, ["spec", ...path]) ?? "");
      return known(
        text("names", "kind"),
        text("group"),
        text("names", "plural"),
        text("scope") !== "Cluster",
      );
    });
  return [...STANDARD, ...custom];
}

export function findKind(kind: string, among: readonly Known[] = STANDARD): Known | undefined {
  return among.find((each) => each.kind === kind) ?? among.find((each) => parseKind(each.kind).kind === kind);
}

export function isClusterScoped(kind: string, among: readonly Known[] = STANDARD): boolean {
  return findKind(kind, among)?.namespaced === false;
}
