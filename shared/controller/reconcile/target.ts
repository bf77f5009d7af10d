import type { Read } from "../../core/input/trace.js";
import type { KubeObject } from "../../core/object/object.js";
import type { FullPlan } from "../../core/plan/no-value.js";
import { plan } from "../../core/plan/plan.js";
import type { Rejection } from "../../core/plan/types.js";
import { statusOf } from "../../core/policy/status-schema.js";
import type { Clock } from "../../core/time/clock.js";
import type { Collection } from "../../kube/api.js";
import { failureOf } from "../../kube/errors.js";
import { getObject } from "../../kube/objects.js";
import { redactRejections } from "../archive/redact.js";
import type { View } from "../read/cluster.js";
import { createReader } from "../read/reader.js";
import { applyPlan } from "../write/apply.js";
import { watchPause } from "../write/pause.js";
import type { ApplyContext } from "../write/write.js";

/** Writes to one object that may end in a conflict before it is left to a retry. */
const MAX_WRITES = 6;

export type Outcome = "Patched" | "Unchanged" | "Gone" | "Denied" | "Failed";

export interface Planned {
  readonly object: KubeObject;
  readonly plan: FullPlan;
  /** The keys that the API server rejected, which the plan leaves out. */
  readonly rejections?: readonly Rejection[];
  /** The sources that the plan asked for. */
  readonly reads?: readonly Read[];
  /** A transient error in reading a source. In a decision, it can also be why the write failed. */
  readonly error?: unknown;
}

/** What was planned for one object, and what came of it. */
export interface Decision extends Planned {
  readonly outcome: Outcome;
}

export function targetContext(view: View, clock: Clock, { dryRun = false } = {}): ApplyContext {
  // Handlers keep nothing between batches, so the policies' status is their memory of a webhook.
  const mutates = view.manifests.some((manifest) =>
    statusOf(manifest)?.examples.some(({ reason }) => reason === "Mutated"),
  );
  return {
    view,
    clock,
    dryRun,
    reader: createReader(view, { strict: true }),
    recorded: new Map(),
    admission: { mutates },
    isPaused: watchPause(view, clock),
  };
}

/** Reads the sources that an object's plan needs, and plans. */
export async function planObject(
  { view, reader }: Pick<ApplyContext, "view" | "reader">,
  object: KubeObject,
  refused: readonly Rejection[] = [],
): Promise<Planned> {
  const rejections = redactRejections(refused, view.policies, view.installation.settings);
  const { result, reads, error } = await reader.compute((from) =>
    plan(view.policies, object, from, rejections),
  );
  return { object, plan: result, rejections, reads, error };
}

/** Reads, plans and applies for one object. A failed request ends up in the decision, and is never thrown. */
export async function reconcileObject(
  context: ApplyContext,
  collection: Collection,
  object: KubeObject,
): Promise<Decision> {
  const { connection, signal } = context.view;
  const { namespace, name } = object.metadata;
  let rejections: readonly Rejection[] = [];
  for (let writes = 1; ; writes++) {
    const planned = await planObject(context, object, rejections);
    const applied = await applyPlan(context, {
      resource: collection.resource,
      object,
      plan: planned.plan,
      replan: async (without) => (await planObject(context, object, [...rejections, ...without])).plan,
    });
    if (applied.outcome === "Rejected") {
      // This ends, because each round leaves out at least one more key.
      rejections = [...rejections, ...applied.rejections];
      continue;
    }
    if (applied.outcome === "Reverted") {
      const rest = await planObject(context, object, [...rejections, ...applied.rejections]);
      return { ...rest, outcome: rest.plan.patch ? "Patched" : "Unchanged" };
    }
    if (applied.outcome === "Gone") return { ...planned, outcome: "Gone", error: undefined };
    const decision = { ...planned, ...applied };
    if (applied.outcome !== "Failed" || failureOf(applied.error) !== "Conflict" || writes >= MAX_WRITES)
      return decision;

    // Someone else wrote first, so read the object again.
    try {
      const fresh = await getObject(connection, { ...collection, namespace }, name, signal);
      if (fresh === undefined) return { ...planned, outcome: "Gone", error: undefined };
      object = await context.reader.ledgers.reattach(fresh);
    } catch (error) {
      return { ...decision, error };
    }
  }
}

export function needsRetry({ outcome, error }: Decision): boolean {
  return outcome !== "Denied" && error !== undefined;
}
