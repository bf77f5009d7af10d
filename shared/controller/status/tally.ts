import { actsAtAdmission } from "../../core/admission/rules.js";
import { kindMatches } from "../../core/object/kind.js";
import { type KubeObject, nameOf } from "../../core/object/object.js";
import type { FullPlan } from "../../core/plan/no-value.js";
import { REASONS } from "../../core/plan/types.js";
import { describeWindow, isActive } from "../../core/policy/active.js";
import { dependenciesOf, hasExpressions } from "../../core/policy/dependencies.js";
import { PAUSED } from "../../core/policy/installation.js";
import { hasRules, type Policy } from "../../core/policy/policy.js";
import {
  type PolicyStatus,
  READY_REASONS,
  type ReadyReason,
  readyCondition,
  type StatusExample,
} from "../../core/policy/status-schema.js";
import { describeUnwatched } from "../../core/table/watched.js";
import { formatTime } from "../../core/time/format.js";
import type { Finding } from "../reconcile/report.js";
import type { SkippedKind } from "../reconcile/survey.js";
import type { AdmissionLag } from "./admission.js";
import { countNoValue, type NoValueTally, noValueNote } from "./no-value.js";

const MAX_EXAMPLES = 5;
const MAX_MESSAGE = 500;

const NO_RULES =
  "the policy has no key to set or remove. kubectl drops a key whose value is null; to take one off, list it under spec.remove";

/** A Pod this young that still lacks its keys is about to get them, so its policy stays Ready. */
const YOUNG_MS = 30_000;

/** Worst first. An object counts once, in the worst that applies. */
const BUCKETS = ["refused", "conflicts", "waiting", "outranked", "inSync"] as const;
type Bucket = (typeof BUCKETS)[number];

/** Only a dry run shows these, so they lead the examples, where the next survey looks for them. */
export const PROBED: ReadonlySet<string> = new Set<Finding["reason"]>(["Rejected", "Mutated", "Denied"]);

/** podmark has done all it can: the rest waits for a scheduler, or for the Pod to be replaced. */
const NOT_BLOCKING: ReadonlySet<string> = new Set<Finding["reason"]>(["NotScheduled", "MissedCreation"]);

export interface Example {
  readonly object: KubeObject;
  readonly finding: Finding;
}

/** What a survey found for one policy. */
export interface Tally {
  readonly counts: Record<Bucket, number>;
  /** The first few for each reason. */
  readonly examples: Map<string, Example[]>;
  readonly noValue: NoValueTally;
  blocked: number;
  pending: number;
  /** When the oldest object with a write still to come was created. */
  oldestPending: number;
}

export function emptyTally(): Tally {
  const counts = { refused: 0, conflicts: 0, waiting: 0, outranked: 0, inSync: 0 };
  const noValue = { objects: 0, required: 0, rules: new Map() };
  return {
    counts,
    noValue,
    examples: new Map(),
    blocked: 0,
    pending: 0,
    oldestPending: Number.POSITIVE_INFINITY,
  };
}

function bucketOf({ reason }: Finding): Bucket {
  if (reason === "Outranked") return "outranked";
  if (reason === "Denied") return "refused";
  const state = reason in REASONS ? REASONS[reason as keyof typeof REASONS] : "Waiting";
  return state === "Refused" ? "refused" : state === "Conflict" ? "conflicts" : "waiting";
}

/** Adds one object. `findings` are those of its plan that concern this policy. */
export function count(
  tally: Tally,
  policy: string,
  object: KubeObject,
  plan: FullPlan,
  findings: readonly Finding[],
): void {
  const pending = plan.keys.some((key) => key.policy === policy && key.action !== "None");
  const buckets = [...findings.map(bucketOf), pending ? "waiting" : "inSync"];
  tally.counts[BUCKETS.find((bucket) => buckets.includes(bucket)) ?? "inSync"]++;
  countNoValue(tally.noValue, policy, plan);
  if (findings.some((finding) => bucketOf(finding) === "waiting" && !NOT_BLOCKING.has(finding.reason)))
    tally.blocked++;
  if (pending && !findings.some(({ reason }) => reason === "Denied")) {
    tally.pending++;
    tally.oldestPending = Math.min(
      tally.oldestPending,
      Date.parse(object.metadata.creationTimestamp ?? "") || 0,
    );
  }
  for (const finding of findings) {
    const examples = tally.examples.get(finding.reason) ?? [];
    if (examples.length < MAX_EXAMPLES)
      tally.examples.set(finding.reason, [...examples, { object, finding }]);
  }
}

/** One of each reason before a second of any. The same survey always picks the same. */
export function examplesOf({ examples }: Tally): Example[] {
  const rank = ({ finding }: Example): number =>
    PROBED.has(finding.reason) ? -1 : BUCKETS.indexOf(bucketOf(finding));
  return [...examples.values()]
    .flatMap((list) => list.map((example, turn) => ({ example, turn })))
    .sort((a, b) => a.turn - b.turn || rank(a.example) - rank(b.example))
    .slice(0, MAX_EXAMPLES)
    .map(({ example }) => example);
}

export function toStatusExample({ object, finding: { key, reason, detail } }: Example): StatusExample {
  const { namespace } = object.metadata;
  return {
    object: nameOf(object),
    ...(namespace !== undefined && { namespace }),
    ...(key !== undefined && { key }),
    reason,
    message: detail.slice(0, MAX_MESSAGE),
  };
}

export function skippedKindOf(policy: Policy, skipped: readonly SkippedKind[]): SkippedKind | undefined {
  return skipped.find(
    ({ kind }) => policy.valid && policy.target.kinds.some((name) => kindMatches(name, kind)),
  );
}

export interface StatusInput {
  readonly policy: Policy;
  readonly generation: number;
  readonly previous: PolicyStatus | undefined;
  readonly tally: Tally;
  readonly skipped: readonly SkippedKind[];
  readonly lag?: AdmissionLag;
  readonly hasWebhook?: boolean;
  /** The tables of this policy that have no watch. */
  readonly unwatched?: readonly string[];
  /** Why `maxChanges` holds this version. */
  readonly excess?: string;
  readonly paused?: boolean;
  readonly now: number;
}

function readiness(
  { policy, generation, previous, tally, skipped, lag, excess, paused, now }: StatusInput,
  matched: number,
): [ReadyReason, string] {
  if (excess !== undefined) return ["TooManyChanges", excess];
  if (!policy.valid) return ["PolicyInvalid", policy.problems.join("; ")];
  if (policy.suspend) return ["Suspended", "spec.suspend is true, so nothing is written"];
  const wasReady = previous?.observedGeneration === generation && readyCondition(previous)?.status === "True";
  const of = (part: number): string => `${part} of ${matched} objects`;
  if (paused && (tally.pending > 0 || actsAtAdmission(policy)))
    return ["Paused", `${of(tally.pending)} still to be written; ${PAUSED}`];
  if (tally.pending > 0 && !(wasReady && now - tally.oldestPending < YOUNG_MS)) {
    return ["Progressing", `${of(tally.pending)} still to be written`];
  }
  if (!hasRules(policy)) return ["NothingToDo", NO_RULES];
  // A Ready policy also stays Ready while the rules for a new namespace are being written.
  if (lag !== undefined && !(wasReady && lag.reason === "Progressing")) return [lag.reason, lag.message];
  const kind = skippedKindOf(policy, skipped);
  if (kind !== undefined) return [kind.reason === "Denied" ? "Blocked" : kind.reason, kind.detail];
  if (tally.counts.refused > 0)
    return ["Refused", `a key is refused on ${of(tally.counts.refused)}; see status.examples`];
  if (tally.noValue.required > 0)
    return ["NoValue", `a required key has no value on ${of(tally.noValue.required)}; see status.examples`];
  if (tally.blocked > 0) return ["Blocked", `keys are frozen on ${of(tally.blocked)}; see status.examples`];
  const window = describeWindow(policy.active, now) ?? "";
  if (!isActive(policy.active, now)) return ["Inactive", window];
  const counted = matched === 0 ? "no object matches" : `${of(tally.counts.inSync)} in sync`;
  return ["InSync", [counted, window, noValueNote(tally.noValue)].filter(Boolean).join("; ")];
}

/** Unlike the webhook, the admission policy runs no expression on the Pod, removes nothing and sees no Node. */
function lateKeys({ policy, hasWebhook }: StatusInput): string {
  if (hasWebhook || !actsAtAdmission(policy)) return "";
  const readsNode = dependenciesOf(policy).fields.some(({ origin }) => origin === "node");
  if (policy.when === "Creation" && (policy.remove || readsNode))
    return "; only the webhook can remove a key or read the Node at creation, so enable it, or use when: Always";
  if (!hasExpressions(policy)) return "";
  return policy.when === "Always"
    ? "; a key that needs an expression may arrive just after its Pod is created"
    : "; a key that needs an expression may miss the creation of its Pod, so use when: Always";
}

/** Pure, and the same for the same survey, so that an unchanged status is never written. */
export function statusFor(input: StatusInput): PolicyStatus {
  const { generation, previous, tally, unwatched = [], now } = input;
  const matched = BUCKETS.reduce((sum, bucket) => sum + tally.counts[bucket], 0);
  const [reason, state] = readiness(input, matched);
  const message = state + lateKeys(input) + (unwatched.length > 0 ? `; ${describeUnwatched(unwatched)}` : "");
  const status = READY_REASONS[reason] ? "True" : "False";
  const before = readyCondition(previous);
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : formatTime(now);
  return {
    observedGeneration: generation,
    conditions: [
      {
        type: "Ready",
        status,
        reason,
        message: message.slice(0, 4 * MAX_MESSAGE),
        observedGeneration: generation,
        lastTransitionTime,
      },
    ],
    matched,
    ...tally.counts,
    noValue: tally.noValue.objects,
    examples: examplesOf(tally).map(toStatusExample),
  };
}
