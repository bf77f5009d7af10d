// Everything that a plan reads, it reads through a `Reader`. There is one for a cluster
// (controller/read/reader.ts), for files (files/reader.ts) and for the archive (controller/archive/reader.ts).
import { type FieldPath, readPath } from "../object/field-path.js";
import type { KubeObject, MapName } from "../object/object.js";
import type { Settings } from "../policy/installation.js";
import type { TableShape } from "../table/config-map.js";

export type Cause =
  /** The read failed, or the files do not hold the object. */
  | "Unreadable"
  /** The object is still a manifest or a template, and this is decided when it is created. */
  | "NotCreated"
  /** The archive left it out. */
  | "NotRecorded"
  /** The files do not say which cluster they are for, or the user may not read the Installation. */
  | "NoInstallation"
  | "TableMissing"
  | "TableInvalid";

/** A class, so that no JSON in an object can pass for one. */
export class Unknown {
  readonly state = "Unknown";
  constructor(
    readonly cause: Cause,
    readonly message: string,
  ) {}
}

/** A field that a Pod's template leaves out and Kubernetes does not fill in. A webhook still may. */
export const NOT_IN_TEMPLATE: Unknown = new Unknown("NotCreated", "is known only in the cluster");

export interface Found<T> {
  readonly state: "Found";
  readonly value: T;
}

export const ABSENT = { state: "Absent" } as const;

/** Absent lets a rule try its next source. Unknown freezes the key. */
export type Answer<T> = Found<T> | typeof ABSENT | Unknown;

export function answerOf<T>(value: T | undefined): Answer<T> {
  return value === undefined ? ABSENT : { state: "Found", value };
}

export interface ListQuery {
  /** `Kind` or `Kind.group`. */
  readonly kind: string;
  /** Ignored for a cluster-scoped kind. */
  readonly namespace?: string;
}

export interface ObjectQuery extends ListQuery {
  readonly name: string;
}

/** A key to look up in the table that a ConfigMap holds. */
export interface RowQuery extends ObjectQuery {
  readonly row: TableShape & { readonly key: string };
}

/** The cluster-scoped kinds that a role in a namespace cannot grant. */
export type HiddenKind = "Installation" | "ClusterMetadataPolicy";

/** Answers at once, from what it already holds. The objects that it gives must never change. */
export interface Reader {
  readonly settings: Settings;
  /** The time to plan for, in milliseconds since the epoch. */
  readonly now: number;
  /** Remove even the keys that stay for the life of a Pod. */
  readonly uninstalling?: boolean;
  /** In a preview: what its user may not read. The keys that depend on it freeze. */
  readonly hidden?: readonly HiddenKind[];
  get(query: ObjectQuery): Answer<KubeObject>;
  list(query: ListQuery): Answer<readonly KubeObject[]>;
  row(query: RowQuery): Answer<string>;
  /** A field of the target, or of an object that `get` gave. Single values in a map may be `Unknown` too. */
  field(object: KubeObject, path: FieldPath): Answer<unknown>;
  /** Answers in place of `field` for a key that is compared or selected on, rather than read as a source. */
  readonly key?: Reader["field"];
}

export function readKey(reader: Reader, object: KubeObject, map: MapName, key: string): Answer<unknown> {
  return (reader.key ?? reader.field)(object, ["metadata", map, key]);
}

/** `Reader.field` for objects that are whole. */
export function wholeField(object: KubeObject, path: FieldPath): Answer<unknown> {
  return answerOf(readPath(object, path));
}

export function queryKey({
  kind,
  namespace = "",
  name = "",
}: ListQuery & { readonly name?: string }): string {
  return `${kind}/${namespace}/${name}`;
}
