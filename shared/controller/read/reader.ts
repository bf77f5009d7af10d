import { messageOf } from "../../core/errors.js";
import type { Answer, ListQuery, ObjectQuery, Reader } from "../../core/input/reader.js";
import { ABSENT, answerOf, queryKey, Unknown, wholeField } from "../../core/input/reader.js";
import { rowIn, withTables } from "../../core/input/snapshot.js";
import { type Read, traced } from "../../core/input/trace.js";
import { builtInResource, kindMatches, NODE, parseKind, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { isCluster } from "../../core/plan/inputs.js";
import { fieldsReadBy, isReadFrom, readsBody } from "../../core/policy/dependencies.js";
import { evaluated } from "../../core/policy/policy.js";
import type { Collection } from "../../kube/api.js";
import { failureOf, isTransient } from "../../kube/errors.js";
import { getObject, listAll } from "../../kube/objects.js";
import { ambiguity, type View } from "./cluster.js";
import { createFetcher } from "./fetcher.js";
import { createFollower } from "./follower.js";
import { createLedgers, type Ledgers } from "./ledgers.js";

export interface Computed<T> {
  readonly result: T;
  /** What the result was made from. */
  readonly reads: readonly Read[];
  /** The error of a read that may work next time. */
  readonly error?: unknown;
}

/** Feeds the pure planner from the API server, reading each object at most once, except in a survey. */
export interface ClusterReader {
  /** Runs `work`, fetches what it asked for and did not get, and runs it again until nothing is missing. */
  compute<T>(work: (reader: Reader) => T): Promise<Computed<T>>;
  /** How to read targets of a kind: metadata only, unless a policy needs more. */
  targets(resource: Resource, namespace: string | undefined): Collection;
  /**
   * For a survey, which takes `targets` in the server's order and passes each to the returned function before
   * it plans. Sources are then listed beside the targets, and forgotten once those have moved on.
   */
  follow(targets: Collection): (target: KubeObject) => void;
  readonly ledgers: Ledgers;
}

interface Outcome<T> {
  readonly answer: Answer<T>;
  readonly error?: unknown;
}

interface Entry<T> {
  /** An answer, or the request that will bring it. */
  known: Outcome<T> | Promise<void>;
  readonly verb: Read["verb"];
  readonly namespace: string | undefined;
  /** Whether it was asked for since the reader last forgot. */
  isUsed: boolean;
}

/** One run of `compute`'s work. */
interface Round {
  readonly waits: Promise<void>[];
  error?: unknown;
}

/** The targets of a survey after which unused sources are forgotten. */
const FORGET_AFTER = 500;

const NOT_FETCHED = new Unknown("Unreadable", "not read yet");

const NOT_YOURS = new Unknown("Unreadable", "you may not read it, though podmark may");
const NO_CLUSTER = new Unknown("NoInstallation", "is in the Installation, which you may not read");

const fieldWithoutCluster: Reader["field"] = (object, path) =>
  isCluster(object) ? NO_CLUSTER : wholeField(object, path);

function failed(error: unknown, { hidden }: View): Outcome<never> {
  if (hidden && failureOf(error) === "Forbidden") return { answer: NOT_YOURS };
  const advice = failureOf(error) === "Forbidden" ? "; grant podmark get, list and watch on that kind" : "";
  return {
    answer: new Unknown("Unreadable", messageOf(error) + advice),
    error: isTransient(error) ? error : undefined,
  };
}

/** Cluster-scoped sources stay. So do the current namespace's lists and tables, which cost more to read again. */
function forgetUnused(cache: Map<string, Entry<unknown>>, current: string | undefined): void {
  for (const [key, entry] of cache) {
    const { verb, namespace, isUsed } = entry;
    if (!isUsed && namespace !== undefined && (verb === "get" || namespace !== current)) cache.delete(key);
    entry.isUsed = false;
  }
}

/** Stands between the reader and each read of a named object or, without `name`, of a list. */
export type ReadThrough = <T>(
  collection: Collection,
  name: string | undefined,
  load: () => Promise<T | undefined>,
) => Promise<T | undefined>;

const LIVE: ReadThrough = (_collection, _name, load) => load();

export function fetchTable(
  { connection, signal }: View,
  collection: Collection,
  name: string,
  through: ReadThrough = LIVE,
): Promise<KubeObject | undefined> {
  const byName = { ...collection, fieldSelector: `metadata.name=${name}` };
  return through(byName, name, () => getObject(connection, collection, name, signal));
}

export interface ReaderOptions {
  /** For work that writes. See `createLedgers`. */
  readonly strict?: boolean;
  /** For the webhook's cache. */
  readonly through?: ReadThrough;
  /** What `through` could answer without waiting. Each wait makes the planner run once more. */
  readonly atHand?: <T>(collection: Collection, name: string | undefined) => T | undefined;
}

export function createReader(
  view: View,
  { strict = false, through = LIVE, atHand }: ReaderOptions = {},
): ClusterReader {
  const { connection, catalog, installation, policies, tables, signal } = view;
  const needsNodeBody = fieldsReadBy(policies).some(
    (field) => isReadFrom(field, "Other", NODE) && readsBody(field),
  );
  const ledgers = createLedgers(view, strict);
  const objects = new Map<string, Entry<KubeObject>>();
  const lists = new Map<string, Entry<KubeObject[]>>();
  let sources = { fetch: createFetcher(view), attach: ledgers.attachSource };
  /** Work is synchronous, so only one round runs at a time. */
  let round: Round = { waits: [] };

  async function fetch<T>(
    { kind, namespace }: ListQuery,
    from: (collection: Collection) => Promise<T | undefined>,
  ): Promise<Answer<T>> {
    const resolved = await catalog.resolve(parseKind(kind));
    if (resolved.found === "several") return new Unknown("Unreadable", ambiguity({ kind }, resolved.groups));
    if (resolved.found === "none" || (resolved.resource.namespaced && namespace === undefined)) return ABSENT;
    return answerOf(await from(collectionOf(resolved.resource, namespace)));
  }

  function collectionOf(resource: Resource, namespace: string | undefined): Collection {
    const metadataOnly = kindMatches(NODE, resource) && !needsNodeBody;
    return { resource, namespace: resource.namespaced ? namespace : undefined, metadataOnly };
  }

  /** Other kinds have to wait for discovery in any case. */
  function withoutWaiting<T>({
    kind,
    namespace,
    name,
  }: ListQuery & { name?: string }): Outcome<T> | undefined {
    const resource = atHand && builtInResource(parseKind(kind));
    const value = resource && atHand<T>(collectionOf(resource, namespace), name);
    return value === undefined ? undefined : { answer: answerOf(value) };
  }

  function read<T, Query extends ListQuery>(
    cache: Map<string, Entry<T>>,
    verb: Read["verb"],
    query: Query,
    load: (collection: Collection, query: Query) => Promise<T | undefined>,
  ): Answer<T> {
    const key = queryKey(query);
    let entry = cache.get(key);
    if (entry === undefined) {
      const known =
        withoutWaiting<T>(query) ??
        fetch(query, (collection) => load(collection, query))
          .then(
            (answer) => ({ answer }),
            (error: unknown) => failed(error, view),
          )
          .then((outcome) => {
            added.known = outcome;
          });
      const added: Entry<T> = { known, verb, namespace: query.namespace, isUsed: true };
      cache.set(key, added);
      entry = added;
    }
    entry.isUsed = true;
    if (entry.known instanceof Promise) {
      round.waits.push(entry.known);
      return NOT_FETCHED;
    }
    round.error ??= entry.known.error;
    return entry.known.answer;
  }

  const loadSource = (collection: Collection, { name }: ObjectQuery): Promise<KubeObject | undefined> =>
    through(collection, name, async () => {
      const object = await sources.fetch(collection, name);
      return object && sources.attach(object, collection);
    });
  const loadList = (collection: Collection): Promise<KubeObject[] | undefined> =>
    through(collection, undefined, () => listAll(connection, collection, signal));
  // Tables are large, and may be granted by name alone, so they are never listed.
  const loadTable = (collection: Collection, { name }: ObjectQuery): Promise<KubeObject | undefined> =>
    fetchTable(view, collection, name, through);

  const reader = withTables(
    {
      settings: installation.settings,
      now: view.now,
      uninstalling: installation.uninstalling,
      hidden: view.hidden,
      get: (query) => read(objects, "get", query, loadSource),
      list: (query) => read(lists, "list", query, loadList),
      row: (query) => rowIn(read(objects, "row", query, loadTable), query),
      field: view.hidden?.includes("Installation") ? fieldWithoutCluster : wholeField,
    },
    tables,
  );

  return {
    ledgers,

    async compute(work) {
      // This ends: each round fetches at least one new object, and a plan asks for finitely many.
      for (;;) {
        const reads: Read[] = [];
        round = { waits: [] };
        const result = work(traced(reader, reads));
        if (round.waits.length === 0) return { result, reads, error: round.error };
        await Promise.all(round.waits);
      }
    },

    follow({ namespace }) {
      const isClusterWide = namespace === undefined;
      const follower = createFollower(view, isClusterWide);
      // Companions must be about as old as their objects, so the sources do not share the targets' lists of them.
      const attach = isClusterWide ? createLedgers(view, strict).attachListed : ledgers.attachSource;
      sources = { fetch: follower.fetch, attach };
      let targets = 0;
      return ({ metadata }) => {
        follower.moveTo(metadata);
        if (++targets % FORGET_AFTER !== 0) return;
        forgetUnused(objects, metadata.namespace);
        forgetUnused(lists, metadata.namespace);
      };
    },

    targets(resource, namespace) {
      const aimed = evaluated(policies).filter(({ target }) =>
        target.kinds.some((kind) => kindMatches(kind, resource)),
      );
      const needsBody = fieldsReadBy(aimed).some(
        (field) => isReadFrom(field, "Target", resource) && readsBody(field),
      );
      return { resource, namespace, metadataOnly: !needsBody };
    },
  };
}
