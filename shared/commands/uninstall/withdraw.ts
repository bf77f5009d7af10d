import pLimit from "p-limit";
import {
  type Cluster,
  findInstallation,
  targetKinds,
  type View,
  withPolicies,
} from "../../controller/read/cluster.js";
import { listTargets } from "../../controller/read/targets.js";
import { CONCURRENCY } from "../../controller/reconcile/pass.js";
import { describeFinding, findingsOf } from "../../controller/reconcile/report.js";
import { reconcileObject, targetContext } from "../../controller/reconcile/target.js";
import { messageOf } from "../../core/errors.js";
import { LEDGER_KEY } from "../../core/ledger/ledger.js";
import { formatKind, type Resource } from "../../core/object/kind.js";
import { type KubeObject, nameOf, own } from "../../core/object/object.js";
import {
  INSTALLATION,
  INSTALLATION_NAME,
  type Installation,
  settingsSchema,
  UNINSTALLING,
} from "../../core/policy/installation.js";
import type { Clock } from "../../core/time/clock.js";
import type { Collection } from "../../kube/api.js";
import { mergePatch } from "../../kube/objects.js";

/** A batch that began before the mark may still be writing, so passes repeat until one finds nothing. */
const MAX_PASSES = 5;

/** Without the Installation there is no record of kinds, so the usual targets are searched. */
const UNRECORDED: Installation = {
  settings: settingsSchema.parse({ cluster: { name: "unknown" } }),
  writtenKinds: [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
    "Service",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "Namespace",
    "Node",
  ],
  uninstalling: true,
};

export interface Withdrawal {
  /** The objects that were changed, or in a dry run would be. */
  readonly cleaned: readonly string[];
  /** One line for each thing that is left, and why. */
  readonly left: readonly string[];
}

function subjectOf(object: KubeObject): string {
  const { namespace } = object.metadata;
  return nameOf(object) + (namespace === undefined ? "" : ` in ${namespace}`);
}

async function withdrawOnce(view: View, clock: Clock, dryRun: boolean): Promise<Withdrawal> {
  const context = targetContext(view, clock, { dryRun });
  const collectionOf = (resource: Resource): Collection => ({ resource, metadataOnly: true });
  const limit = pLimit(CONCURRENCY);
  const left: string[] = [];
  const cleaned: string[] = [];
  const kinds = targetKinds([], view.installation);
  for await (const page of listTargets(view, { kinds, collectionOf, ledgers: context.reader.ledgers })) {
    if (!("items" in page)) {
      if (page.error !== undefined) left.push(`every ${formatKind(page.kind)}: ${messageOf(page.error)}`);
      continue;
    }
    const marked = page.items.filter((object) => own(object.metadata.annotations, LEDGER_KEY) !== undefined);
    for (const decision of await limit.map(marked, (object) =>
      reconcileObject(context, page.collection, object),
    )) {
      const subject = subjectOf(decision.object);
      if (decision.outcome === "Patched") cleaned.push(subject);
      left.push(...findingsOf(decision).map((finding) => describeFinding(subject, finding)));
    }
  }
  return { cleaned, left };
}

/**
 * Takes every key of ours off every object, and leaves the policies stored. First it marks the
 * Installation, so that a podmark that is still running removes keys too. `install` lifts the mark.
 */
export async function withdraw(
  { connection, discovery }: Omit<Cluster, "name">,
  clock: Clock,
  dryRun = false,
): Promise<Withdrawal> {
  if (!dryRun && (await findInstallation(connection))) {
    const mark = { metadata: { annotations: { [UNINSTALLING]: "true" } } };
    await mergePatch(connection, { resource: INSTALLATION, name: INSTALLATION_NAME }, mark);
  }
  let total: string[] = [];
  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    // A dry run leaves no mark, so it plans as if there were one.
    const installation = { ...((await findInstallation(connection)) ?? UNRECORDED), uninstalling: true };
    const view = await withPolicies(
      { connection, catalog: discovery.catalog(), installation, now: clock.now(), signal: undefined },
      [],
    );
    const { cleaned, left } = await withdrawOnce(view, clock, dryRun);
    total = total.concat(cleaned);
    if (dryRun || cleaned.length === 0) return { cleaned: total, left };
  }
  return { cleaned: total, left: ["keys keep coming back; stop whatever writes them"] };
}
