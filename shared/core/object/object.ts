import { type GroupKind, type KindName, kindMatches, NAMESPACE } from "./kind.js";

export type StringMap = Readonly<Record<string, string>>;

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface ManagedFieldsEntry {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly fieldsV1?: unknown;
}

export interface ObjectMeta {
  readonly name: string;
  readonly generateName?: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: StringMap;
  readonly annotations?: StringMap;
  readonly ownerReferences?: readonly OwnerReference[];
  readonly managedFields?: readonly ManagedFieldsEntry[];
}

/** A Kubernetes object, whole or metadata only. `apiVersion` and `kind` are always its own. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

/** The manager of every write that podmark makes. */
export const FIELD_MANAGER = "podmark";

/** The annotation in which a client-side `kubectl apply` keeps its manifest. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export type MapName = "labels" | "annotations";

/** Names a key in a message, such as `label team`. */
export function describeKey({ map, key }: { readonly map: MapName; readonly key: string }): string {
  return `${map.slice(0, -1)} ${key}`;
}

export const MAP_NAMES: readonly MapName[] = ["labels", "annotations"];

/** `map[key]`, safe for keys such as `constructor`. */
export function own<T>(map: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  const value = map?.[key];
  return value !== undefined && Object.hasOwn(map as object, key) ? value : undefined;
}

/** `{ ...object, ...changes }`, for hot paths: V8 gives each object that starts with a spread a new shape. */
export function copyWith<T extends object>(object: T, changes: Partial<T>): T {
  return Object.assign({}, object, changes);
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function kindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): GroupKind {
  const slash = apiVersion.indexOf("/");
  return { kind, group: slash < 0 ? "" : apiVersion.slice(0, slash) };
}

/** Asked for every policy, so the group is worked out only when the name fits. */
export function isKind(kind: KindName, object: { apiVersion: string; kind: string }): boolean {
  return kind.kind === object.kind && kindMatches(kind, kindOf(object));
}

export function isAnyOf(kinds: readonly KindName[], object: KubeObject): boolean {
  for (const kind of kinds) if (isKind(kind, object)) return true;
  return false;
}

/** The link an owner chain follows: the controller reference, else the first one. */
export function followedOwner({ ownerReferences }: ObjectMeta): OwnerReference | undefined {
  return ownerReferences?.find((reference) => reference.controller) ?? ownerReferences?.[0];
}

/** Code-unit order: unlike `localeCompare`, the same on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Every Namespace has it, with its own name as the value. */
export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** The namespace that an object is in or, for a Namespace, that it is. */
export function namespaceNameOf(object: KubeObject): string | undefined {
  return isKind(NAMESPACE, object) ? object.metadata.name : object.metadata.namespace;
}

export function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind}/${metadata.name}`;
}

/** `namespace/name`, or the name alone for what has no namespace. */
export function qualifiedName({ namespace, name }: Pick<ObjectMeta, "namespace" | "name">): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

export function isFromHelm(object: KubeObject | undefined): boolean {
  return own(object?.metadata.labels, "app.kubernetes.io/managed-by") === "Helm";
}
