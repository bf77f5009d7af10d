// Cuts objects down to what the planner read of them. Pure.

import type { ObjectQuery } from "../../core/input/reader.js";
import { UNRECORDED } from "../../core/input/unrecorded.js";
import {
  encodeLedger,
  LEDGER_KEY,
  type Ledger,
  type LedgerEntry,
  readLedger,
} from "../../core/ledger/ledger.js";
import { isApply, managersOf, ownershipOf } from "../../core/ledger/ownership.js";
import { bytesBesideLedger } from "../../core/ledger/size.js";
import { digest } from "../../core/object/digest.js";
import { type FieldPath, readPath, samePath } from "../../core/object/field-path.js";
import { type FieldPattern, fixedPart, patternsMeet } from "../../core/object/field-pattern.js";
import { kindMatches, NAMESPACE, NODE, POD } from "../../core/object/kind.js";
import {
  FIELD_MANAGER,
  isAnyOf,
  isRecord,
  type KubeObject,
  kindOf,
  MAP_NAMES,
  type MapName,
  own,
  type StringMap,
} from "../../core/object/object.js";
import { podSelectorOf } from "../../core/object/pod-selectors.js";
import { keyListOf, mayHaveLedger, wroteLast } from "../../core/plan/allowed-keys.js";
import { lacksRoom, UNRECORDED_BYTES } from "../../core/plan/room.js";
import { copies } from "../../core/plan/rules.js";
import type { Obstacle, Plan } from "../../core/plan/types.js";
import {
  type Dependency,
  dependenciesOf,
  fieldsReadBy,
  isReadFrom,
  NODE_NAME,
} from "../../core/policy/dependencies.js";
import type { Settings } from "../../core/policy/installation.js";
import type { ValidPolicy } from "../../core/policy/policy.js";
import { partsOf } from "./parts.js";
import type { RecordedObject } from "./records.js";
import { mask, type Secrets } from "./redact.js";

export interface Scope {
  readonly policies: readonly ValidPolicy[];
  readonly settings: Settings;
  readonly secrets: Secrets;
}

/** What some policies read of one object. */
interface Reads {
  readonly paths: readonly FieldPath[];
  /** Those of expressions. */
  readonly patterns: readonly FieldPattern[];
  /** Whether they take the value of this key from the map at this path. */
  takes(path: FieldPath, key: string): boolean;
}

const KEPT: readonly unknown[] = ["name", "namespace", "uid", ...MAP_NAMES];
const ANNOTATIONS: FieldPath = ["metadata", "annotations"];

/** Whether a path leads into the metadata that every record has. */
export function isAlwaysRecorded(path: FieldPath): boolean {
  return path[0] === "metadata" && KEPT.includes(path[1]);
}

function isInEveryRecord(pattern: FieldPattern): boolean {
  const path = fixedPart(pattern);
  return isAlwaysRecorded(path) || path[0] === "kind" || path[0] === "apiVersion";
}

/** A policy that did not match may still have read the target, for its conditions. */
function fieldsOfTarget(
  object: KubeObject,
  { matched }: Plan,
  policies: readonly ValidPolicy[],
): Dependency[] {
  return policies.flatMap((policy) => {
    const { id, target } = policy;
    const isMatch = matched.includes(id);
    if (!isMatch && !isAnyOf(target.kinds, object)) return [];
    return dependenciesOf(policy).fields.filter(
      ({ origin, use }) => origin === "self" && (isMatch || use === "Condition"),
    );
  });
}

function readsOf({ settings, secrets }: Scope, all: readonly Dependency[]): Reads {
  // Selectors and references read labels and owners, which every record has.
  const fields = all.filter((field) => field.use === "Value" || field.use === "Condition");
  const paths = fields.flatMap(({ path, pattern }) => (pattern ? [] : [path]));
  const patterns = fields.flatMap(({ pattern }) => pattern ?? []);
  const rules = fields.flatMap(({ copy }) => copy ?? []);
  return {
    paths: paths.filter((path, index) => paths.findIndex((other) => samePath(path, other)) === index),
    patterns,
    takes: (path, key) =>
      (paths.some((read) => samePath(read, [...path, key])) ||
        patterns.some((read) => patternsMeet(read, { steps: [...path, key], depth: "Scalar" })) ||
        rules.some((rule) => samePath(rule.from.path, path) && copies(rule, key, settings))) &&
      !secrets.field([...path, key]) &&
      (path.at(-1) === "labels" || !secrets.key("annotations", key)),
  };
}

function mapValues<T, U>(
  map: Readonly<Record<string, T>>,
  to: (key: string, value: T) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, to(key, value)]));
}

/** Never more than one level: a rule can use nothing deeper. */
function cutField(object: KubeObject, path: FieldPath, reads: Reads, secrets: Secrets): unknown {
  const flat = (value: unknown): unknown => (typeof value === "object" && value !== null ? [] : value);
  const found = readPath(object, path);
  if (found !== undefined && secrets.field(path)) return UNRECORDED;
  if (!isRecord(found)) return flat(found);
  return mapValues(found, (key, value) =>
    value === null || reads.takes(path, key) ? flat(value) : UNRECORDED,
  );
}

function cut(
  object: KubeObject,
  reads: Reads,
  secrets: Secrets,
  kept: readonly string[] = [],
): RecordedObject {
  const { name, namespace, uid, deletionTimestamp, labels, annotations, ownerReferences } = object.metadata;
  const fields = reads.paths
    .filter((path) => !isAlwaysRecorded(path))
    .map((path) => ({ path: [...path], value: cutField(object, path, reads, secrets) }));
  const keep = (key: string, value: string): string =>
    key !== LEDGER_KEY && (kept.includes(key) || reads.takes(ANNOTATIONS, key)) ? value : UNRECORDED;
  return {
    apiVersion: object.apiVersion,
    kind: object.kind,
    metadata: {
      name,
      namespace,
      uid,
      deletionTimestamp,
      labels,
      annotations: annotations && mapValues(annotations, keep),
      ownerReferences: ownerReferences?.map(({ apiVersion, kind, name, uid, controller }) => ({
        apiVersion,
        kind,
        name,
        uid,
        controller,
      })),
    },
    fields: fields.length > 0 ? fields : undefined,
    parts: partsOf(
      object,
      reads.patterns.filter((pattern) => !isInEveryRecord(pattern)),
      secrets,
    ),
  };
}

/** A ledger that cannot be read could hold anything, so one with the same fault takes its place. */
function unreadableLedger({ reason }: Obstacle, { metadata }: KubeObject): string {
  if (reason !== "LedgerTooNew") return UNRECORDED;
  return JSON.stringify({ v: readPath(JSON.parse(own(metadata.annotations, LEDGER_KEY) ?? "{}"), ["v"]) });
}

function withLedgerText(annotations: StringMap = {}, ledger: string | undefined): StringMap | undefined {
  const { [LEDGER_KEY]: _, ...others } = annotations;
  if (ledger !== undefined) return { ...others, [LEDGER_KEY]: ledger };
  return Object.keys(others).length > 0 ? others : undefined;
}

/** Of `managedFields`, only which of the ledger's keys someone has applied and, where it counts, which podmark wrote. */
function managersOfKeys(object: KubeObject, ledger: Ledger): RecordedObject["metadata"]["managedFields"] {
  const listed = keyListOf(kindOf(object)) !== undefined && object.metadata.managedFields !== undefined;
  const entries = MAP_NAMES.flatMap((map) =>
    [...ledger[map].keys()].flatMap((key) => {
      const fieldsV1 = { "f:metadata": { [`f:${map}`]: { [`f:${key}`]: {} } } };
      if (managersOf(object, map, key).some(isApply)) return { operation: "Apply", fieldsV1 };
      return listed && wroteLast(object, map, key)
        ? { manager: FIELD_MANAGER, operation: "Update", fieldsV1 }
        : [];
    }),
  );
  return listed || entries.length > 0 ? entries : undefined;
}

export function cutTarget(
  object: KubeObject,
  plan: Plan,
  scope: Scope,
  isSecret: (map: MapName, key: string) => boolean,
): RecordedObject {
  const reads = readsOf(scope, fieldsOfTarget(object, plan, scope.policies));
  // Without a spec, only its metadata was fetched.
  const node = kindMatches(POD, kindOf(object)) && object.spec !== undefined ? [NODE_NAME] : [];
  const planned = plan.keys.filter(({ map, key }) => map === "annotations" && !isSecret(map, key));
  const recorded = cut(
    object,
    { takes: reads.takes, patterns: reads.patterns, paths: [...reads.paths, ...node] },
    scope.secrets,
    planned.map(({ key }) => key),
  );
  const { metadata } = recorded;
  const ledger = readLedger(object);
  if ("reason" in ledger) {
    metadata.annotations = withLedgerText(metadata.annotations, unreadableLedger(ledger, object));
    return recorded;
  }

  const entries = { labels: new Map<string, LedgerEntry>(), annotations: new Map<string, LedgerEntry>() };
  for (const map of MAP_NAMES) {
    for (const [key, entry] of ledger[map]) {
      const hidden = isSecret(map, key) || (map === "annotations" && plan.keys.length === 0);
      entries[map].set(key, entry);
      if (!hidden) continue;
      const value = own(object.metadata[map], key);
      const ours = value !== undefined && digest(value) === entry.hash;
      if (value !== undefined && (ours || map === "annotations"))
        metadata[map] = { ...metadata[map], [key]: UNRECORDED };
      // A hash gives a short value away. This one still says whether the value is ours.
      const hash = entry.hash && (ours ? digest(UNRECORDED) : UNRECORDED);
      entries[map].set(key, { ...entry, hash, was: map === "labels" ? entry.was : mask(entry.was) });
    }
  }
  metadata.annotations = withLedgerText(metadata.annotations, encodeLedger(entries, object));
  metadata.managedFields = managersOfKeys(object, ledger);
  if (plan.keys.some(lacksRoom)) {
    const value = bytesBesideLedger(object.metadata.annotations) - bytesBesideLedger(metadata.annotations);
    recorded.fields = [...(recorded.fields ?? []), { path: [...UNRECORDED_BYTES], value }];
  }
  return recorded;
}

function selectorOf(object: KubeObject): RecordedObject["spec"] {
  const requirements = podSelectorOf(object);
  if (requirements === undefined) return undefined;
  const selector = readPath(object.spec, ["selector"]);
  const plain = isRecord(selector) && Object.values(selector).every((value) => typeof value === "string");
  return { selector: plain ? selector : { matchExpressions: requirements } };
}

/** Only the selector guard lists a kind. */
export function cutListed(object: KubeObject): RecordedObject {
  const { name, namespace, uid } = object.metadata;
  return {
    apiVersion: object.apiVersion,
    kind: object.kind,
    metadata: { name, namespace, uid },
    spec: selectorOf(object),
  };
}

/** A source is stored as the planner sees it: as it would be without podmark. */
export function cutSource(object: KubeObject, query: ObjectQuery, scope: Scope): RecordedObject {
  const { apiVersion, kind } = object;
  const spec = selectorOf(object);
  // A query for an owner carries its dependent's namespace, even when the owner is a Node.
  const mayBeOwner = ![NAMESPACE.kind, NODE.kind].includes(query.kind) || query.namespace !== undefined;
  const reads = readsOf(
    scope,
    fieldsReadBy(scope.policies).filter(
      (field) => isReadFrom(field, "Other", kindOf(object)) && (field.kind !== undefined || mayBeOwner),
    ),
  );
  if (!mayHaveLedger(object, scope.settings)) return cut(object, reads, scope.secrets);
  const ownership = ownershipOf(object);
  if (!("reason" in ownership)) return { ...cut(ownership.base, reads, scope.secrets), spec };
  const annotations = { [LEDGER_KEY]: unreadableLedger(ownership, object) };
  return { apiVersion, kind, metadata: { ...cut(object, reads, scope.secrets).metadata, annotations }, spec };
}
