// Waits until a cluster has carried a change out.

import { type Cluster, openWholeView, type View } from "../../controller/read/cluster.js";
import { admissionState } from "../../controller/status/admission.js";
import { measure } from "../../controller/status/measure.js";
import { isHeld, versionsIn } from "../../controller/status/review.js";
import { emptyTally, statusFor } from "../../controller/status/tally.js";
import { messageOf, UserError } from "../../core/errors.js";
import { qualifiedName } from "../../core/object/object.js";
import { isPaused, PAUSED } from "../../core/policy/installation.js";
import { policyId } from "../../core/policy/parse.js";
import type { Clock } from "../../core/time/clock.js";
import { isTransient } from "../../kube/errors.js";
import type { Reach } from "../../runtime/clusters/reach.js";
import { type PolicySummary, summarizePolicy } from "../status/summary.js";
import { isPolicy, withoutKind } from "./content.js";
import type { Step } from "./objects.js";
import type { Stop } from "./types.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

/** The reasons for not being Ready that waiting will not fix. */
const TERMINAL_REASONS: readonly string[] = [
  "Refused",
  "NoValue",
  "PolicyInvalid",
  "KindNotServed",
  "AdmissionUnavailable",
  "TooManyChanges",
  "Paused",
];
const UNDER_WAY: readonly string[] = ["Pending", "Progressing"];

export interface Gate {
  /** The policies that must be Ready. A rollback names none, as what it restores may never have been. */
  readonly ready: readonly string[];
  readonly steps: readonly Step[];
  readonly maxConflicts?: number;
  readonly timeoutMs: number;
}

/** Undefined means that the gate is passed. A string says what it is still waiting for. */
type Verdict = Stop | string | undefined;

function describe(policy: PolicySummary): string {
  const { reason, message, examples } = policy;
  const [first] = examples;
  const example =
    first && `${first.object}${first.namespace ? ` in ${first.namespace}` : ""}: ${first.message}`;
  const cause = message.replace("; see status.examples", "");
  return `policy ${qualifiedName(policy)} is ${reason}: ${cause}${example ? `, such as ${example}` : ""}`;
}

/** Emptying a policy is a way to take its keys off in waves. */
function isBlocking({ ready, reason }: PolicySummary): boolean {
  return !ready && reason !== "Suspended" && reason !== "NothingToDo";
}

function policiesAmong(ids: readonly string[]): Set<string> {
  return new Set(ids.filter(isPolicy).map(withoutKind));
}

/** Judges the policies' status, which reflects this change only where the generation is new. */
function judgeReports(reports: ReadonlyMap<string, PolicySummary>, gate: Gate): Verdict {
  const written = policiesAmong(gate.steps.map(({ id }) => id));
  const required = policiesAmong(gate.ready);
  let waiting: string | undefined;
  for (const id of new Set([...required, ...written])) {
    const report = reports.get(id);
    if (report === undefined) {
      if (required.has(id)) return { reason: "Edited", message: `someone has just deleted policy ${id}` };
    } else if (required.has(id) && written.has(id) && TERMINAL_REASONS.includes(report.reason)) {
      return { reason: "NotReady", message: describe(report) };
    } else if (UNDER_WAY.includes(report.reason)) waiting ??= describe(report);
  }
  return waiting;
}

/** A brake in the cluster, which waiting will not lift. It also stops a new table and a rollback. */
async function brakeOn(view: View): Promise<Stop | undefined> {
  if (isPaused(view.installation)) return { reason: "NotReady", message: PAUSED };
  const held = (await versionsIn(view, undefined)).versions.find(isHeld);
  return held && { reason: "NotReady", message: describe(summarizePolicy(held.manifest)) };
}

/** Plans the targets itself, since no status reflects a new table or cluster label, or a deleted policy. */
async function judgeObjects(
  view: View,
  reports: ReadonlyMap<string, PolicySummary>,
  gate: Gate,
  since: number,
  clock: Clock,
): Promise<Verdict> {
  const required = policiesAmong(gate.ready);
  const refused = (id = ""): boolean => reports.get(id)?.reason === "Refused";
  let unwritten = 0;
  const { tallies, skipped, error } = await measure(view, undefined, false, clock, ({ object, plan }) => {
    // Where Pods keep coming, some are always waiting for their first write.
    if (plan.patch === undefined || Date.parse(object.metadata.creationTimestamp ?? "") > since) return;
    const keys = plan.keys.filter(({ action }) => action !== "None");
    if (keys.length === 0 || !keys.every(({ policy }) => refused(policy))) unwritten++;
  });
  if (error !== undefined) throw error;
  const denied = skipped.find(({ reason }) => reason === "Denied");
  if (denied) throw new UserError(`cannot confirm the result: ${denied.detail}. Grant yourself list on it.`);
  if (unwritten > 0) return (await brakeOn(view)) ?? `objects still to be written: ${unwritten}`;

  const { lags } = await admissionState(view, undefined);
  let waiting: string | undefined;
  let conflicts = 0;
  for (const manifest of view.manifests) {
    const id = policyId(manifest);
    const [policy, report] = [view.policies.find((each) => each.id === id), reports.get(id)];
    if (!required.has(id) || policy === undefined || report === undefined) continue;
    const tally = { ...(tallies.get(id) ?? emptyTally()), pending: 0 };
    const input = { policy, generation: report.generation, previous: undefined, tally, skipped };
    const status = statusFor({ ...input, lag: lags.get(id), now: clock.now() });
    const seen = summarizePolicy({ ...manifest, status });
    if (TERMINAL_REASONS.includes(seen.reason)) return { reason: "NotReady", message: describe(seen) };
    waiting ??= [seen, report].filter(isBlocking).map(describe)[0];
    conflicts += tally.counts.conflicts;
  }
  if (conflicts <= (gate.maxConflicts ?? Infinity)) return waiting;
  const message = `conflicts: ${conflicts}, and --max-conflicts is ${gate.maxConflicts}. See them with \`podmark status\``;
  return { reason: "TooManyConflicts", message };
}

/** Extends the timeout, so that a gate times out first and can say what it was waiting for. */
export function withGrace(reach: Reach): Reach {
  return { ...reach, timeoutMs: reach.timeoutMs + 60_000 };
}

/** Returns undefined once the gate is passed. Transient errors are retried until the timeout. */
export async function awaitGate(
  cluster: Cluster,
  gate: Gate,
  clock: Clock,
  signal: AbortSignal,
  onWait: (waitingFor: string) => void,
): Promise<Stop | undefined> {
  const since = clock.now();
  async function look(): Promise<Verdict> {
    const view = await openWholeView(cluster, undefined, signal);
    const reports = new Map(
      view.manifests.map((manifest) => [policyId(manifest), summarizePolicy(manifest)]),
    );
    return judgeReports(reports, gate) ?? judgeObjects(view, reports, gate, since, clock);
  }
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.3, LONGEST_PAUSE_MS)) {
    const verdict = await look().catch((error: unknown) => {
      if (signal.aborted || !isTransient(error)) throw error;
      return messageOf(error);
    });
    if (typeof verdict !== "string") return verdict;
    const left = since + gate.timeoutMs - clock.now();
    if (left <= 0) {
      const message = `after ${gate.timeoutMs / 1000} s, ${verdict}. Check \`podmark fleet status\`, or raise --timeout`;
      return { reason: "TimedOut", message };
    }
    onWait(verdict);
    await clock.sleep(Math.min(pause, left), signal);
  }
}
