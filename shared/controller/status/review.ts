// Counts what a new version of a policy would change, and approves it or holds it. See read/holds.ts.

import { digest } from "../../core/object/digest.js";
import { NAMESPACE } from "../../core/object/kind.js";
import { describeKey, type KubeObject } from "../../core/object/object.js";
import { plan } from "../../core/plan/plan.js";
import type { KeyPlan, Plan } from "../../core/plan/types.js";
import { isActive, windowAt } from "../../core/policy/active.js";
import { policyId } from "../../core/policy/parse.js";
import type { Policy } from "../../core/policy/policy.js";
import { readyCondition, reviewOf, statusOf } from "../../core/policy/status-schema.js";
import { listAll } from "../../kube/objects.js";
import type { View } from "../read/cluster.js";
import { holding, readVersions, type Version } from "../read/holds.js";
import { createReader } from "../read/reader.js";
import type { Finding } from "../reconcile/report.js";
import { type SkippedKind, survey } from "../reconcile/survey.js";
import { createCensus } from "./census.js";
import type { Measurement, ReviewedView } from "./measure.js";
import { count, emptyTally, skippedKindOf, type Tally } from "./tally.js";

/** What becomes of a policy's `status.approved` and `status.held`. Null removes a field. */
export interface Verdict {
  readonly fields?: { readonly approved?: string[] | null; readonly held: string | null };
  /** With a version that is held just now. */
  readonly excess?: { readonly tally: Tally; readonly message: string };
  /** It was held before, and its status still says why. */
  readonly isUnchanged?: true;
}

interface Count {
  readonly version: Version;
  /** The policies with only this one released: as it is now and, if it waits for a window, as it will be then. */
  readonly released: readonly (readonly Policy[])[];
  readonly tally: Tally;
  changed: number;
}

function heldId({ parts, limit, manifest }: Version): string {
  return digest(JSON.stringify([parts, limit, manifest.metadata.generation]));
}

/** Whether the status reports this very version as held. It may have been replaced while the policy was invalid. */
export function isHeld(version: Version): boolean {
  const { manifest } = version;
  return (
    reviewOf(manifest).held === heldId(version) &&
    readyCondition(statusOf(manifest))?.reason === "TooManyChanges"
  );
}

/** The versions of the policies that have a limit, in one namespace or the whole cluster. */
export function versionsIn(stored: View, namespace: string | undefined): ReturnType<typeof readVersions> {
  let all: Promise<string[]> | undefined;
  return readVersions(stored, async () => {
    if (namespace !== undefined) return [namespace];
    all ??= listAll(stored.connection, { resource: NAMESPACE, metadataOnly: true }, stored.signal).then(
      (found) => found.map(({ metadata }) => metadata.name),
    );
    return all;
  });
}

function startCount(version: Version, held: View): Count {
  const { policy } = version;
  const waits = policy.active && !isActive(policy.active, held.now) && windowAt(policy.active, held.now);
  const released = [policy, ...(waits ? [{ ...policy, active: undefined }] : [])].map((form) =>
    held.policies.map((each) => (each.id === policy.id ? form : each)),
  );
  return { version, released, tally: emptyTally(), changed: 0 };
}

/** A key that ends up otherwise with the policy than without. It may be one that a weaker policy takes over. */
function firstChange(released: Plan, held: Plan): KeyPlan | undefined {
  return released.keys.find(({ map, key, old, new: value }) => {
    const without = held.keys.find((each) => each.map === map && each.key === key);
    return value !== (without ? without.new : old) && value !== old;
  });
}

function note(counted: Count, object: KubeObject, plans: readonly Plan[], held: Plan): void {
  const { id } = counted.version.policy;
  const change = plans.map((each) => firstChange(each, held)).find(Boolean);
  if (change === undefined && !plans.some(({ matched }) => matched.includes(id))) return;
  const findings: Finding[] = change
    ? [
        {
          reason: "TooManyChanges",
          key: describeKey(change),
          detail: `would ${change.action.toLowerCase()} it`,
        },
      ]
    : [];
  counted.changed += findings.length;
  count(counted.tally, id, object, { keys: [], problems: [], matched: [] }, findings);
}

function concerns({ version }: Count, { metadata }: KubeObject): boolean {
  return version.fresh.some(({ namespace }) => namespace === undefined || namespace === metadata.namespace);
}

/**
 * Counts each version's changes. The same survey measures the policies for two verdicts: that all these versions are
 * approved, and that none is. Throws a transient error, since a count that left something out could approve too much.
 */
async function countChanges(
  approved: View,
  held: View,
  counts: readonly Count[],
  namespace?: string,
): Promise<Record<"ifAll" | "ifNone", Measurement>> {
  const reader = createReader(approved, { strict: true });
  const [ifAll, ifNone] = [createCensus({ view: approved, reader }), createCensus({ view: held, reader })];
  const skipped: SkippedKind[] = [];
  // A version that is counted alone is released just as the survey plans it.
  const planned = counts.length === 1 ? counts[0]?.released[0] : undefined;
  for await (const page of survey(approved, { namespace, reader, tolerant: true })) {
    if ("skipped" in page) {
      const isNeeded = counts.some(({ version }) => skippedKindOf(version.policy, [page.skipped]));
      if (isNeeded && page.skipped.error !== undefined) throw page.skipped.error;
      skipped.push(page.skipped);
      continue;
    }
    for (const item of page.items) {
      const { object } = item;
      const concerned = counts.filter((counted) => concerns(counted, object));
      const { result, error = item.error } = await reader.compute((from) => ({
        without: plan(held.policies, object, from),
        each: concerned.map(({ released }) =>
          released.map((policies) => (policies === planned ? item.plan : plan(policies, object, from))),
        ),
      }));
      if (error !== undefined) throw error;
      for (const [index, counted] of concerned.entries())
        note(counted, object, result.each[index] ?? [], result.without);
      await ifAll.add({ object, plan: item.plan, outcome: "Unchanged" });
      await ifNone.add({ object, plan: result.without, outcome: "Unchanged" });
    }
  }
  return { ifAll: { tallies: ifAll.tallies, skipped }, ifNone: { tallies: ifNone.tallies, skipped } };
}

function verdictOn({ version, changed, tally }: Count): Verdict {
  const { policy, parts, limit } = version;
  if (changed <= limit)
    return { fields: { approved: [...new Set(parts.map((part) => part.digest))], held: null } };
  const isCapped = policy.namespace !== undefined && (policy.maxChanges ?? limit) > limit;
  const where = isCapped || policy.maxChanges === undefined ? "the Installation's maxChanges" : "maxChanges";
  const message =
    `this version would change ${changed} objects, and ${where} is ${limit}, so nothing is written; ` +
    "see them with `podmark plan`, then undo the edit or raise the limit";
  return { fields: { held: heldId(version) }, excess: { tally, message } };
}

/** Judges the new versions among `manifests`. The view that it returns holds every version that is not approved. */
export async function review(
  stored: View,
  manifests: readonly KubeObject[],
  namespace: string | undefined,
): Promise<{ view: ReviewedView; verdicts: ReadonlyMap<string, Verdict> }> {
  const { view, versions } = await versionsIn(stored, namespace);
  const pending = versions.filter(({ fresh }) => fresh.length > 0);
  const held = holding(view, pending);
  const verdicts = new Map<string, Verdict>();
  const counts: Count[] = [];
  for (const manifest of manifests) {
    const id = policyId(manifest);
    const version = versions.find(({ policy }) => policy.id === id);
    const before = reviewOf(manifest);
    if (version === undefined) {
      // An old approval must not cover a later return to that version. An invalid policy keeps its own, to be mended.
      const isUnlimited = view.policies.some((policy) => policy.id === id && policy.valid);
      if (isUnlimited && (before.approved || before.held))
        verdicts.set(id, { fields: { approved: null, held: null } });
    } else if (version.fresh.length === 0) {
      if (before.held) verdicts.set(id, { fields: { held: null } });
      // A hold lasts even when the count falls, as it does when a cluster scales down at night.
    } else if (isHeld(version)) verdicts.set(id, { isUnchanged: true });
    else counts.push(startCount(version, held));
  }
  if (counts.length === 0) return { view: held, verdicts };

  const uncounted = pending.filter((version) => !counts.some((counted) => counted.version === version));
  const { ifAll, ifNone } = await countChanges(holding(view, uncounted), held, counts, namespace);
  for (const counted of counts) verdicts.set(counted.version.policy.id, verdictOn(counted));
  const stillHeld = pending.filter(({ policy }) => !verdicts.get(policy.id)?.fields?.approved);
  const approvals = pending.length - stillHeld.length;
  const measured = approvals === counts.length ? ifAll : approvals === 0 ? ifNone : undefined;
  return { view: { ...holding(view, stillHeld), measured }, verdicts };
}
