import { formatKind } from "../../core/object/kind.js";
import type { Clock } from "../../core/time/clock.js";
import type { Collection } from "../../kube/api.js";
import type { View } from "../read/cluster.js";
import { type SkippedKind, survey } from "../reconcile/survey.js";
import {
  type Decision,
  type Planned,
  planObject,
  reconcileObject,
  targetContext,
} from "../reconcile/target.js";
import { createCensus } from "./census.js";
import type { Tally } from "./tally.js";

/** The most dry runs in one survey that the server accepts, and the most that it refuses. */
const MAX_PROBES = 20;
const MAX_REFUSALS = 200;

export interface Measurement {
  /** By policy id. A policy that touches nothing has none. */
  readonly tallies: ReadonlyMap<string, Tally>;
  readonly skipped: readonly SkippedKind[];
  /** A transient error in reading a source. */
  readonly error?: unknown;
}

export interface ReviewedView extends View {
  /** What `review` found for these very policies, if it had to survey the targets. It makes no dry runs. */
  readonly measured?: Measurement;
}

/** Surveys the targets for each policy's counts. With `probe`, dry runs tell a refused write from a late one. */
export async function measure(
  view: ReviewedView,
  namespace: string | undefined,
  probe: boolean,
  clock: Clock,
  visit?: (item: Planned) => void,
): Promise<Measurement> {
  if (view.measured && !probe && !visit) return view.measured;
  const context = targetContext(view, clock, { dryRun: true });
  const census = createCensus(context);
  const skipped: SkippedKind[] = [];
  /** One refusal stands for all objects of that kind and namespace with the same keys to change. */
  const refusals = new Map<string, Decision>();
  let probesLeft = probe ? MAX_PROBES : 0;
  let error: unknown;

  async function decide(collection: Collection, { object, plan }: Planned): Promise<Decision> {
    const unprobed: Decision = { object, plan, outcome: "Unchanged" };
    if (!probe || plan.patch === undefined) return unprobed;
    const changes = plan.keys.filter(({ action }) => action !== "None").map(({ map, key }) => [map, key]);
    const signature = JSON.stringify([formatKind(collection.resource), object.metadata.namespace, changes]);
    if (!refusals.has(signature) && probesLeft > 0 && refusals.size < MAX_REFUSALS) {
      const tried = await reconcileObject(context, collection, object);
      if (tried.outcome === "Denied" || tried.rejections?.length) refusals.set(signature, tried);
      else probesLeft--;
    }
    const refusal = refusals.get(signature);
    if (refusal === undefined) return unprobed;
    return { ...refusal, object, plan: (await planObject(context, object, refusal.rejections)).plan };
  }

  for await (const page of survey(view, { namespace, reader: context.reader, tolerant: true })) {
    if ("skipped" in page) {
      skipped.push(page.skipped);
      continue;
    }
    for (const item of page.items) {
      error ??= item.error;
      visit?.(item);
      await census.add(await decide(page.collection, item));
    }
  }
  return { tallies: census.tallies, skipped, error };
}
