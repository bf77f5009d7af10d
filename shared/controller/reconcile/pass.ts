import pLimit, { type LimitFunction } from "p-limit";
import { messageOf } from "../../core/errors.js";
import { formatKind, type KindName, POD, type Resource } from "../../core/object/kind.js";
import { compareText, followedOwner, type KubeObject, kindOf } from "../../core/object/object.js";
import type { Clock } from "../../core/time/clock.js";
import { type Announcement, announce } from "../../kube/announce.js";
import type { Collection } from "../../kube/api.js";
import { failureOf, isTransient } from "../../kube/errors.js";
import type { Logger } from "../log.js";
import { targetKinds, type View } from "../read/cluster.js";
import type { ApplyContext } from "../write/write.js";
import type { Enqueue } from "./jobs.js";
import { createReport, type Report } from "./report.js";
import { combine, DONE, failed, type Result } from "./result.js";
import { type Decision, reconcileObject, targetContext } from "./target.js";

/** Requests in flight. One API server's write rate stops growing about here. */
export const CONCURRENCY = 16;

/**
 * The same, until a write has come back quickly. The API server limits a client's requests in flight, so those
 * that wait for one namespace's slow webhook would hold up the writes to every other.
 */
const FIRST_CONCURRENCY = 4;
const QUICK_MS = 1000;

export interface PassContext {
  readonly clock: Clock;
  readonly log: Logger;
  /** Sees every decision, for metrics. */
  readonly observe?: (decision: Decision) => void;
}

/** One batch's work in one namespace, or on cluster-scoped objects. */
export interface Pass extends PassContext, ApplyContext {
  readonly namespace: string | undefined;
  readonly enqueue: Enqueue;
  /** Whether another event waits for this batch to end. Absent where the queue cannot tell. */
  readonly isAwaited?: () => boolean;
  readonly report: Report;
  readonly limit: LimitFunction;
  /** The kinds of the controllers of the Pods seen so far. */
  readonly controllers: Set<string>;
}

export function startPass(
  view: View,
  context: PassContext & Pick<Pass, "namespace" | "enqueue" | "isAwaited">,
): Pass {
  const state = { report: createReport(context.log), controllers: new Set<string>() };
  return { ...context, ...targetContext(view, context.clock), ...state, limit: pLimit(FIRST_CONCURRENCY) };
}

/** The served kinds that can be targets, in a namespace or outside any, sorted by name. The result says if discovery hid some. */
export async function servedKinds(
  view: View,
  namespaced: boolean,
): Promise<{ resources: Resource[]; result: Result }> {
  const served = new Map<string, Resource>();
  let result = DONE;
  for (const kind of targetKinds(view.policies, view.installation)) {
    try {
      const resolved = await view.catalog.resolve(kind);
      if (resolved.found === "one" && resolved.resource.namespaced === namespaced)
        served.set(formatKind(resolved.resource), resolved.resource);
    } catch (error) {
      result = combine(result, failed(error));
    }
  }
  return { resources: [...served].sort(([a], [b]) => compareText(a, b)).map(([, kind]) => kind), result };
}

/**
 * Reconciles attached objects of one kind concurrently, and reports each decision. It starts no more once
 * `stopsAt` holds for the number that it has started.
 */
export async function reconcileAll(
  pass: Pass,
  collection: Collection,
  objects: readonly KubeObject[],
  stopsAt?: (started: number) => boolean,
): Promise<Decision[]> {
  let isStopped = false;
  const decisions = await pass.limit.map(objects, async (object, index) => {
    isStopped ||= stopsAt?.(index) ?? false;
    if (isStopped) return undefined;
    const owner = followedOwner(object.metadata);
    if (owner?.controller && collection.resource === POD) pass.controllers.add(formatKind(kindOf(owner)));
    const began = pass.clock.now();
    const decision = await reconcileObject(pass, collection, object);
    if (
      decision.outcome === "Patched" &&
      pass.limit.concurrency < CONCURRENCY &&
      pass.clock.now() - began < QUICK_MS
    )
      pass.limit.concurrency = CONCURRENCY;
    // While the handler is stopping every request fails, which is not worth reporting.
    if (decision.outcome === "Patched" || !pass.view.signal?.aborted) pass.report.add(decision);
    pass.observe?.(decision);
    return decision;
  });
  return decisions.filter((decision) => decision !== undefined);
}

/** A kind that cannot be read is retried after a transient error. After any other, the pass goes on without it. */
export function retryOrSkip({ log }: Pass, name: KindName, error: unknown): Result {
  if (isTransient(error)) return { type: "retry", error };
  // NotFound means that its CRD was deleted a moment ago, and its objects with it.
  if (failureOf(error) !== "NotFound") {
    const kind = formatKind(name);
    log.warn(
      { reason: "Denied", kind },
      `cannot use ${kind}: ${messageOf(error)}; \`podmark doctor\` names the rights to grant`,
    );
  }
  return DONE;
}

/** A Warning that cannot be recorded is only logged. */
export async function recordWarning({ view, clock, log }: Pass, warning: Announcement): Promise<void> {
  await announce(view.connection, warning, clock.now(), view.signal).catch((error: unknown) =>
    log.warn(`cannot record an Event: ${messageOf(error)}`),
  );
}
