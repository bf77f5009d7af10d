// What the previews of a cluster and of saved objects have in common.

import { compareText, type KubeObject, qualifiedName } from "../../core/object/object.js";
import { formatSelector, type Requirement } from "../../core/object/selector.js";
import { describeEmpty, type FullPlan } from "../../core/plan/no-value.js";
import { sanitize } from "../../core/plan/sanitize.js";
import { describeWindow, isActive } from "../../core/policy/active.js";
import { tablesReadBy } from "../../core/policy/dependencies.js";
import {
  type Installation,
  isPaused,
  limitOf,
  PAUSED,
  settingsSchema,
} from "../../core/policy/installation.js";
import { policyId } from "../../core/policy/parse.js";
import { isValid, type Policy } from "../../core/policy/policy.js";
import { METADATA_POLICY } from "../../core/policy/schema.js";
import { countObjects, focusOn, policiesIn, requirePolicy } from "./focus.js";
import { withUniqueValues } from "./reach.js";
import type { NoValue, ObjectPreview, Preview, PreviewFinding } from "./types.js";

export interface PreviewRequest {
  /** Policy manifests to take as applied. Each replaces a stored one with the same id. */
  readonly policies?: readonly KubeObject[];
  /** ConfigMaps to take as applied, for policies that look values up. */
  readonly tables?: readonly KubeObject[];
  /** Without it or `allNamespaces`: everywhere that `policies` reach. */
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  /** Tested against an object's labels as they are now. */
  readonly selector?: readonly Requirement[];
  /** The time to plan for. Default: now. */
  readonly at?: number;
  /** Report only on the policy with this id. The others still compete for its keys. */
  readonly policy?: string;
}

export function overlay(stored: readonly KubeObject[], given: readonly KubeObject[] = []): KubeObject[] {
  return [...new Map([...stored, ...given].map((manifest) => [policyId(manifest), manifest])).values()];
}

/** Undefined: everywhere. */
function reachedBy(policies: readonly KubeObject[] = []): string[] | undefined {
  if (policies.length === 0 || policies.some(({ kind }) => kind !== METADATA_POLICY.kind)) return undefined;
  return [...new Set(policies.map(({ metadata }) => metadata.namespace ?? "default"))].sort(compareText);
}

/** The namespaces to look in. Undefined: everywhere. */
export function namespacesOf({
  namespace,
  allNamespaces,
  policies,
  policy,
}: PreviewRequest): string[] | undefined {
  if (namespace !== undefined) return [namespace];
  if (allNamespaces) return undefined;
  const [, home] = /^(.+)\//.exec(policy ?? "") ?? [];
  if (home !== undefined) return [home];
  // A cluster policy that was asked for reaches further than namespaced files do.
  return policy === undefined ? reachedBy(policies) : undefined;
}

/** What a cluster is called until it has a name. An EKS context is an ARN that ends in the cluster's name. */
export function nameAfter(context: string | undefined): string {
  return sanitize(context?.split("/").at(-1) || "default");
}

/** What `podmark install` would create. */
export function defaultInstallation(context: string | undefined): Installation {
  const name = nameAfter(context);
  return { settings: settingsSchema.parse({ cluster: { name } }), writtenKinds: [], uninstalling: false };
}

/** What a preview gathers as it goes. */
export interface Gathered {
  planned: number;
  withNoValue: number;
  /** The same for each policy. */
  readonly withNoValueOf: Map<string, number>;
  readonly noValue: Map<string, NoValue>;
  readonly matched: Set<string>;
  readonly objects: ObjectPreview[];
  readonly findings: PreviewFinding[];
  readonly warnings: string[];
}

export function startGathering(): Gathered {
  return {
    planned: 0,
    withNoValue: 0,
    withNoValueOf: new Map(),
    noValue: new Map(),
    matched: new Set(),
    objects: [],
    findings: [],
    warnings: [],
  };
}

function gatherNoValue(into: Gathered, { kind, metadata }: KubeObject, { noValue = [] }: FullPlan): void {
  if (noValue.length === 0) return;
  into.withNoValue++;
  for (const id of new Set(noValue.map(({ policy }) => policy)))
    into.withNoValueOf.set(id, (into.withNoValueOf.get(id) ?? 0) + 1);
  const name = `${kind}/${qualifiedName(metadata)}`;
  for (const [id, empty] of new Map(noValue.map((each) => [`${each.policy} ${describeEmpty(each)}`, each]))) {
    const { policy, rule } = empty;
    const { objects = 0, example = name } = into.noValue.get(id) ?? {};
    into.noValue.set(id, {
      policy,
      map: rule.map,
      key: "key" in rule ? rule.key : undefined,
      detail: describeEmpty(empty),
      objects: objects + 1,
      // Objects are planned concurrently, so the first to arrive would vary.
      example: compareText(name, example) < 0 ? name : example,
    });
  }
}

export function gather(
  into: Gathered,
  target: KubeObject,
  plan: FullPlan,
  object: ObjectPreview | undefined,
): void {
  into.planned++;
  gatherNoValue(into, target, plan);
  for (const id of plan.matched) into.matched.add(id);
  if (object !== undefined) into.objects.push(object);
}

function byAddress(a: ObjectPreview, b: ObjectPreview): number {
  return (
    compareText(a.namespace ?? "", b.namespace ?? "") ||
    compareText(a.kind, b.kind) ||
    compareText(a.name, b.name)
  );
}

interface Basis {
  readonly request: PreviewRequest;
  readonly installation: Installation;
  readonly now: number;
  readonly policies: readonly Policy[];
  readonly namespaces: readonly string[] | undefined;
}

function warningsOf(
  { request, installation, now, policies, namespaces }: Basis,
  { matched }: Gathered,
): string[] {
  if (installation.uninstalling) {
    return ["podmark is being uninstalled, so no policy is in force until `podmark install`"];
  }
  const given = new Set(request.policies?.map(policyId));
  return policies
    .filter(isValid)
    .filter(({ id }) => given.has(id))
    .flatMap(({ id, namespace, active }) => {
      if (!isActive(active, now))
        return `policy ${id} is ${describeWindow(active, now)}; --at plans for another time`;
      if (namespaces !== undefined && (namespace === undefined || !namespaces.includes(namespace))) {
        return `policy ${id} reaches beyond namespace ${namespaces.join(", ")}, and that part is not shown`;
      }
      return matched.has(id) ? [] : `policy ${id} matches no object that was planned`;
    });
}

/** Other ConfigMaps lie beside policies all the time, so only one that was meant as a table is news. */
function unreadTables({ request: { tables = [], policies: given = [] }, policies }: Basis): string[] {
  const lookups = tablesReadBy(policies);
  return tables.flatMap(({ metadata: { name, namespace } }) => {
    const named = lookups.filter((table) => table.name === name);
    const read = named.some((lookup) => (lookup.namespace ?? namespace) === namespace);
    const meant = named.length > 0 || given.length === 0;
    return meant && !read
      ? `no policy reads ConfigMap ${namespace}/${name}; check its name and namespace`
      : [];
  });
}

/** A preview shows what the policies ask for, whatever holds them back. */
function brakes({ request, installation, policies }: Basis, objects: readonly ObjectPreview[]): string[] {
  const shown = policies.filter(({ id }) => (request.policy ?? id) === id);
  const excesses = shown.filter(isValid).flatMap((policy) => {
    const limit = limitOf(policy, installation.settings) ?? Number.POSITIVE_INFINITY;
    const { length } = objects.filter(({ changes }) => changes.some((change) => change.policy === policy.id));
    return length > limit
      ? `policy ${policy.id} changes ${length} objects, more than its limit of ${limit}, so a new version of it is held; raise maxChanges`
      : [];
  });
  return isPaused(installation) ? [PAUSED, ...excesses] : excesses;
}

function givenPolicies({
  request: { policies: given = [], tables = [] },
  policies,
}: Basis): string[] | undefined {
  if (given.length + tables.length === 0) return undefined;
  const readers = policies.filter((policy) =>
    tablesReadBy([policy]).some(({ name, namespace }) =>
      tables.some(
        ({ metadata }) => metadata.name === name && (namespace ?? metadata.namespace) === metadata.namespace,
      ),
    ),
  );
  return [...new Set([...given.map(policyId), ...readers.map(({ id }) => id)])].sort(compareText);
}

export function finish(basis: Basis, gathered: Gathered): Preview {
  const { selector = [], policy } = basis.request;
  const objects = withUniqueValues(gathered.objects.toSorted(byAddress));
  const invalid = basis.policies.flatMap((policy): PreviewFinding[] =>
    policy.valid ? [] : [{ reason: "PolicyInvalid", policy: policy.id, detail: policy.problems.join("; ") }],
  );
  const whole: Preview = {
    scope: { namespaces: basis.namespaces, selector: formatSelector(selector) || undefined, policy },
    given: givenPolicies(basis),
    summary: {
      planned: gathered.planned,
      ...countObjects(objects),
      noValue: policy === undefined ? gathered.withNoValue : (gathered.withNoValueOf.get(policy) ?? 0),
    },
    objects,
    findings: [...invalid, ...gathered.findings],
    noValue: [...gathered.noValue].sort(([a], [b]) => compareText(a, b)).map(([, rule]) => rule),
    warnings: [
      ...gathered.warnings,
      ...warningsOf(basis, gathered),
      ...unreadTables(basis),
      ...brakes(basis, objects),
    ],
  };
  if (policy === undefined) return whole;
  // A deleted policy is still named by the keys that it left.
  requirePolicy(policy, [...basis.policies.map(({ id }) => id), ...policiesIn(objects)]);
  return focusOn(whole, [policy]);
}

/** Whether there is nothing to change and nothing to report. */
export function isClean({ summary, findings }: Preview): boolean {
  return summary.toChange + summary.withFindings + findings.length === 0;
}
