// A scan reconciles every target in a namespace. It runs in slices, each of which enqueues the next.

import { messageOf } from "../../core/errors.js";
import { kindMatches, POD, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Collection } from "../../kube/api.js";
import type { Cursor, NamespaceChange } from "../events/schema.js";
import { listTargets, type TargetPage } from "../read/targets.js";
import { deferRetries } from "./defer.js";
import { warnOfExits } from "./exits.js";
import type { Job } from "./jobs.js";
import { countOvertaken } from "./overtaken.js";
import { CONCURRENCY, type Pass, reconcileAll, retryOrSkip, servedKinds } from "./pass.js";
import { reportInvalid } from "./report.js";
import { combine, DONE, type Result } from "./result.js";
import { MAX_ATTEMPTS } from "./retry.js";
import { isSliceFull, restAfter } from "./slice.js";
import { type Decision, needsRetry } from "./target.js";

const PAGE_SIZE = 250;

type ScanJob = Job<NamespaceChange>;

interface Slice {
  /** Where the next slice starts. Absent when the scan is complete. */
  readonly next?: Cursor;
  /** Another pass must follow this one. */
  readonly again: boolean;
  /** The decisions that need a retry. */
  readonly retries: readonly Decision[];
  /** The result of listing Pods, and that of finding and listing the other kinds. */
  readonly pods: Result;
  readonly others: Result;
}

/**
 * Where the one slice for a batch's scans starts. A scan under way goes on, and another follows it if
 * anything else was asked. Starting over each time could starve the end of the list.
 */
export function mergeCursors(changes: readonly NamespaceChange[]): Cursor | undefined {
  const cursor = changes.find((change) => change.cursor !== undefined)?.cursor;
  return cursor && { ...cursor, again: cursor.again === true || changes.length > 1 };
}

/** The objects of a page that the last slice did not get to. If its last one is gone, the others are looked at again. */
function restOf({ items, at }: TargetPage, from: Cursor | undefined): readonly KubeObject[] {
  if (from?.after === undefined || at.kind !== from.kind || at.continue !== from.continue) return items;
  return items.slice(items.findIndex(({ metadata }) => metadata.name === from.after) + 1);
}

async function runSlice(pass: Pass, from: Cursor | undefined): Promise<Slice> {
  const { hops = 0 } = from ?? {};
  let again = from?.again ?? false;
  const { resources: kinds, result } = await servedKinds(pass.view, pass.namespace !== undefined);
  const collectionOf = (resource: Resource): Collection => pass.reader.targets(resource, pass.namespace);
  const slice = { retries: [] as Decision[], pods: DONE, others: result };
  let done = 0;
  let began: number | undefined;
  function elapsed(): number {
    began ??= pass.clock.now();
    return pass.clock.now() - began;
  }
  const isFullAfter = (more: number): boolean =>
    isSliceFull({ ms: elapsed(), objects: done + more, hops, isAwaited: pass.isAwaited?.() });
  const { ledgers } = pass.reader;
  for await (const page of listTargets(pass.view, {
    kinds,
    collectionOf,
    ledgers,
    from,
    pageSize: PAGE_SIZE,
  })) {
    if (!("items" in page)) {
      const part = kindMatches(page.kind, POD) ? "pods" : "others";
      if (page.error !== undefined)
        slice[part] = combine(slice[part], retryOrSkip(pass, page.kind, page.error));
      continue;
    }
    const left = restOf(page, from);
    const isStale = done === 0 && from?.continue !== undefined && page.at.kind === from.kind;
    const items = left.slice(isStale ? await countOvertaken(pass, page.collection, left) : 0);
    // What was skipped is checked by another pass.
    again ||= items.length < left.length;
    const decisions = await reconcileAll(pass, page.collection, items, isFullAfter);
    await warnOfExits(pass, decisions);
    slice.retries.push(...decisions.filter(needsRetry));
    done += decisions.length;
    const after = decisions.at(-1)?.object.metadata.name;
    const next = decisions.length < items.length ? { ...page.at, after } : isFullAfter(0) && page.next;
    // Under `run`, a batch that waits holds up no other.
    const rest = pass.isAwaited ? undefined : restAfter(elapsed());
    if (next) return { ...slice, again, next: { ...next, rest, hops: hops + 1, again } };
  }
  await ledgers.collectOrphans();
  return { ...slice, again };
}

/** Runs one slice for all of `jobs`, and enqueues what follows it. */
export async function scan(pass: Pass, change: NamespaceChange, jobs: readonly ScanJob[]): Promise<Result> {
  const { view, log, enqueue } = pass;
  const cursor = mergeCursors(jobs.map((job) => job.change));
  if (cursor?.rest !== undefined) {
    // A FIFO queue cannot delay a message, so the first delivery serves as the timer.
    if (jobs.every((job) => job.attempt === 1)) return { type: "requeue-after", seconds: cursor.rest };
    // It makes up for the wait, and few slow namespaces are at work at once.
    pass.limit.concurrency = CONCURRENCY;
  }
  const namespaced = view.policies.filter((policy) => policy.namespace !== undefined);
  if (cursor === undefined) reportInvalid(log, namespaced);
  const { next, again, retries, pods, others } = await runSlice(pass, cursor);

  // Other kinds get one more try. A kind whose API stays down must not lock the namespace at every scan.
  let result = pods;
  if (view.signal?.aborted || jobs.every((job) => job.attempt === 1)) result = combine(pods, others);
  else if ("error" in others)
    log.warn({ reason: "Failed" }, `a kind is left to the next sweep: ${messageOf(others.error)}`);
  if (result.type === "done") result = await deferRetries(retries, 0, enqueue);

  // A failed slice is tried again. After its last attempt the scan goes on, since the rest is waiting.
  if (result.type !== "done" && jobs.every((job) => job.attempt < MAX_ATTEMPTS)) return result;
  if (next !== undefined || again) await enqueue([{ ...change, cursor: next }]);
  return result;
}
