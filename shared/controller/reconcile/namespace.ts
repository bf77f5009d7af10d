import { kindMatches, POD, parseKind } from "../../core/object/kind.js";
import { type KubeObject, nameOf } from "../../core/object/object.js";
import { isPaused } from "../../core/policy/installation.js";
import { getObject, listAll } from "../../kube/objects.js";
import type { TargetChange } from "../events/schema.js";
import { refreshRules } from "./admission.js";
import { deferRetries } from "./defer.js";
import { warnOfExits } from "./exits.js";
import { inScope, type Job, type Results, runMerged } from "./jobs.js";
import { type Pass, reconcileAll, recordWarning, retryOrSkip, servedKinds } from "./pass.js";
import { combine, DONE, type Result } from "./result.js";
import { scan } from "./scan.js";

/** Times that someone undid our keys on one object before it is called a fight. */
const FIGHT_THRESHOLD = 3;

async function reportFight(pass: Pass, object: KubeObject, undone: number): Promise<void> {
  const message =
    `another writer has undone podmark's keys ${undone} times, so podmark is backing off; ` +
    "set the keys through that writer, or exclude the object from the policy";
  pass.log.warn({ reason: "Fight", object: nameOf(object), undone }, `${nameOf(object)}: ${message}`);
  await recordWarning(pass, { object, reason: "Fight", message });
}

async function reconcileTarget(pass: Pass, change: TargetChange): Promise<Result> {
  const { kind, name, undone = 0, tries = 0 } = change;
  // An event may name any kind. Only those that policies or ledgers call for are ever read.
  const { resources, result } = await servedKinds(pass.view, pass.namespace !== undefined);
  const resource = resources.find((candidate) => kindMatches(parseKind(kind), candidate));
  if (resource === undefined) return result;
  try {
    const collection = pass.reader.targets(resource, pass.namespace);
    const object = await getObject(pass.view.connection, collection, name, pass.view.signal);
    const [decision] = await reconcileAll(
      pass,
      collection,
      object ? [await pass.reader.ledgers.attach(object)] : [],
    );
    if (decision === undefined) return DONE;
    if (decision.outcome === "Patched" && undone >= FIGHT_THRESHOLD)
      await reportFight(pass, decision.object, undone);
    // A key that is added to a new Pod takes it out of nothing that it had time to be in.
    if (decision.plan.keys.some(({ action }) => action !== "Add" && action !== "None"))
      await warnOfExits(pass, [decision]);
    return await deferRetries([decision], tries, pass.enqueue);
  } catch (error) {
    return retryOrSkip(pass, resource, error);
  }
}

export function onNode(node: string): string {
  return `spec.nodeName=${node.replace(/[\\,=]/g, "\\$&")}`;
}

async function reconcileNode(pass: Pass, node: string): Promise<Result> {
  const { connection, signal } = pass.view;
  const collection = pass.reader.targets(POD, pass.namespace);
  const pods = await listAll(connection, { ...collection, fieldSelector: onNode(node) }, signal);
  const attached = await Promise.all(pods.map(pass.reader.ledgers.attach));
  const decisions = await reconcileAll(pass, collection, attached);
  await warnOfExits(pass, decisions);
  return deferRetries(decisions, 0, pass.enqueue);
}

function outdatesRules({ change }: Job): boolean {
  return change.scope === "admission" || (change.scope === "namespace" && !change.cursor && !change.node);
}

/**
 * Admission rules go first, since Pods are being admitted meanwhile. Single objects are next, so that a
 * new Pod never waits for a slice in its own batch.
 */
export async function reconcileNamespace(pass: Pass, jobs: readonly Job[]): Promise<Results> {
  const controllers = inScope(jobs, "admission").map(({ change }) => change.kind);
  const rules = jobs.some(outdatesRules) ? await refreshRules(pass, controllers) : DONE;
  // Resuming brings a cluster event, so nothing that is dropped here is lost.
  if (isPaused(pass.view.installation)) return new Map(jobs.filter(outdatesRules).map((job) => [job, rules]));
  const targets = await runMerged(
    inScope(jobs, "target"),
    ({ kind, name }) => `${kind}/${name}`,
    (change) => reconcileTarget(pass, change),
  );
  const scans = await runMerged(
    inScope(jobs, "namespace"),
    ({ node }) => node ?? "",
    (change, merged) =>
      change.node === undefined ? scan(pass, change, merged) : reconcileNode(pass, change.node),
  );
  // An operator's own kind of controller is found through its Pods. The sweep repairs a failure here.
  await refreshRules(pass, [...controllers, ...pass.controllers], true);
  const results = new Map([...targets, ...scans]);
  for (const job of jobs.filter(outdatesRules)) results.set(job, combine(results.get(job) ?? DONE, rules));
  return results;
}
