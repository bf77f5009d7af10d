import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../core/errors.js";
import { formatKind, type KindName, kindMatches, POD, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Collection } from "../../kube/api.js";
import { isTransient } from "../../kube/errors.js";
import { targetKinds, type View } from "../read/cluster.js";
import { type ClusterReader, createReader } from "../read/reader.js";
import { listTargets, type Unlisted } from "../read/targets.js";
import { CONCURRENCY } from "./pass.js";
import { type Planned, planObject } from "./target.js";

/** How long a survey plans before other work gets a turn. Its caller takes about as long again. */
const TURN_MS = 5;

/** A kind whose objects could not be looked at. */
export interface SkippedKind {
  readonly kind: KindName;
  readonly reason: "KindNotServed" | "Denied";
  readonly detail: string;
  /** Set when it may work next time. */
  readonly error?: unknown;
}

export interface SurveyOptions {
  /** Without it: all namespaces, and cluster-scoped objects. */
  readonly namespace?: string;
  /** Default: the kinds that policies target, and those that may carry a ledger. */
  readonly kinds?: readonly KindName[];
  /** Read specs too, whether or not a policy needs them. */
  readonly whole?: boolean;
  /** Skip any kind but Pod after a transient error, rather than throw it. */
  readonly tolerant?: boolean;
  /** To share sources with other work. */
  readonly reader?: ClusterReader;
}

export type SurveyPage<T = Planned> =
  { readonly collection: Collection; readonly items: readonly T[] } | { readonly skipped: SkippedKind };

function skip({ kind, resource, error }: Unlisted, tolerant: boolean): SkippedKind {
  if (error === undefined)
    return { kind, reason: "KindNotServed", detail: `the cluster serves no kind ${formatKind(kind)}` };
  const detail = messageOf(error);
  if (resource !== undefined && !isTransient(error)) return { kind: resource, reason: "Denied", detail };
  if (!tolerant || kindMatches(kind, POD)) throw error;
  return { kind, reason: "Denied", detail, error };
}

/** Asks for each page while the one before is in use. */
async function* readAhead<T>(pages: AsyncIterator<T>): AsyncGenerator<T> {
  for (let page = await pages.next(); !page.done; ) {
    const next = pages.next();
    // If the caller stops, no one waits for it.
    next.catch(() => {});
    yield page.value;
    page = await next;
  }
}

/**
 * Plans objects in order, a turn of the event loop at a time. One that needs no request is finished before the
 * next begins, which then finds their sources at hand. Those that wait for the server wait together.
 */
async function* inTurns<T extends object>(
  objects: readonly KubeObject[],
  planOne: (object: KubeObject) => Promise<T>,
): AsyncGenerator<T[]> {
  const queue = objects.values();
  for (let next = queue.next(); !next.done; await setImmediate()) {
    const started: Promise<T>[] = [];
    let nextTurn = setImmediate();
    for (
      let waiting = 0, spent = 0;
      !next.done && waiting < CONCURRENCY && spent < TURN_MS;
      next = queue.next()
    ) {
      const began = performance.now();
      const planned = planOne(next.value);
      started.push(planned);
      if (await Promise.race([planned, nextTurn])) spent += performance.now() - began;
      else [waiting, nextTurn] = [waiting + 1, setImmediate()];
    }
    yield await Promise.all(started);
  }
}

/** Plans every target as the handlers would, up to a page at a time, and writes nothing. */
export function survey(view: View, options: SurveyOptions = {}): AsyncGenerator<SurveyPage> {
  return visitTargets(view, options, (object, reader) => planObject({ view, reader }, object));
}

/** Calls `visit` for every target, while the reader has that target's sources at hand. */
export async function* visitTargets<T extends object>(
  view: View,
  options: SurveyOptions,
  visit: (object: KubeObject, reader: ClusterReader) => Promise<T>,
): AsyncGenerator<SurveyPage<T>> {
  const { namespace, whole, tolerant = false, reader = createReader(view) } = options;
  const kinds = options.kinds ?? targetKinds(view.policies, view.installation);
  const collectionOf = (resource: Resource): Collection =>
    whole ? { resource, namespace } : reader.targets(resource, namespace);
  let followed: { collection: Collection; moveTo(target: KubeObject): void } | undefined;
  for await (const page of readAhead(listTargets(view, { kinds, collectionOf, ledgers: reader.ledgers }))) {
    if (!("items" in page)) {
      yield { skipped: skip(page, tolerant && !view.signal?.aborted) };
      continue;
    }
    const { collection } = page;
    if (followed?.collection !== collection) followed = { collection, moveTo: reader.follow(collection) };
    const { moveTo } = followed;
    const planOne = (object: KubeObject): Promise<T> => {
      moveTo(object);
      return visit(object, reader);
    };
    for await (const items of inTurns(page.items, planOne)) yield { collection, items };
  }
}
