import type { Reader, Unknown } from "../input/reader.js";
import {
  DAEMON_SET,
  DEPLOYMENT,
  formatKind,
  JOB,
  POD,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
  type Resource,
  STATEFUL_SET,
} from "../object/kind.js";
import { isAnyOf, isKind, type KubeObject, kindOf, type StringMap } from "../object/object.js";
import { podSelectorOf, SELECTING_KINDS, selectingKinds } from "../object/pod-selectors.js";
import { controllerSelector, formatSelector, type Requirement, selects } from "../object/selector.js";
import { type Step, withhold } from "./decide.js";
import { describeObject, ownerQuery, readableOwner, sourceUnknown } from "./inputs.js";
import type { KeyPlan, Obstacle } from "./types.js";

/** The kinds that are held by label, and the stock controllers that adopt a bare one. */
const ADOPTERS: ReadonlyMap<string, readonly Resource[]> = new Map([
  ["Pod", [REPLICA_SET, REPLICATION_CONTROLLER, STATEFUL_SET, DAEMON_SET, JOB]],
  ["ReplicaSet.apps", [DEPLOYMENT]],
  ["ControllerRevision.apps", [STATEFUL_SET, DAEMON_SET]],
]);

/** A selector that the target must not cross: out of its owner's, or into a stranger's. */
interface Fence {
  readonly controller: KubeObject;
  readonly selector: readonly Requirement[];
  /** Whether the target must stay inside it, rather than outside. */
  readonly owns: boolean;
}

/** The objects of some kinds that select Pods in a namespace, or the kind that could not be listed. */
export function selectorsIn(
  namespace: string | undefined,
  kinds: readonly Resource[],
  reader: Reader,
): Fence[] | Obstacle {
  const fences: Fence[] = [];
  // Asking for all before judging any lets a cluster reader fetch them together.
  for (const [kind, answer] of kinds
    .map(formatKind)
    .map((kind) => [kind, reader.list({ kind, namespace })] as const)) {
    if (answer.state === "Unknown") return cannotCheck(`each ${kind}`, answer);
    for (const controller of answer.state === "Found" ? answer.value : []) {
      const selector = podSelectorOf(controller);
      if (selector) fences.push({ controller, selector, owns: true });
    }
  }
  return fences;
}

function cannotCheck(subject: string, answer: Unknown): Obstacle {
  return sourceUnknown(
    `cannot check the change against the selector of ${subject}: ${answer.message}`,
    answer,
  );
}

/** The selectors to check before a label changes: the owner's, those of a bare object's would-be adopters, and the guarded ones. */
export function fencesOf(target: KubeObject, reader: Reader): Fence[] | Obstacle {
  const adopters = ADOPTERS.get(formatKind(kindOf(target)));
  if (adopters === undefined) return [];
  const fences: Fence[] = [];
  let obstacle: Obstacle | undefined;
  function add(controller: KubeObject, owns: boolean): void {
    const selector = controllerSelector(controller.spec);
    if (selector) fences.push({ controller, selector, owns });
  }
  function fail(subject: string, answer: Unknown): void {
    obstacle ??= cannotCheck(subject, answer);
  }

  const owner = readableOwner(target);
  if (owner !== undefined) {
    const query = ownerQuery(owner, target);
    const answer = reader.get(query);
    if (answer.state === "Unknown") fail(`${query.kind}/${query.name}`, answer);
    if (answer.state === "Found" && answer.value.metadata.uid === owner.uid) add(answer.value, true);
  }
  const { namespace, ownerReferences } = target.metadata;
  for (const kind of ownerReferences?.some(({ controller }) => controller) ? [] : adopters.map(formatKind)) {
    const answer = reader.list({ kind, namespace });
    if (answer.state === "Unknown") fail(`each ${kind}`, answer);
    if (answer.state === "Found") for (const controller of answer.value) add(controller, false);
  }
  const guarded =
    reader.settings.guardSelectors && isKind(POD, target)
      ? selectorsIn(namespace, selectingKinds(reader.settings.guardSelectors), reader)
      : [];
  return obstacle ?? ("reason" in guarded ? guarded : [...fences, ...guarded]);
}

export function relabel(labels: StringMap, changes: readonly Pick<KeyPlan, "key" | "new">[]): StringMap {
  const next = new Map(Object.entries(labels));
  for (const { key, new: value } of changes) {
    if (value === undefined) next.delete(key);
    else next.set(key, value);
  }
  return Object.fromEntries(next);
}

function crossing(
  fences: readonly Fence[],
  labels: StringMap,
  steps: readonly Step[],
  reader: Reader,
): Obstacle | undefined {
  const next = relabel(
    labels,
    steps.map(({ plan }) => plan),
  );
  const crossed = fences.find(
    ({ selector, owns }) => selects(selector, labels) === owns && selects(selector, next) !== owns,
  );
  if (crossed === undefined) return undefined;
  const where = `the selector of ${describeObject(crossed.controller, reader)} (${formatSelector(crossed.selector)})`;
  if (isAnyOf(SELECTING_KINDS, crossed.controller)) {
    const detail = `it would leave ${where}, which guardSelectors forbids; change that selector first, or leave this key alone`;
    return { reason: "LeavesSelector", detail };
  }
  return crossed.owns
    ? { reason: "LeavesSelector", detail: `it would leave ${where}, and be replaced; use another key` }
    : {
        reason: "JoinsSelector",
        detail: `it would match ${where}, and be adopted; use another key or value`,
      };
}

/**
 * Withholds the label changes that would orphan the target or get it adopted. It reads the real
 * labels, and lets through all it can: what it withholds, the next plan withholds too.
 */
export function guardSelectors(steps: readonly Step[], target: KubeObject, reader: Reader): readonly Step[] {
  let pending = steps.filter(({ plan }) => plan.map === "labels" && plan.action !== "None");
  if (pending.length === 0) return steps;

  const fences = fencesOf(target, reader);
  if ("reason" in fences)
    return steps.map((step) => (pending.includes(step) ? withhold(step, fences) : step));

  const atStake = ({ key }: Requirement): boolean => pending.some(({ plan }) => plan.key === key);
  if (!fences.some(({ selector }) => selector.some(atStake))) return steps;

  let labels = target.metadata.labels ?? {};
  while (crossing(fences, labels, pending, reader) !== undefined) {
    const safe = pending.find((step) => crossing(fences, labels, [step], reader) === undefined);
    if (safe === undefined) {
      return steps.map((step) => {
        const obstacle = pending.includes(step) ? crossing(fences, labels, [step], reader) : undefined;
        return obstacle === undefined ? step : withhold(step, obstacle);
      });
    }
    labels = relabel(labels, [safe.plan]);
    pending = pending.filter((step) => step !== safe);
  }
  return steps;
}
