import { EMPTY_LEDGER } from "../ledger/ledger.js";
import { ANNOTATION_LIMIT, annotationBytes, bytesBesideLedger } from "../ledger/size.js";
import { digest } from "../object/digest.js";
import { compareText, type KubeObject, MAP_NAMES, type MapName, own } from "../object/object.js";
import { selectingKinds } from "../object/pod-selectors.js";
import { holds, type Requirement } from "../object/selector.js";
import { type Claim, collectClaims } from "../plan/claims.js";
import { refusalOf } from "../plan/decide.js";
import type { Inputs } from "../plan/inputs.js";
import { isMiss, matchFilter, matchPolicy } from "../plan/match.js";
import { isProtected } from "../plan/reserved-keys.js";
import { removes } from "../plan/rules.js";
import { selectorsIn } from "../plan/selector-guard.js";
import { windowAt } from "../policy/active.js";
import type { AdmissionRule, LabelTest } from "../policy/admission-rules.js";
import { dependenciesOf, keyAt } from "../policy/dependencies.js";
import { byPrecedence, type Filter, type ValidPolicy } from "../policy/policy.js";
import { formatTime } from "../time/format.js";
import type { FuturePod } from "./future-pods.js";

/** Kubernetes checks the values of its own annotations, and a bad one would refuse the Pod. */
export const CHECKED_ANNOTATION = "(^|[.])(kubernetes|k8s)[.]io/";
export const UNCHECKED_ANNOTATION = "^(cluster-autoscaler|kubectl)[.]kubernetes[.]io/";

/** The API server's limit on all of a Pod's annotations, less room for what webhooks add after us. */
export const MAX_ANNOTATION_BYTES: number = ANNOTATION_LIMIT - 16_384;

/** The most that a ledger has around its entries, and an entry around its key and policy. */
const LEDGER_BYTES = 70;
const ENTRY_BYTES = 53;

export function isCheckedByKubernetes(map: MapName, key: string): boolean {
  return (
    map === "annotations" &&
    new RegExp(CHECKED_ANNOTATION).test(key) &&
    !new RegExp(UNCHECKED_ANNOTATION).test(key)
  );
}

function testsOf(requirements: readonly Requirement[] = []): LabelTest[] {
  return requirements.map(({ key, operator, values = [] }) => ({
    key,
    values: [...values],
    is: operator === "In" || operator === "Exists",
  }));
}

/** Splits a policy into what can be decided now, and the label tests that are left for admission. */
function split(policy: ValidPolicy, inputs: Inputs): { now: ValidPolicy; unless: LabelTest[][] } {
  const unless: LabelTest[][] = [];
  const exclude = policy.exclude.flatMap(({ selector, ...rest }): Filter[] => {
    if (selector === undefined || matchFilter(rest, inputs, policy.namespace !== undefined) !== "Match")
      return [rest];
    unless.push(testsOf(selector));
    return [];
  });
  return {
    now: { ...policy, target: { ...policy.target, selector: undefined }, exclude, active: undefined },
    unless,
  };
}

/** Rules carry the open or the next window, so that they keep time while podmark is down. Undefined if none is left. */
function timesOf({ active }: ValidPolicy, now: number): Pick<AdmissionRule, "from" | "until"> | undefined {
  if (active === undefined) return {};
  const window = windowAt(active, now);
  return (
    window && {
      ...(window.opens > now && { from: formatTime(window.opens) }),
      ...(Number.isFinite(window.closes) && { until: formatTime(window.closes) }),
    }
  );
}

/** A value that came from the template's labels is right only for a Pod that has the same. */
function sameLabels(policy: ValidPolicy, { metadata }: KubeObject): LabelTest[] {
  const read = dependenciesOf(policy).fields.flatMap(({ origin, use, path }) => {
    const found = origin === "self" && use !== "Selector" ? keyAt(path) : undefined;
    return found?.map === "labels" ? found.key : [];
  });
  return [...new Set(read)].map((key) => {
    const value = own(metadata.labels, key);
    return { key, values: value === undefined ? [] : [value], is: value !== undefined };
  });
}

/** How far `guardSelectors` lets admission go with a label. The handlers do the rest, since they can check each Pod. */
function leeway(key: string, { target, reader }: Inputs): "Any" | "AddOnly" | "None" {
  const fences = selectorsIn(
    target.metadata.namespace,
    selectingKinds(reader.settings.guardSelectors),
    reader,
  );
  if ("reason" in fences) return "None";
  const tests = fences.flatMap(({ selector }) => selector.filter((test) => test.key === key));
  if (tests.some((test) => holds(test, undefined))) return "None";
  return tests.length > 0 ? "AddOnly" : "Any";
}

/** At most what a key adds to a Pod's annotations, apart from a value that it replaces. */
function bytesOf(map: MapName, key: string, value: string, { id }: ValidPolicy): number {
  return (map === "annotations" ? annotationBytes(key, value) : 0) + key.length + id.length + ENTRY_BYTES;
}

function settingOf(
  claim: Claim,
  policy: ValidPolicy,
  map: MapName,
  key: string,
  { inputs, isRisky }: FuturePod,
  room: number,
): AdmissionRule["set"] {
  const { settings } = inputs.reader;
  if (policy.when === "Running" || policy.suspend || !("value" in claim.result)) return undefined;
  const { value } = claim.result;
  if (value.length > room || bytesOf(map, key, value, policy) > room) return undefined;
  const unsafe =
    isProtected(key, settings) || isCheckedByKubernetes(map, key) || (map === "labels" && isRisky(key));
  const allowed = map === "labels" ? leeway(key, inputs) : "Any";
  if (unsafe || allowed === "None" || refusalOf(claim, map, key, value, settings)) return undefined;
  // Left open, for admission to add the value that it replaces.
  const entry = `${JSON.stringify(key)}:${JSON.stringify({ by: policy.id, hash: digest(value), when: policy.when }).slice(0, -1)}`;
  return { map, key, value, override: policy.override && allowed === "Any", entry };
}

/** For each key that admission can set on Pods like this one, its rules, strongest first. */
export function ruleSetFor(policies: readonly ValidPolicy[], pod: FuturePod): AdmissionRule[][] {
  const { inputs } = pod;
  const byKey = {
    labels: new Map<string, AdmissionRule[]>(),
    annotations: new Map<string, AdmissionRule[]>(),
  };
  // Admission takes nothing off, but a stronger removal must keep a weaker policy from setting the key.
  const removals: { policy: ValidPolicy; rule: AdmissionRule }[] = [];
  // The admission policy sets all of a Pod's keys or none, so the weakest that may not fit are left to the handlers.
  let room = MAX_ANNOTATION_BYTES - LEDGER_BYTES - bytesBesideLedger(inputs.target.metadata.annotations);
  for (const policy of policies.toSorted(byPrecedence)) {
    const times = timesOf(policy, inputs.reader.now);
    if (times === undefined) continue;
    const add = (map: MapName, key: string, rules: readonly AdmissionRule[]): void =>
      void byKey[map].set(key, [
        ...(byKey[map].get(key) ?? []),
        ...removals
          .filter((each) => removes(each.policy, map, key, inputs.reader.settings))
          .map(({ rule }) => rule),
        ...rules.map((rule) => ({ ...rule, ...times })),
      ]);
    const { now, unless } = split(policy, inputs);
    const when = testsOf(policy.target.selector);
    const same = sameLabels(policy, inputs.target);
    const { keys, matched } = collectClaims([now], inputs, EMPTY_LEDGER);
    // A key that the template's labels gave no value may have one on a Pod with other labels.
    for (const { map, key } of matched.length > 0 && same.length > 0 ? policy.keys : []) {
      if (keys[map].has(key)) continue;
      add(map, key, [{ when, unless: [...unless, same] }]);
    }
    for (const map of MAP_NAMES) {
      for (const [key, [claim]] of keys[map]) {
        const set = claim && settingOf(claim, policy, map, key, pod, room);
        if (set) room -= bytesOf(map, key, set.value, policy);
        const fixed = claim !== undefined && "source" in claim.result && claim.result.source === "fixed";
        const rules: AdmissionRule[] =
          set === undefined
            ? [{ when, unless }]
            : fixed || same.length === 0
              ? [{ when, unless, set }]
              : [
                  { when: [...when, ...same], unless, set },
                  { when, unless },
                ];
        add(map, key, rules);
      }
    }
    if (policy.remove && !isMiss(matchPolicy(now, inputs)))
      removals.push({ policy, rule: { when, unless, ...times } });
  }
  // In the ledger's order, so that admission only has to join the entries.
  return MAP_NAMES.flatMap((map) => [...byKey[map]].sort(([a], [b]) => compareText(a, b)))
    .map(([, rules]) => rules.slice(0, rules.findLastIndex((rule) => rule.set !== undefined) + 1))
    .filter((rules) => rules.length > 0);
}
