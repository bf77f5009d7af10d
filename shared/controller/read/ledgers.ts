import { messageOf, UserError } from "../../core/errors.js";
import {
  companionOf,
  companionResource,
  KIND_LABEL,
  specOf,
  takesCompanion,
  withCompanion,
} from "../../core/ledger/companion.js";
import { EMPTY_LEDGER, withLedger } from "../../core/ledger/ledger.js";
import { ledgerFilter } from "../../core/ledger/trust.js";
import { isAnyOf, type KubeObject, kindOf, type ObjectMeta } from "../../core/object/object.js";
import { keyListOf } from "../../core/plan/allowed-keys.js";
import type { CompanionSpec } from "../../core/policy/ledger-schema.js";
import type { Collection } from "../../kube/api.js";
import { ApiError, failureOf } from "../../kube/errors.js";
import { applyObject, createObject, deleteObject, getObject, listAll } from "../../kube/objects.js";
import { targetKinds, type View } from "./cluster.js";
import { READS_BEFORE_A_LIST } from "./fetcher.js";

const MAX_TORN_READS = 5;

/** An object as the API server holds it. */
export interface Stored {
  readonly object: KubeObject;
  /** Whether its ledger belongs in a companion. Under an older chart or older CRDs, it stays in the annotation. */
  readonly external: boolean;
  readonly companion?: KubeObject;
}

/** One batch's reads and writes of ledgers. */
export interface Ledgers {
  /** Reads the companions of a whole collection, before its objects are listed. */
  preload(collection: Collection): Promise<void>;
  /** The object as the planner takes it, with all of its ledger that can be believed in the annotation. */
  attach(object: KubeObject): Promise<KubeObject>;
  /** `attach`, with the companion read again. */
  reattach(object: KubeObject): Promise<KubeObject>;
  /** `attach`, for an object that podmark may be writing to meanwhile. Undefined if it is gone. */
  attachSource(object: KubeObject, collection: Collection): Promise<KubeObject | undefined>;
  /** `attachSource` for a survey of the whole cluster, with one list of companions for each kind. */
  attachListed(object: KubeObject, collection: Collection): Promise<KubeObject | undefined>;
  /** What an attached object was made from. */
  storedOf(attached: KubeObject): Stored;
  /** Writes an attached object's companion or, without `spec`, deletes it. Throws Conflict unless it is still `known`. */
  save(
    object: KubeObject,
    spec: CompanionSpec | undefined,
    known: KubeObject | undefined,
  ): Promise<KubeObject | undefined>;
  /** Deletes the listed companions whose object was deleted with `--cascade=orphan`. */
  collectOrphans(): Promise<void>;
  /** Says so if there are companions that could not be read. */
  warning(): string | undefined;
}

/** Without its companions, podmark takes its own keys for someone else's. A `strict` caller must not go on then. */
export function createLedgers(
  { connection, installation, policies, signal }: View,
  strict: boolean,
): Ledgers {
  const believe = ledgerFilter(policies, installation);
  const origins = new WeakMap<KubeObject, Stored>();
  /** By UID: the companions that were read by name, or written. These are newer than any list. */
  const singles = new Map<string, Promise<KubeObject | undefined>>();
  const lists = new Map<string, Promise<ReadonlyMap<string, KubeObject>>>();
  const reads = new Map<string, number>();
  const written = targetKinds(policies, installation);
  /** By UID: an attached object's metadata from before this batch changed its companion. */
  const pinned = new Map<string | undefined, ObjectMeta>();
  let external = true;
  let gap: string | undefined;

  function orInline(error: unknown): undefined {
    if (failureOf(error) !== "Forbidden" && failureOf(error) !== "NotFound") throw error;
    if (installation.hasCompanions) {
      gap = `cannot read podmark's ledgers: ${messageOf(error)}; apply the CRDs, and grant get and list on ledgers and clusterledgers`;
      if (strict) throw new UserError(gap);
    }
    external = false;
  }

  function list(
    kind: string,
    namespaced: boolean,
    namespace?: string,
  ): Promise<ReadonlyMap<string, KubeObject>> {
    const collection = {
      resource: companionResource(namespaced),
      namespace,
      labelSelector: `${KIND_LABEL}=${kind}`,
    };
    const listed =
      lists.get(`${kind}/${namespace}`) ??
      listAll(connection, collection, signal)
        .catch(orInline)
        .then((items) => new Map(items?.map((item) => [item.metadata.name, item])));
    lists.set(`${kind}/${namespace}`, listed);
    return listed;
  }

  function get({ metadata: { namespace, uid = "" } }: KubeObject): Promise<KubeObject | undefined> {
    const resource = companionResource(namespace !== undefined);
    const read = getObject(connection, { resource, namespace }, uid, signal).catch(orInline);
    singles.set(uid, read);
    return read;
  }

  async function find(object: KubeObject): Promise<KubeObject | undefined> {
    const { kind, metadata } = object;
    const { namespace, uid = "" } = metadata;
    if (singles.has(uid)) return singles.get(uid);
    const id = `${kind}/${namespace}`;
    const listed = lists.get(id) ?? lists.get(`${kind}/undefined`);
    reads.set(id, (reads.get(id) ?? 0) + 1);
    if (!listed && (reads.get(id) ?? 0) <= READS_BEFORE_A_LIST) return get(object);
    return (await (listed ?? list(kind, namespace !== undefined, namespace))).get(uid);
  }

  async function attachWith(object: KubeObject, read: typeof find): Promise<KubeObject> {
    const isTaken = takesCompanion(kindOf(object));
    const companion = isTaken && external ? await read(object) : undefined;
    // No release has written the annotation on a Namespace or a Node, so one that is there is someone else's.
    const isForeign = external && keyListOf(kindOf(object)) !== undefined;
    const attached = withCompanion(
      isForeign ? withLedger(object, EMPTY_LEDGER) : believe(object),
      specOf(companion),
    );
    if (isTaken || attached !== object)
      origins.set(attached, { object, companion, external: isTaken && external });
    return attached;
  }

  /** An object and its companion take two reads. A write between them would make podmark's keys look like others'. */
  async function attachSource(object: KubeObject, collection: Collection): Promise<KubeObject | undefined> {
    if (!isAnyOf(written, object))
      return keyListOf(collection.resource) ? withLedger(object, EMPTY_LEDGER) : object;
    if (collection.resource.namespaced) {
      const attached = await attachWith(object, find);
      const metadata = pinned.get(object.metadata.uid);
      return metadata ? { ...object, metadata } : attached;
    }
    // Another batch writes cluster-scoped objects, so only reading again can tell.
    for (let before: KubeObject | undefined = object, tries = 0; before !== undefined; tries++) {
      if (tries === MAX_TORN_READS) throw new ApiError("it keeps changing", { status: 409 });
      const attached = await attachWith(before, get);
      const after = await getObject(connection, collection, object.metadata.name, signal);
      if (after?.metadata.resourceVersion === before.metadata.resourceVersion) return attached;
      before = after;
    }
    return undefined;
  }

  /** Each write is guarded: one that timed out may still land, after later ones. */
  async function write(...[object, spec, known]: Parameters<Ledgers["save"]>): ReturnType<Ledgers["save"]> {
    const { namespace, uid: name = "" } = object.metadata;
    const resource = companionResource(namespace !== undefined);
    const guard = { uid: known?.metadata.uid, resourceVersion: known?.metadata.resourceVersion };
    if (spec === undefined)
      return deleteObject(connection, { resource, namespace, name }, guard).then(() => undefined);
    const companion = companionOf(object, spec);
    const guarded = { ...companion, metadata: { ...companion.metadata, ...guard } };
    return (known ? applyObject : createObject)(connection, resource, guarded, { signal });
  }

  async function preload({ resource, namespace }: Collection): Promise<void> {
    if (takesCompanion(resource) && external) await list(resource.kind, resource.namespaced, namespace);
  }

  return {
    attachSource,
    preload,
    async attachListed(object, collection) {
      if (!isAnyOf(written, object)) return attachSource(object, collection);
      await preload({ resource: collection.resource });
      return attachWith(object, find);
    },
    warning: () =>
      gap && `${gap}. Until then, podmark's keys on objects other than Pods look like someone else's`,
    attach: (object) => attachWith(object, find),
    reattach: (object) => attachWith(object, get),
    storedOf: (attached) => origins.get(attached) ?? { object: attached, external: false },
    async save(object, spec, known) {
      const { uid = "" } = object.metadata;
      if (!pinned.has(uid)) pinned.set(uid, object.metadata);
      const saved = await write(object, spec, known);
      singles.set(uid, Promise.resolve(saved));
      return saved;
    },
    async collectOrphans() {
      for (const listed of lists.values()) {
        for (const { metadata } of (await listed.catch(() => undefined))?.values() ?? []) {
          const { name, namespace, ownerReferences } = metadata;
          const resource = companionResource(namespace !== undefined);
          if (ownerReferences === undefined) await deleteObject(connection, { resource, namespace, name });
        }
      }
    },
  };
}
