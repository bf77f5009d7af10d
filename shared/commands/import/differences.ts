// Where podmark would differ from a rule. A blocker leaves the rule out, and a note goes with the output.

import { groupBy } from "../../core/group.js";
import { NAMESPACE, NODE, POD, SECRET } from "../../core/object/kind.js";
import { isAnnotationKey } from "../../core/object/syntax.js";
import { isProtected } from "../../core/plan/reserved-keys.js";
import type { Settings } from "../../core/policy/installation.js";
import { someOf } from "../../core/words.js";
import { mayMeet } from "./cascades.js";
import { OBJECT_NAME } from "./cel.js";
import { APP_ARMOR } from "./key-path.js";
import { evaluates, readsOf } from "./reads.js";
import { isClusterScoped } from "./resources.js";
import { kindsOf, OWN_NAMESPACE, type Rule } from "./rule.js";
import { templateBlockers } from "./templates.js";

type Check = [applies: boolean, message: string];

function applying(checks: readonly Check[]): string[] {
  return checks.filter(([applies]) => applies).map(([, message]) => message);
}

function kindBlockers(rule: Rule): string[] {
  const { match, exclude, assignments, home, tool } = rule;
  const kinds = kindsOf(rule);
  const byNamespace = [...match, ...exclude].filter(
    (scope) => scope.kinds?.length !== 0 && (scope.namespaces || scope.namespaceSelector),
  );
  const isUnnamespaced = (kind: string): boolean => kind === NAMESPACE.kind || kind === NODE.kind;
  const readsNamespace =
    evaluates(rule, "namespace") || assignments.some(({ value }) => value === OWN_NAMESPACE);
  return applying([
    [match.length === 0 || match.some((scope) => !scope.kinds), "matches every kind; name the kinds"],
    [match.some((scope) => scope.kinds?.length === 0), "no kind fits all of its match; name the kinds once"],
    [
      kinds.includes(SECRET.kind),
      `podmark never reads or changes Secrets; leave that kind to ${tool}, in a rule of its own`,
    ],
    [
      match.some(
        (scope) =>
          byNamespace.includes(scope) &&
          scope.kinds?.some(
            (kind) =>
              kind === NODE.kind || (scope.namespaces && kind !== NAMESPACE.kind && isClusterScoped(kind)),
          ),
      ),
      "chooses a cluster-scoped kind by its namespace; give that kind a rule of its own, without namespaces",
    ],
    [
      readsNamespace && kinds.some(isUnnamespaced),
      "reads the namespace of a Namespace or a Node, which have none; read the object's own name or labels",
    ],
    [
      home !== undefined && kinds.some(isUnnamespaced),
      "a namespaced policy reaches no Namespace or Node; use a cluster-wide one",
    ],
    [
      home !== undefined && byNamespace.length > 0,
      "a MetadataPolicy covers its own namespace and cannot choose by it; remove namespaces and namespaceSelector",
    ],
  ]);
}

function timingBlockers(rule: Rule): string[] {
  const { match, assignments, tool } = rule;
  const once = match.filter(({ creationOnly }) => creationOnly).flatMap(({ kinds = [] }) => kinds);
  const isLate = kindsOf(rule).includes(POD.kind) && evaluates(rule, "self");
  const choice = `add UPDATE to its operations if the keys should be kept up to date, or keep this rule in ${tool}`;
  const removes = assignments.some(({ value }) => value === null);
  return applying([
    [once.some((kind) => kind !== POD.kind), `only Pods can get a key at creation alone; ${choice}`],
    [once.includes(POD.kind) && isLate, `runs only at creation, when podmark cannot read the Pod; ${choice}`],
    [
      once.includes(POD.kind) && removes,
      `runs only at creation, when podmark cannot remove a key; ${choice}`,
    ],
    [
      assignments.some(({ key, value }) => key.startsWith(APP_ARMOR) && (isLate || value === null)),
      `AppArmor annotations cannot change once a Pod exists, and podmark would be too late; keep this rule in ${tool}`,
    ],
  ]);
}

export function blockersOf(rule: Rule, settings: Settings): string[] {
  const { assignments } = rule;
  return [
    ...(assignments.length === 0 ? ["sets no label or annotation"] : []),
    ...kindBlockers(rule),
    ...timingBlockers(rule),
    ...templateBlockers(rule),
    ...assignments.flatMap(({ key, value }) =>
      applying([
        [isProtected(key, settings), `a controller acts on ${key}, so podmark never sets it`],
        // `remove` would read a * as a wildcard.
        [
          value === null && !isAnnotationKey(key),
          `removes ${key}, which is not a valid key; name each key in full`,
        ],
      ]),
    ),
  ];
}

function rivalries(rules: readonly Rule[]): string[] {
  const wishes = rules.flatMap((rule) => rule.assignments.map((assignment) => ({ ...assignment, rule })));
  return groupBy(wishes, ({ map, key }) => [map, key]).flatMap((group) => {
    const rivals = group.filter((a) =>
      group.some(
        (b) =>
          a.rule.policy !== b.rule.policy &&
          JSON.stringify(a.value) !== JSON.stringify(b.value) &&
          mayMeet(a.rule, b.rule),
      ),
    );
    if (rivals.length === 0) return [];
    const names = someOf([...new Set(rivals.map(({ rule }) => rule.name))]);
    return `${names} give ${group[0].key} different values; where they meet, check that the right priority wins`;
  });
}

export function notesOn(rules: readonly Rule[]): string[] {
  const scopes = rules.flatMap(({ match }) => match);
  const beyondPods = (rule: Rule): boolean => kindsOf(rule).some((kind) => kind !== POD.kind);
  const onPods = rules.filter((rule) => kindsOf(rule).includes(POD.kind));
  const conditions = onPods
    .flatMap(({ match, exclude }) => [...match, ...exclude])
    .flatMap((scope) => scope.conditions ?? []);
  const notes: Check[] = [
    [
      scopes.some(({ creationOnly }) => !creationOnly),
      "podmark also patches objects that exist already, and takes a key away when its policy goes or stops matching; preview with podmark plan -f",
    ],
    [
      rules.some(({ home }) => !home),
      "namespaces that the tool's own configuration exempts, often kube-system, are not exempt here; add them to target.exclude",
    ],
    [
      onPods.some((rule) => rule.tool === "Kyverno" && !rule.workload),
      "Kyverno can extend a Pod rule to workloads' templates; these policies change only the Pods",
    ],
    [
      rules.some(({ workload }) => workload),
      "a rule on Pod templates became a policy for the workload's Pods, so no template changes and nothing restarts; to change templates, use podmark render",
    ],
    [
      onPods.some((rule) => evaluates(rule, "self") || rule.assignments.some(({ value }) => value === null)),
      "a removal, or a key whose expression reads the Pod, takes effect just after the Pod is created, which is too late for a sidecar injector",
    ],
    [
      conditions.some((text) => text.includes(OBJECT_NAME)),
      "podmark tests a Pod's final name; at creation, a Pod with a generated name has only its generateName",
    ],
    [
      rules.some((rule) => readsOf(rule).some(({ use }) => use !== "selector")),
      "expressions see the stored object, and run again when it changes; where one fails, the keys stay as they are and no object is refused",
    ],
    [
      rules.some(({ assignments }) =>
        assignments.some(({ map, overwrite }) => map === "labels" && overwrite),
      ),
      "podmark refuses to overwrite a label if that takes a Pod out of its owner's selector",
    ],
    [
      rules.some(beyondPods),
      "kinds other than Pod get their keys just after they are created, not at admission",
    ],
    [
      rules.some((rule) => rule.home && beyondPods(rule)),
      "a MetadataPolicy may target a kind other than Pod only if tenants.kinds in the Installation lists it",
    ],
  ];
  return [...applying(notes), ...rivalries(rules)];
}
