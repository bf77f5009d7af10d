// Puts the matcher's answer into words. Whether a policy matches is never decided here.

import type { Evaluated } from "../../core/expression/engine.js";
import { loadedEngine } from "../../core/expression/load.js";
import { EMPTY_LEDGER } from "../../core/ledger/ledger.js";
import { formatKind } from "../../core/object/kind.js";
import { type KubeObject, kindOf, namespaceNameOf, own, type StringMap } from "../../core/object/object.js";
import { formatSelector, type Requirement, selects } from "../../core/object/selector.js";
import { collectClaims } from "../../core/plan/claims.js";
import { type Inputs, inputsOf } from "../../core/plan/inputs.js";
import { isMiss, type Miss, matchFilter, matchPolicy, selectedNamespace } from "../../core/plan/match.js";
import { whyNoValue } from "../../core/plan/rules.js";
import type { KeyPlan, Plan, Reason } from "../../core/plan/types.js";
import { describeWindow } from "../../core/policy/active.js";
import { hasExpressions } from "../../core/policy/dependencies.js";
import type { Condition, Filter, KeyRule, Policy, ValidPolicy } from "../../core/policy/policy.js";

export interface Verdict {
  readonly policy: string;
  readonly result: "Match" | "NoMatch" | "Unknown" | "Invalid";
  /** With `NoMatch`: the part of the target that decided. */
  readonly part?: Miss;
  /** With a selector as the part: the first label that failed. */
  readonly label?: string;
  /** With `matchConditions` as the part: the first one that is false. */
  readonly condition?: string;
  readonly detail?: string;
  /** What each expression that was needed gave, in order. */
  readonly expressions?: readonly Evaluated[];
}

export interface Subject {
  readonly object: KubeObject;
  readonly inputs: Inputs;
}

const LEAVING: readonly Reason[] = ["Withdrawn", "Released"];

type Why = Pick<Verdict, "label" | "condition" | "detail">;

function failedLabel(selector: readonly Requirement[] | undefined, holder: string, labels?: StringMap): Why {
  const failed = selector?.find((requirement) => !selects([requirement], labels));
  if (failed === undefined) return { detail: "the object is in no namespace" };
  const value = own(labels, failed.key);
  const has = value === undefined ? `no label ${failed.key}` : `${failed.key}=${value}`;
  return { label: failed.key, detail: `needs ${formatSelector([failed])}, and ${holder} has ${has}` };
}

function formatOwner({ kind, name }: NonNullable<Filter["owner"]>): string {
  return name === undefined ? formatKind(kind) : `${formatKind(kind)}/${name}`;
}

export function formatFilter({
  kinds,
  namespaces,
  owner,
  matchConditions = [],
  ...selectors
}: Filter): string {
  return [
    ...(kinds ? [`kinds ${kinds.map(formatKind).join(",")}`] : []),
    ...(namespaces ? [`namespaces ${namespaces.join(",")}`] : []),
    ...Object.entries(selectors).flatMap(([part, tests]) =>
      tests ? `${part} ${formatSelector(tests) || "{}"}` : [],
    ),
    ...(owner ? [`owner ${formatOwner(owner)}`] : []),
    ...matchConditions.map(({ name }) => `condition ${name}`),
  ].join(" and ");
}

function whyNot(miss: Miss, policy: ValidPolicy, { object, inputs }: Subject): Why {
  const { target: base, reader } = inputs;
  const { target } = policy;
  switch (miss) {
    case "namespace":
      return { detail: `applies only in the namespace ${policy.namespace}` };
    case "active": {
      // Otherwise it would seem that the object only has to wait.
      const other = matchPolicy({ ...policy, active: undefined }, inputs);
      const also = isMiss(other)
        ? `; also ${other}: ${whyNot(other, policy, { object, inputs }).detail}`
        : "";
      return { detail: `${describeWindow(policy.active, reader.now)}${also}` };
    }
    case "namespaces": {
      const name = namespaceNameOf(base);
      if (name === undefined) return { detail: "the object is in no namespace" };
      return { detail: `needs ${target.namespaces?.join(" or ")}, not ${name}` };
    }
    case "kinds":
      return {
        detail: `needs ${target.kinds.map(formatKind).join(" or ")}, not ${formatKind(kindOf(base))}`,
      };
    case "selector": {
      const why = failedLabel(target.selector, `the ${base.kind}`, base.metadata.labels);
      const [seen, real] = [base, object].map(({ metadata }) => own(metadata.labels, why.label ?? ""));
      return seen === real
        ? why
        : { ...why, detail: `${why.detail} (selectors do not see what podmark set)` };
    }
    case "clusterSelector":
      return failedLabel(target.clusterSelector, "the cluster", reader.settings.cluster.labels);
    case "namespaceSelector": {
      const found = selectedNamespace(inputs);
      const { name, labels } =
        found && "object" in found ? found.object.metadata : { name: undefined, labels: undefined };
      return failedLabel(name ? target.namespaceSelector : [], `Namespace/${name}`, labels);
    }
    case "owner":
      return { detail: `needs ${target.owner && formatOwner(target.owner)} in the owner chain` };
    case "matchConditions": {
      const isFalse = (each: Condition): boolean =>
        matchFilter({ matchConditions: [each] }, inputsOf(base, reader), policy.namespace !== undefined) ===
        miss;
      const condition = target.matchConditions?.find(isFalse)?.name;
      return { condition, detail: `${condition} is false` };
    }
    case "exclude": {
      const index = policy.exclude.findIndex(
        (filter) => matchFilter(filter, inputs, policy.namespace !== undefined) === "Match",
      );
      return { detail: `exclude[${index}] holds: ${formatFilter(policy.exclude[index] ?? {})}` };
    }
  }
}

/** A matching policy leaves no trace in the plan for a key that no source has a value for. */
function unsetKeys(policy: ValidPolicy, { keys, problems }: Plan, { inputs }: Subject): Why {
  const claimed = keys.filter(
    (key) => key.losers.includes(policy.id) || (key.policy === policy.id && !LEAVING.includes(key.reason)),
  );
  const planned = (rule: KeyRule): KeyPlan | undefined =>
    claimed.find(({ map, key }) => map === rule.map && key === rule.key);
  const notes = policy.keys
    .filter((rule) => {
      const { policy: winner, source } = planned(rule) ?? {};
      return (
        winner === undefined || (rule.lookup !== undefined && winner === policy.id && source === "default")
      );
    })
    .map((rule) => whyNoValue(rule, inputs, policy.namespace !== undefined));
  const told = claimed.length + notes.length > 0 || problems.some((problem) => problem.policy === policy.id);
  if (!told) notes.push("it finds no key to set");
  const window = describeWindow(policy.active, inputs.reader.now);
  if (window !== undefined) notes.push(window);
  if (policy.suspend) notes.unshift("suspended");
  return notes.length > 0 ? { detail: notes.join("; ") } : {};
}

function judge(policy: Policy, subject: Subject, plan: Plan): Verdict {
  const { id } = policy;
  if (!policy.valid)
    return { policy: id, result: policy.held ? "Unknown" : "Invalid", detail: policy.problems.join("; ") };
  const match = matchPolicy(policy, subject.inputs);
  if (typeof match !== "string") return { policy: id, result: "Unknown", detail: match.detail };
  if (match !== "Match")
    return { policy: id, result: "NoMatch", part: match, ...whyNot(match, policy, subject) };
  // The planner asks no policy about an object that it leaves alone, such as a terminating one.
  return { policy: id, result: "Match", ...(plan.matched.includes(id) && unsetKeys(policy, plan, subject)) };
}

export function verdictOn(policy: Policy, subject: Subject, plan: Plan): Verdict {
  const verdict = judge(policy, subject, plan);
  if (!policy.valid || !hasExpressions(policy)) return verdict;
  const inputs = inputsOf(subject.inputs.target, subject.inputs.reader);
  const expressions = loadedEngine().trace(inputs);
  collectClaims([policy], inputs, EMPTY_LEDGER);
  return expressions.length > 0 ? { ...verdict, expressions } : verdict;
}
