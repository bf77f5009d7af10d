export interface GroupKind {
  readonly kind: string;
  /** Empty for the core group. */
  readonly group: string;
}

/** A kind as a policy writes it. Without a group, it stands for that kind in any group, but see `needsGroup`. */
export interface KindName {
  readonly kind: string;
  readonly group?: string;
}

/** Where a kind is served. */
export interface Resource extends GroupKind {
  readonly version: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** podmark's own API group. */
export const GROUP = "podmark.dev";

export function v1Resource(kind: string, group: string, plural: string, namespaced = true): Resource {
  return { kind, group, version: "v1", plural, namespaced };
}

export const POD: Resource = v1Resource("Pod", "", "pods");
export const NAMESPACE: Resource = v1Resource("Namespace", "", "namespaces", false);
export const NODE: Resource = v1Resource("Node", "", "nodes", false);
export const SECRET: Resource = v1Resource("Secret", "", "secrets");
export const SERVICE: Resource = v1Resource("Service", "", "services");
export const CONFIG_MAP: Resource = v1Resource("ConfigMap", "", "configmaps");
export const DEPLOYMENT: Resource = v1Resource("Deployment", "apps", "deployments");
export const REPLICA_SET: Resource = v1Resource("ReplicaSet", "apps", "replicasets");
export const STATEFUL_SET: Resource = v1Resource("StatefulSet", "apps", "statefulsets");
export const DAEMON_SET: Resource = v1Resource("DaemonSet", "apps", "daemonsets");
export const JOB: Resource = v1Resource("Job", "batch", "jobs");
export const CRON_JOB: Resource = v1Resource("CronJob", "batch", "cronjobs");
export const REPLICATION_CONTROLLER: Resource = v1Resource(
  "ReplicationController",
  "",
  "replicationcontrollers",
);

/** Kinds that need no discovery. Their bare name never means a custom kind, such as Knative's Service. */
export const BUILT_IN: ReadonlyMap<string, Resource> = new Map(
  [
    POD,
    NAMESPACE,
    NODE,
    SECRET,
    DEPLOYMENT,
    REPLICA_SET,
    STATEFUL_SET,
    DAEMON_SET,
    JOB,
    REPLICATION_CONTROLLER,
    CRON_JOB,
    SERVICE,
    CONFIG_MAP,
    v1Resource("PersistentVolumeClaim", "", "persistentvolumeclaims"),
    v1Resource("PersistentVolume", "", "persistentvolumes", false),
  ].map((entry) => [entry.kind, entry]),
);

/** Kubernetes' common cluster-scoped kinds, for where there is no API server to ask. */
export const CLUSTER_SCOPED_KINDS: readonly string[] = [
  "Namespace",
  "Node",
  "PersistentVolume",
  "IngressClass.networking.k8s.io",
  "StorageClass.storage.k8s.io",
  "PriorityClass.scheduling.k8s.io",
  "ClusterRole.rbac.authorization.k8s.io",
  "ClusterRoleBinding.rbac.authorization.k8s.io",
];

export function builtInResource(name: KindName): Resource | undefined {
  const found = BUILT_IN.get(name.kind);
  return found !== undefined && kindMatches(name, found) ? found : undefined;
}

/** A custom kind may start in lower case, but `pod` and `deployments.apps` are kubectl's words for built-in ones. */
export function isLowerCaseBuiltIn({ kind, group }: KindName): boolean {
  return (
    /^[a-z]/.test(kind) &&
    [...BUILT_IN.values()].some(
      (known) =>
        [known.kind.toLowerCase(), known.plural].includes(kind.toLowerCase()) &&
        (group ?? known.group) === known.group,
    )
  );
}

/** Reads `Kind` or `Kind.group`. */
export function parseKind(text: string): KindName {
  const dot = text.indexOf(".");
  if (dot >= 0) return { kind: text.slice(0, dot), group: text.slice(dot + 1) };
  const group = BUILT_IN.get(text)?.group;
  return group === undefined ? { kind: text } : { kind: text, group };
}

export function formatKind({ kind, group }: KindName): string {
  return group ? `${kind}.${group}` : kind;
}

/** Argo has a Rollout too, and Calico an Installation. A bare name means theirs, even in a cluster that lacks it. */
export function needsGroup({ kind, group }: KindName): boolean {
  return group === GROUP && !kind.endsWith("MetadataPolicy");
}

export function kindMatches(name: KindName, actual: KindName): boolean {
  if (name.kind !== actual.kind) return false;
  return name.group === undefined ? !needsGroup(actual) : name.group === actual.group;
}

export function apiVersionOf({ group, version }: Resource): string {
  return group === "" ? version : `${group}/${version}`;
}

export function isCustom({ group }: GroupKind): boolean {
  return group.includes(".") && !group.endsWith(".k8s.io");
}

/** `Deployment` for `Deployment.apps`. */
export function bareKind(kind: string): string {
  return kind.replace(/\..*/, "");
}
