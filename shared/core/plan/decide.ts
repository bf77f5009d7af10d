// What becomes of one key. "Theirs" is its value as it would be without podmark.
//
//   winner          theirs     onConflict   afterwards   ours?   reason
//   none            any        -            theirs       no      Withdrawn, or Released if they took it
//   unknown         any        -            as it is     as is   the obstacle's
//   invalid value   any        -            theirs       no      InvalidKey, InvalidValue, NotAllowed
//   x               absent     any          x            yes     Wanted, then InSync
//   x               x          any          x            no      AlreadySet
//   x               y          Override     x            yes     Wanted, then InSync; y goes in the ledger
//   x               y          Skip         y            no      Conflict
//   remove          absent     any          absent       no      InSync
//   remove          y          any          absent       yes     Wanted, then InSync; y goes in the ledger
//
// A key that the annotations have no room for ends like an invalid value (room.ts).
//
// The result never depends on what we wrote before, so the order of events cannot matter. The one
// exception is asked for: a key that `when: Creation` set stays until a stronger policy overrides it, and
// one that it missed stays unset.
import { type Reader, readKey, Unknown } from "../input/reader.js";
import type { LedgerEntry } from "../ledger/ledger.js";
import type { Ownership } from "../ledger/ownership.js";
import { injectorOf } from "../object/creation-keys.js";
import { digest } from "../object/digest.js";
import { anyGlobMatches } from "../object/glob.js";
import { kindMatches, POD } from "../object/kind.js";
import { type KubeObject, kindOf, type MapName, own } from "../object/object.js";
import { isKeyIn, isLabelValue, KEY_RULE, LABEL_VALUE_RULE } from "../object/syntax.js";
import type { Settings } from "../policy/installation.js";
import { unlistedKey } from "./allowed-keys.js";
import { type Claim, SUSPENDED } from "./claims.js";
import { sourceUnknown } from "./inputs.js";
import { isAlwaysProtected, isProtected } from "./reserved-keys.js";
import type { Action, KeyPlan, Obstacle } from "./types.js";

/** A key's plan, with its ledger entry before and after. */
export interface Step {
  readonly plan: KeyPlan;
  readonly before: LedgerEntry | undefined;
  readonly after: LedgerEntry | undefined;
}

type Ending = Pick<KeyPlan, "new" | "reason" | "detail"> & { readonly entry?: LedgerEntry };

const MISSED: Obstacle = {
  reason: "MissedCreation",
  detail: "it is set only while a Pod is created, and this Pod did not get it then; replace the Pod",
};

/** A policy can copy one long value to hundreds of keys, so such a value is hashed only once it is known to fit. */
const LONG_VALUE = 2048;
const NOT_HASHED = "not hashed";

function hashOf(wanted: string | undefined): string | undefined {
  if (wanted === undefined) return undefined;
  return wanted.length > LONG_VALUE ? NOT_HASHED : digest(wanted);
}

/** The step's ledger entry afterwards, as it is written. */
export function entryAfter({ plan, before, after }: Step): LedgerEntry | undefined {
  if (after?.hash !== NOT_HASHED || after === before) return after;
  return { ...after, hash: digest(plan.new ?? "") };
}

/** The same step, with nothing done. */
export function withhold({ plan, before }: Step, obstacle: Obstacle): Step {
  return { plan: { ...plan, action: "None", new: plan.old, ...obstacle }, before, after: before };
}

function malformed(map: MapName, key: string, value: string): Obstacle | undefined {
  if (!isKeyIn(map, key)) {
    return {
      reason: "InvalidKey",
      detail: `not a valid key, which is ${KEY_RULE}; fix the source or exclude it`,
    };
  }
  if (map === "annotations" || isLabelValue(value)) return undefined;
  return {
    reason: "InvalidValue",
    detail: `not a valid label value, which is ${LABEL_VALUE_RULE}; fix the source, or derive it with sanitize: true`,
  };
}

function forbidden({ policy }: Claim, key: string, settings: Settings): Obstacle | undefined {
  if (policy.namespace === undefined || anyGlobMatches(settings.tenants.keys, key)) return undefined;
  return {
    reason: "NotAllowed",
    detail: "tenants.keys in the Installation does not let a namespaced policy set it",
  };
}

/** Why a policy may not have this value, on any object. */
export function refusalOf(
  claim: Claim,
  map: MapName,
  key: string,
  value: string | undefined,
  settings: Settings,
): Obstacle | undefined {
  return forbidden(claim, key, settings) ?? (value === undefined ? undefined : malformed(map, key, value));
}

/** Without `wanted`, the policy removes the key. */
function compete(
  { policy }: Claim,
  wanted: string | undefined,
  theirs: string | undefined,
  old: string | undefined,
): Ending {
  const reason = old === wanted ? "InSync" : "Wanted";
  if (theirs === wanted) return { new: wanted, reason: wanted === undefined ? reason : "AlreadySet" };
  if (theirs !== undefined && wanted !== undefined && !(policy.valid && policy.override)) {
    const detail = "someone else set another value, which stays; remove theirs, or use onConflict: Override";
    return { new: theirs, reason: "Conflict", detail };
  }
  const entry = { by: policy.id, hash: hashOf(wanted), was: theirs };
  return { new: wanted, reason, entry };
}

function actionOf(old: string | undefined, ending: Ending): Action {
  if (ending.new === old) return "None";
  if (ending.new === undefined) return "Remove";
  if (ending.entry === undefined) return "Restore";
  return old === undefined ? "Add" : "Change";
}

/** Guards on the change itself. They hold for restores and removals too, since a ledger can be forged. */
function guard(step: Step, settings: Settings): Step {
  const { map, key, action, new: value } = step.plan;
  // Taking a key over is a change too: a ledger that listed itself would be corrupt.
  const takesOver = step.before === undefined && step.after !== undefined;
  if (action === "None" && !takesOver) return step;
  const withdraws = step.before !== undefined && step.after === undefined;
  if (withdraws ? isAlwaysProtected(key, settings) : isProtected(key, settings)) {
    return withhold(step, { reason: "ProtectedKey", detail: "a controller acts on this key; use another" });
  }
  const obstacle = action === "Restore" && value !== undefined ? malformed(map, key, value) : undefined;
  return obstacle === undefined ? step : withhold(step, obstacle);
}

/** In place of a step that would have made the key ours: the key as it would be without podmark. */
export function giveUp({ plan, before, after }: Step, obstacle: Obstacle, settings: Settings): Step {
  const ending = { new: after?.was, ...obstacle };
  // Without `wanted`, since whatever prints or stores the plan would repeat a value that is too long.
  const left = { ...plan, ...ending, action: actionOf(plan.old, ending), wanted: undefined };
  return guard({ plan: left, before, after: undefined }, settings);
}

/** What `when` makes of a step that was decided as if the policy only acted on running objects. */
function timed(step: Step, { policy }: Claim, object: KubeObject): Step {
  const { plan, before, after } = step;
  if (after === undefined || (plan.reason !== "Wanted" && plan.reason !== "InSync")) return step;
  if (before?.when === "Always" && plan.action === "None")
    return { ...step, after: { ...after, when: before.when } };
  if (!policy.valid || policy.when === "Running" || !kindMatches(POD, kindOf(object))) return step;
  if (policy.when === "Creation") return plan.action === "None" ? step : withhold(step, MISSED);
  const injector = injectorOf(plan.map, plan.key);
  if (injector === undefined) return step;
  const detail = `it came after the Pod was created, too late for ${injector}; replace the Pod for it to take effect`;
  return { ...step, plan: { ...plan, reason: "MissedCreation", detail } };
}

/** Whether a stronger policy overrides or removes a key that `when: Creation` set. A ledger can name any policy. */
function outranks(
  winner: Claim | undefined,
  losers: readonly Claim[],
  { by }: LedgerEntry,
  old: string | undefined,
): boolean {
  if (!winner?.policy.valid || "reason" in winner.result) return false;
  const wanted = "value" in winner.result ? winner.result.value : undefined;
  const { override, suspend, when, namespace } = winner.policy;
  const isStronger = namespace === undefined || losers.some(({ policy }) => policy.id === by);
  return (
    wanted !== old && (override || wanted === undefined) && !suspend && when !== "Creation" && isStronger
  );
}

function unknownValue(object: KubeObject, map: MapName, key: string, reader: Reader): Unknown | undefined {
  const answer = own(object.metadata[map], key) && readKey(reader, object, map, key);
  return answer instanceof Unknown ? answer : undefined;
}

export function decide(
  map: MapName,
  key: string,
  [winner, ...losers]: readonly Claim[],
  object: KubeObject,
  { base, ledger }: Ownership,
  reader: Reader,
): Step {
  const { settings, uninstalling } = reader;
  const old = own(object.metadata[map], key);
  const theirs = own(base.metadata[map], key);
  const before = ledger[map].get(key);
  const value = winner !== undefined && "value" in winner.result ? winner.result : undefined;

  function step(ending: Ending): Step {
    const plan: KeyPlan = {
      map,
      key,
      action: actionOf(old, ending),
      old,
      new: ending.new,
      wanted: value?.value,
      policy: winner?.policy.id ?? before?.by ?? "",
      source: winner && "source" in winner.result ? winner.result.source : undefined,
      reason: ending.reason,
      detail: ending.detail,
      losers: losers.map((claim) => claim.policy.id),
    };
    return { plan, before, after: ending.entry };
  }

  const frozen = (obstacle: Obstacle): Step => withhold(step({ new: old, ...obstacle }), obstacle);

  // An unknown value cannot be compared with another, nor with what is wanted.
  const [now, without] = [unknownValue(object, map, key, reader), unknownValue(base, map, key, reader)];
  const hidden = value === undefined ? now && without : (now ?? without);
  if (hidden) return frozen(sourceUnknown(`its value ${hidden.message}`, hidden));

  if (
    before?.when === "Creation" &&
    old !== theirs &&
    !uninstalling &&
    !outranks(winner, losers, before, old)
  ) {
    const outdated = value !== undefined && value.value !== old;
    return step({ new: old, entry: before, ...(outdated ? MISSED : { reason: "SetAtCreation" }) });
  }
  if (winner === undefined) {
    return guard(step({ new: theirs, reason: old === theirs ? "Released" : "Withdrawn" }), settings);
  }
  // A tenant may not have this key, so it may not keep the key in place by freezing it either.
  const barred = before && forbidden(winner, key, settings);
  if (barred) return guard(step({ new: theirs, ...barred }), settings);
  if ("reason" in winner.result) return frozen(winner.result);

  const wanted = value?.value;
  const refusal = unlistedKey(map, key, object, settings) ?? refusalOf(winner, map, key, wanted, settings);
  const active = step(refusal ? { new: theirs, ...refusal } : compete(winner, wanted, theirs, old));
  if (!(winner.policy.valid && winner.policy.suspend)) return timed(guard(active, settings), winner, object);
  return active.plan.action === "None" ? { ...active, after: before } : withhold(active, SUSPENDED);
}
