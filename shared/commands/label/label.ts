// `label` and `annotate`: plans a one-off, and waits for the handlers to carry it out. It only reads.

import type { Cluster } from "../../controller/read/cluster.js";
import { typedResource } from "../../controller/read/typed-kind.js";
import { UserError } from "../../core/errors.js";
import { formatKind, NODE, POD, REPLICATION_CONTROLLER } from "../../core/object/kind.js";
import { describeKey, own } from "../../core/object/object.js";
import { policyId } from "../../core/policy/parse.js";
import { METADATA_POLICY } from "../../core/policy/schema.js";
import { backoffMs } from "../../core/time/backoff.js";
import type { Clock } from "../../core/time/clock.js";
import { isMissing, requireNamespace } from "../../kube/missing.js";
import { getObject } from "../../kube/objects.js";
import { countObjects } from "../plan/focus.js";
import { previewCluster } from "../plan/live.js";
import type { Change, ObjectPreview, Preview, PreviewFinding } from "../plan/types.js";
import { readVisible } from "../plan/visible.js";
import { type PolicySummary, summarizePolicy, watcherOf } from "../status/summary.js";
import { editPolicies, type OneOff, type Owner, type PolicyEdit } from "./one-off.js";
import type { Operands } from "./operands.js";

type Site = Pick<Cluster, "connection" | "discovery">;

export interface Proposal extends PolicyEdit {
  readonly request: OneOff;
  /** Only what the one-off does. */
  readonly preview: Preview;
  /** Why it must not be stored. */
  readonly refusal?: string;
}

/** Each look lists the namespace's Pods. */
const POLL = { firstMs: 100, maxMs: 2000 };
/** With no sign of podmark, it waits only for one that may be starting. */
const DOWN_MS = 3000;
const CORE_OWNERS: readonly string[] = [POD.kind, REPLICATION_CONTROLLER.kind, NODE.kind];

/** An owner that is gone can still have keys to undo. */
export async function findOwner(
  site: Site,
  { kind, name, edits }: Operands,
  namespace: string,
): Promise<Owner> {
  const resource = await typedResource(site.discovery, kind);
  if (resource.group === "" && !CORE_OWNERS.includes(resource.kind))
    throw new UserError(
      `a ${resource.kind} owns no Pods; name their owner, or write a policy with a selector`,
    );
  await requireNamespace(site.connection, namespace);
  const sets = Object.values(edits).some((value) => value !== null);
  if (sets && (await isMissing(site.connection, { resource, namespace }, name)))
    throw new UserError(
      `${resource.kind}/${name} does not exist in the namespace ${namespace}; check the name and -n`,
    );
  return { kind: formatKind(resource), name, namespace };
}

/**
 * The part of the namespace's plan that comes from this edit. Unlike `focusOn`, it leaves out findings on the policy's
 * other keys, which must not refuse this edit, and writes to the ledger alone, which change no Pod's keys.
 */
async function previewEdit(
  site: Site,
  { owner, map, edits }: OneOff,
  edit: PolicyEdit,
  isStored: boolean,
): Promise<Preview> {
  const { save, remove, home, before } = edit;
  const drafts = isStored ? {} : { policies: save, removed: remove.map(policyId) };
  const preview = await previewCluster(site, { ...drafts, namespace: owner.namespace, allowHidden: true });
  const ids = new Set([...save, ...remove, ...(home ? [home] : [])].map(policyId));
  const isEdited = (about: Change | PreviewFinding): boolean =>
    about.map === map && own(edits, about.key ?? "") !== undefined;
  // Another policy may take over a key that is undone.
  const isOurs = (change: Change): boolean =>
    ids.has(change.policy) ||
    (isEdited(change) && change.old !== undefined && change.old === own(before, change.key));
  const objects = preview.objects.flatMap((object): ObjectPreview[] => {
    const changes = object.changes.filter(isOurs);
    const findings = object.findings.filter((finding) => ids.has(finding.policy ?? "") && isEdited(finding));
    const write = changes.length > 0;
    return write || findings.length > 0
      ? [{ ...object, changes, findings, write, reach: write ? object.reach : [] }]
      : [];
  });
  return {
    ...preview,
    summary: { planned: preview.summary.planned, ...countObjects(objects), noValue: 0 },
    objects,
    findings: preview.findings.filter(({ policy = "" }) => ids.has(policy)),
    noValue: [],
  };
}

const findingsOf = ({ findings, objects }: Preview): PreviewFinding[] => [
  ...findings,
  ...objects.flatMap((object) => object.findings),
];

/** A value that the one-off would replace. */
function valueInTheWay({ map, edits }: OneOff, { before }: PolicyEdit, preview: Preview): string | undefined {
  const taken = [
    ...Object.entries(before).map(([key, old]) => ({ map, key, old })),
    ...preview.objects.flatMap(({ changes }) => changes).filter(({ action }) => action === "Change"),
    ...findingsOf(preview).filter(({ reason }) => reason === "Conflict"),
  ].find((each) => each.map === map && (own(edits, each.key ?? "") ?? each.old) !== each.old);
  return (
    taken &&
    `${describeKey({ map, key: taken.key ?? "" })} already has the value "${taken.old}"; add --overwrite to replace it`
  );
}

function obstacleIn({ edits }: OneOff, preview: Preview): string | undefined {
  // A Pod whose owner cannot be read may not be this owner's at all, and an undo must always go through.
  const found = findingsOf(preview).find(
    ({ reason, key = "" }) => reason !== "SourceUnknown" && own(edits, key) !== null,
  );
  if (found?.reason !== "Outranked") return found && `${found.reason}: ${found.detail}`;
  return `${found.detail}, as a cluster policy or by its priority; change what that policy reads, or exclude these Pods from it`;
}

/** It writes nothing. */
export async function propose(site: Site, request: OneOff, clock: Clock): Promise<Proposal> {
  const { namespace } = request.owner;
  const { manifests } = await readVisible(site.connection, [namespace], { allowHidden: true });
  const stored = manifests.filter(({ metadata }) => metadata.namespace === namespace);
  const edit = editPolicies(request, stored, clock.now());
  const preview = await previewEdit(site, request, edit, false);
  const taken = request.overwrite ? undefined : valueInTheWay(request, edit, preview);
  if (taken === undefined) return { ...edit, request, preview, refusal: obstacleIn(request, preview) };
  // It must not advise --overwrite if a guard would then refuse the key.
  const forced = await propose(site, { ...request, overwrite: true }, clock);
  return forced.refusal === undefined ? { ...edit, request, preview, refusal: taken } : forced;
}

/** What podmark reports of the policy, unless that is Ready or on its way there. */
async function troubleOf(
  { connection }: Site,
  { home, request }: Proposal,
): Promise<PolicySummary | undefined> {
  const collection = { resource: METADATA_POLICY, namespace: request.owner.namespace };
  const stored = home && (await getObject(connection, collection, home.metadata.name));
  const summary = stored && summarizePolicy(stored);
  return summary?.ready || ["Pending", "Progressing"].includes(summary?.reason ?? "") ? undefined : summary;
}

/** Waits until no Pod is left to change. Gives the reason if some still are. */
export async function awaitPods(
  site: Site,
  proposal: Proposal,
  timeoutMs: number,
  clock: Clock,
): Promise<string | undefined> {
  const watcher = await watcherOf(site.connection, clock);
  const isDown = watcher === "None" || (watcher !== "Unknown" && !watcher.alive);
  const deadline = clock.now() + (isDown ? Math.min(timeoutMs, DOWN_MS) : timeoutMs);
  for (let attempt = 0; ; attempt++) {
    await clock.sleep(backoffMs(POLL, attempt));
    const { summary } = await previewEdit(site, proposal.request, proposal, true);
    // Past the end, the plan is empty whether or not the keys ever came.
    if (Date.parse(proposal.request.until ?? "") <= clock.now()) return "its time is over; give --for longer";
    if (summary.toChange === 0) return undefined;
    const [trouble, isLate] = [await troubleOf(site, proposal), clock.now() >= deadline];
    // `Blocked` may be about another owner's Pods, so it does not end the wait.
    if (trouble && (isLate || trouble.reason !== "Blocked"))
      return `its policy is ${trouble.reason}: ${trouble.message}`;
    if (!isLate) continue;
    return isDown
      ? "podmark is not running in this cluster; the Pods follow once `podmark run` or the chart starts it"
      : `${summary.toChange} still to change after ${timeoutMs / 1000} s; \`podmark doctor\` says whether podmark is running`;
  }
}
