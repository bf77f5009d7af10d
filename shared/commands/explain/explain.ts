import type { HiddenKind, Reader } from "../../core/input/reader.js";
import { holdersOf, ownershipOf } from "../../core/ledger/ownership.js";
import { formatKind } from "../../core/object/kind.js";
import { followedOwner, type KubeObject, kindOf, own } from "../../core/object/object.js";
import { inputsOf, readableOwner, walkOwners } from "../../core/plan/inputs.js";
import { plan } from "../../core/plan/plan.js";
import { type KeyPlan, type Plan, type Problem, REASONS } from "../../core/plan/types.js";
import { byPrecedence, type Policy } from "../../core/policy/policy.js";
import { type Subject, type Verdict, verdictOn } from "./verdicts.js";

export interface OwnerLink {
  readonly kind: string;
  readonly name: string;
  /** Why the chain ends here. */
  readonly unreadable?: string;
}

export interface ExplainedKey extends KeyPlan {
  /** The field managers of the present value, other than podmark. */
  readonly heldBy: readonly string[];
  /** Someone else's value, which podmark puts back when it leaves. */
  readonly restores?: string;
}

/** What `explain -o json` prints. */
export interface Explanation {
  readonly object: { readonly kind: string; readonly namespace?: string; readonly name: string };
  /**
   * `Pending`: podmark has a write to make. `Reported`: it has none, yet something is not as asked.
   * `NotInForce`: podmark is uninstalled, with its policies kept.
   */
  readonly state: "InSync" | "Pending" | "Reported" | "NotInForce";
  /** Nearest first. */
  readonly owners: readonly OwnerLink[];
  readonly keys: readonly ExplainedKey[];
  readonly problems: readonly Problem[];
  /** Every policy that was asked, strongest first. */
  readonly policies: readonly Verdict[];
  /** What the user may not read. */
  readonly hidden?: readonly HiddenKind[];
  /** What had to be assumed because of that, for people. */
  readonly warnings?: readonly string[];
}

function ownersOf(target: KubeObject, reader: Reader): OwnerLink[] {
  const links: OwnerLink[] = [];
  let dependent = target;
  function link(unreadable?: string): void {
    const reference = followedOwner(dependent.metadata);
    if (reference) links.push({ kind: formatKind(kindOf(reference)), name: reference.name, unreadable });
  }
  for (const owner of walkOwners(target, reader)) {
    link("reason" in owner ? owner.detail : undefined);
    if ("object" in owner) dependent = owner.object;
  }
  if (readableOwner(dependent) === undefined) link("podmark never reads Secrets");
  return links;
}

export function stateOf({ keys, problems, patch }: Plan): Explanation["state"] {
  const reported = [...keys, ...problems].some(
    ({ reason, hidden }) => !hidden && REASONS[reason] !== "InSync",
  );
  return patch ? "Pending" : reported ? "Reported" : "InSync";
}

function explainKey(planned: KeyPlan, { object, inputs }: Subject): ExplainedKey {
  const theirs = own(inputs.target.metadata[planned.map], planned.key);
  return {
    ...planned,
    heldBy: holdersOf(object, planned.map, planned.key),
    restores: theirs === planned.new ? undefined : theirs,
  };
}

/** The plan for one object, with what a person needs to follow it. Pure, like the planner. */
export function explain(policies: readonly Policy[], object: KubeObject, reader: Reader): Explanation {
  const planned = plan(policies, object, reader);
  const ownership = ownershipOf(object);
  const subject = { object, inputs: inputsOf("base" in ownership ? ownership.base : object, reader) };
  const { namespace, name } = object.metadata;
  return {
    object: { kind: formatKind(kindOf(object)), namespace, name },
    state: reader.uninstalling ? "NotInForce" : stateOf(planned),
    owners: ownersOf(object, reader),
    keys: planned.keys.map((key) => explainKey(key, subject)),
    problems: planned.problems,
    policies: policies.toSorted(byPrecedence).map((policy) => verdictOn(policy, subject, planned)),
  };
}
