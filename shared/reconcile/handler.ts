import { messageOf, UserError } from "../errors.js";
import { groupOf, toMessage } from "../events/message.js";
import { type ChangeEvent, parseEvent } from "../events/schema.js";
import { failureOf } from "../kube/errors.js";
import type { Delivery, HandlerQueue } from "../queue/queue.js";
import { type Cluster, openView } from "./cluster.js";
import { fanOut } from "./fan-out.js";
import { isPassing, MAX_ATTEMPTS, retrySeconds } from "./faults.js";
import { type Enqueue, type Job, reconcileNamespace } from "./namespace.js";
import { type PassContext, startPass } from "./pass.js";

export interface HandlerContext extends PassContext {
  /** An event only names its cluster. The address and credentials come from here. */
  cluster(name: string): Promise<Cluster | undefined>;
  readonly queue: HandlerQueue;
  /** Aborts when the handler must stop. What is unfinished goes back to the queue. */
  readonly signal: AbortSignal;
}

export type SetAsideReason = "MalformedEvent" | "UnknownCluster" | "Denied" | "Failed";

class SetAside extends UserError {
  constructor(
    readonly reason: SetAsideReason,
    message: string,
  ) {
    super(message);
  }
}

async function runGroup(
  { cluster: name, change }: ChangeEvent,
  jobs: Job[],
  context: HandlerContext,
): Promise<void> {
  const { clock, queue, signal } = context;
  const namespace = change.scope === "cluster" ? undefined : change.namespace;
  const enqueue: Enqueue = (changes) =>
    queue.send(
      changes.map((next) => toMessage(name, next, clock.now())),
      signal,
    );
  try {
    const cluster = await context.cluster(name);
    if (cluster === undefined)
      throw new SetAside("UnknownCluster", `no cluster is named ${name}; check the watcher's cluster name`);
    const log = context.log.child({ cluster: name, namespace });
    const pass = startPass(await openView(cluster, namespace, signal), namespace, { ...context, log });
    await (change.scope === "cluster" ? fanOut : reconcileNamespace)(pass, jobs, enqueue);
    pass.finish();
  } catch (error) {
    for (const job of jobs) job.fault = error;
  }
}

/** Sorts a batch into groups, and runs them side by side. Gives each delivery's fault, if it has one. */
async function runBatch(deliveries: readonly Delivery[], context: HandlerContext): Promise<unknown[]> {
  const groups = new Map<string, { event: ChangeEvent; jobs: Job[] }>();
  const results = deliveries.map(({ body, attempt, group }): { fault?: unknown } => {
    const event = parseEvent(body);
    if ("problem" in event)
      return { fault: new SetAside("MalformedEvent", `not a podmark event: ${event.problem}`) };
    const expected = groupOf(event.cluster, event.change);
    // In another group it could run beside its namespace's own batch, and write a stale value last.
    if (group !== expected)
      return { fault: new SetAside("MalformedEvent", `its message group must be ${expected}`) };
    const job: Job = { change: event.change, attempt };
    groups.set(group, { event, jobs: [...(groups.get(group)?.jobs ?? []), job] });
    return job;
  });
  await Promise.all([...groups.values()].map(({ event, jobs }) => runGroup(event, jobs, context)));
  return results.map((result) => result.fault);
}

async function setAside(delivery: Delivery, fault: unknown, { queue, log }: HandlerContext): Promise<void> {
  const reason = fault instanceof SetAside ? fault.reason : isPassing(fault) ? "Failed" : "Denied";
  const unexpected = !(fault instanceof UserError) && failureOf(fault) === undefined;
  await queue.setAside(delivery, `${reason}: ${messageOf(fault)}`);
  log.error(
    { reason, message: delivery.id, group: delivery.group, err: unexpected ? fault : undefined },
    `message set aside, and the next sweep makes up for it: ${messageOf(fault)}`,
  );
}

/**
 * The reconcile handler. Stateless: it reads what it needs afresh for each batch.
 * Returns the deliveries that go back to the queue; the caller acknowledges the others.
 */
export async function reconcileBatch(
  deliveries: readonly Delivery[],
  context: HandlerContext,
): Promise<Delivery[]> {
  const faults = await runBatch(deliveries, context);
  const waits = new Map<string, number>();
  const returned: Delivery[] = [];
  for (const [index, delivery] of deliveries.entries()) {
    const { group, attempt } = delivery;
    const fault = faults[index];
    // FIFO: once a message goes back, so do the later ones of its group.
    if (fault !== undefined && !waits.has(group)) {
      if (isPassing(fault) && attempt < MAX_ATTEMPTS) {
        const seconds = retrySeconds(fault, attempt);
        waits.set(group, seconds);
        if (!context.signal.aborted)
          context.log.warn({ group, attempt }, `trying again in ${seconds} s: ${messageOf(fault)}`);
      } else {
        await setAside(delivery, fault, context).catch((error: unknown) => {
          context.log.error({ group }, `cannot set a message aside: ${messageOf(error)}`);
          waits.set(group, retrySeconds(error, attempt));
        });
      }
    }
    if (waits.has(group)) returned.push(delivery);
  }
  // If this fails they still come back, after the visibility timeout.
  await Promise.allSettled(
    returned.map((delivery) => context.queue.retry(delivery, waits.get(delivery.group) ?? 1)),
  );
  return returned;
}
