import { UserError } from "../../core/errors.js";
import { type ArchiveSink, startRecording } from "../archive/recorder.js";
import { groupOf, parseEvent, toMessage } from "../events/message.js";
import type { ChangeEvent } from "../events/schema.js";
import type { Delivery } from "../queue/queue.js";
import { type Cluster, openView } from "../read/cluster.js";
import { withHolds } from "../read/holds.js";
import { resumeDeferred } from "../reconcile/defer.js";
import { fanOut } from "../reconcile/fan-out.js";
import type { Enqueue, Job, Results } from "../reconcile/jobs.js";
import { reconcileNamespace } from "../reconcile/namespace.js";
import { type PassContext, startPass } from "../reconcile/pass.js";
import { DONE, failed, type Result } from "../reconcile/result.js";
import type { Decision } from "../reconcile/target.js";
import { probesFor, updateStatus } from "../status/update.js";
import { recordKeys } from "../write/record.js";
import { type Handled, type QueueContext, requeueOrDeadLetter } from "./acknowledge.js";
import { type TimePatch, timingOf } from "./timing.js";

export interface HandlerContext extends PassContext, QueueContext {
  /** Where it records its passes. */
  readonly archive?: ArchiveSink;
  readonly timePatch?: TimePatch;
  /** Whether a message waits behind a group's batch. SQS cannot tell. */
  isAwaited?(group: string): boolean;
  /** An event only names its cluster. The address and credentials come from here. */
  cluster(name: string): Promise<Cluster | undefined>;
}

interface Item extends Job, ChangeEvent {
  readonly delivery: Delivery;
}

function malformed(delivery: Delivery, message: string): Handled {
  const result: Result = { type: "terminal", reason: "MalformedEvent", error: new UserError(message) };
  return { delivery, attempt: delivery.attempt, result };
}

function readDelivery(delivery: Delivery): Item | Handled {
  const event = parseEvent(delivery.body);
  if ("problem" in event) return malformed(delivery, `not a podmark event: ${event.problem}`);
  const group = groupOf(event.cluster, event.change);
  // In another group it could run beside its namespace's own batch, and write a stale value last.
  if (delivery.group !== group) return malformed(delivery, `its message group must be ${group}`);
  const attempt = delivery.attempt + (event.change.scope === "target" ? (event.change.tries ?? 0) : 0);
  return { ...event, delivery, attempt };
}

function isFromKnownSender(
  { senders, name }: Cluster,
  { sender, id }: Delivery,
  context: HandlerContext,
): boolean {
  if (senders === undefined || (sender !== undefined && senders.includes(sender))) return true;
  context.count?.("Dropped");
  context.log.warn(
    { reason: "UnknownSender", cluster: name, sender, message: id },
    `event dropped: its sender is not the watcherRoleId that the Fleet file gives for ${name}, nor among the stack's operatorIds`,
  );
  return false;
}

function forAll(jobs: readonly Job[], result: Result): Results {
  return new Map(jobs.map((job) => [job, result]));
}

/** `items` share a group, and so a cluster and a namespace. */
async function handle(items: readonly Item[], context: HandlerContext): Promise<Results> {
  if (items[0] === undefined) return new Map();
  const { cluster: name, change } = items[0];
  const { clock, queue, signal, archive } = context;
  const cluster = await context.cluster(name);
  if (cluster === undefined) {
    const error = new UserError(
      `no cluster is named ${name}; add it to the Fleet file, or fix the watcher's --cluster`,
    );
    return forAll(items, { type: "terminal", reason: "UnknownCluster", error });
  }
  const jobs = items.filter(({ delivery }) => isFromKnownSender(cluster, delivery, context));
  if (jobs.length === 0) return new Map();

  const namespace = change.scope === "cluster" || change.scope === "status" ? undefined : change.namespace;
  const log = context.log.child({ cluster: name, namespace });
  if (change.scope === "status") return updateStatus(cluster, jobs, { clock, log, signal });
  const timing = timingOf(jobs);
  const enqueue: Enqueue = (changes) =>
    queue.send(
      changes.map((next) => toMessage(name, next, timing.inheritedBy(next) ?? clock.now())),
      signal,
    );
  if (change.scope === "deferred") return resumeDeferred(jobs, enqueue);
  const view = await withHolds(await openView(cluster, namespace, signal, clock), namespace);
  const recorder =
    archive && startRecording({ cluster: name, namespace, events: jobs, view }, archive, clock);
  const observe = (decision: Decision): void => {
    context.observe?.(decision);
    recorder?.add(decision);
    const origin = decision.outcome === "Patched" ? timing.originOf(decision.object) : undefined;
    // The watcher's clock may be ahead of this one.
    if (origin) context.timePatch?.(origin.trigger, Math.max(0, clock.now() - origin.time));
  };
  const isLarge = jobs.some((job) => "cursor" in job.change && job.change.cursor !== undefined);
  const isAwaited = context.isAwaited?.bind(undefined, groupOf(name, change));
  const pass = startPass({ ...view, isLarge }, { namespace, enqueue, isAwaited, clock, log, observe });
  await recordKeys(pass);
  const reconcile = change.scope === "cluster" ? fanOut : reconcileNamespace;
  const results = await reconcile(pass, jobs).finally(recorder?.finish);
  await enqueue(probesFor(pass.report.flush(), view));
  return results;
}

async function reconcileGroup(deliveries: readonly Delivery[], context: HandlerContext): Promise<Delivery[]> {
  const entries = deliveries.map(readDelivery);
  const items = entries.filter((entry) => "change" in entry);
  const results = await handle(items, context).catch((error: unknown) => forAll(items, failed(error)));
  const handled = entries.map((entry) =>
    "change" in entry ? { ...entry, result: results.get(entry) ?? DONE } : entry,
  );
  return requeueOrDeadLetter(handled, context);
}

/**
 * The reconcile handler. Stateless: it reads what it needs afresh for each batch.
 * Returns the deliveries that go back to the queue; the caller acknowledges the others.
 */
export async function reconcileBatch(
  deliveries: readonly Delivery[],
  context: HandlerContext,
): Promise<Delivery[]> {
  const running = new Set(deliveries.map((delivery) => delivery.group));
  const results = [...running].map(async (group) => {
    const own = deliveries.filter((delivery) => delivery.group === group);
    const returned = await reconcileGroup(own, context);
    running.delete(group);
    // Acknowledging unlocks the group now, while the rest of the batch may be waiting for a dead cluster.
    if (running.size > 0)
      await context.queue.acknowledge(own.filter((entry) => !returned.includes(entry))).catch(() => {});
    return returned;
  });
  return (await Promise.all(results)).flat();
}
