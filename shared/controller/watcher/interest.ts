import { STOCK_CONTROLLERS } from "../../core/admission/controllers.js";
import { actsAtAdmission } from "../../core/admission/rules.js";
import { groupBy } from "../../core/group.js";
import { readPath, samePath } from "../../core/object/field-path.js";
import { anyGlobMatches } from "../../core/object/glob.js";
import {
  formatKind,
  type KindName,
  kindMatches,
  NAMESPACE,
  POD,
  type Resource,
} from "../../core/object/kind.js";
import { isRecord, type KubeObject } from "../../core/object/object.js";
import { selectingKinds } from "../../core/object/pod-selectors.js";
import { selects } from "../../core/object/selector.js";
import { isInNamespaces } from "../../core/plan/match.js";
import { copies } from "../../core/plan/rules.js";
import { ADMISSION_RULES } from "../../core/policy/admission-rules.js";
import type { Dependency, TableDependency } from "../../core/policy/dependencies.js";
import {
  dependenciesOf,
  fieldsReadBy,
  isReadFrom,
  NODE_NAME,
  namespaceLabel,
  OWNER_CHAIN,
  readsBody,
} from "../../core/policy/dependencies.js";
import { type Installation, limitOf, type Settings } from "../../core/policy/installation.js";
import { isValid, type Policy, type ValidPolicy } from "../../core/policy/policy.js";
import { targetKinds } from "../read/cluster.js";
import { isUncounted } from "./uncounted.js";

/** Picks from an object one thing that a plan reads. `spec` stands for all that is not metadata. */
export type Probe = (object: KubeObject, spec: string) => unknown;

/** What plans can depend on in objects of one kind. */
export interface KindInterest {
  readonly isTarget: boolean;
  /** Whether some policy could apply to this object, judged with no other object at hand. */
  couldMatch(object: KubeObject): boolean;
  /** Whether a policy reads its own target's spec. */
  readonly readsSpec: boolean;
  /** Whether plans read something in it that can change while its generation does not. */
  readsUncounted(hasGeneration: boolean): boolean;
  /** Whether plans in other namespaces may read it. */
  readonly isShared: boolean;
  /** What other objects' plans read from it. Empty when it is no source. */
  readonly probes: readonly Probe[];
  /** Whether plans find it by name, and so can be waiting for it to appear. */
  readonly isAwaited: boolean;
  /** Whether the admission rules in this namespace depend on an object of this kind existing, or on an edit of its spec. */
  shapesRules(namespace: string, edited: boolean): boolean;
  /** The same, without what only the policies of other namespaces read. */
  at(namespace: string | undefined): KindInterest;
}

/** What the policies in force make worth watching. */
export interface Interest {
  readonly kinds: readonly KindName[];
  /** The namespaces that have policies; undefined stands for cluster policies. */
  readonly scopes: ReadonlySet<string | undefined>;
  readonly policies: readonly ValidPolicy[];
  readonly settings: Settings;
  readonly tables: readonly TableUse[];
  readonly followsOwners: boolean;
  readonly followsScheduling: boolean;
  readonly hasCompanions: boolean;
  in(resource: Resource, isOwner: boolean): KindInterest;
}

/** One policy's use of a table. */
export interface TableUse extends Pick<TableDependency, "name" | "namespace"> {
  /** Whether targets in other namespaces read it. */
  readonly shared: boolean;
  /** Whether an edit waits for a survey of the whole cluster, as it does for a cluster policy under `maxChanges`. */
  readonly counted: boolean;
}

function tableUses(policies: readonly ValidPolicy[], settings: Settings): TableUse[] {
  return policies.flatMap((policy) =>
    dependenciesOf(policy).tables.map(({ name, namespace }) => ({
      name,
      namespace,
      shared: policy.namespace === undefined && namespace !== undefined,
      counted: policy.namespace === undefined && limitOf(policy, settings) !== undefined,
    })),
  );
}

/** A probe's result names what it looks for, so that a fingerprint taken under other policies never matches. */
function probeOf(field: Dependency, settings: Settings): Probe {
  const { path, text, copy, pattern } = field;
  return (object, spec) => {
    const value = readsBody(field) ? spec : readPath(object, path);
    // To an expression, a missing map is not an empty one.
    if (pattern) return [text, value, readPath(object, path.slice(0, 2)) === undefined];
    if (copy === undefined || !isRecord(value)) return [text, value];
    const filter = [copy.include, copy.exclude, settings.protectedKeys, settings.bookkeepingKeys];
    return [text, filter, Object.entries(value).filter(([key]) => copies(copy, key, settings))];
  };
}

/** Whether a policy can read this field from an object in a namespace. */
function readsIn(home: string, { namespace, target }: ValidPolicy, { pattern }: Dependency): boolean {
  if (namespace !== undefined) return namespace === home;
  return pattern !== undefined || target.namespaces === undefined || anyGlobMatches(target.namespaces, home);
}

/**
 * `selectedBy` are Namespace labels to follow even if no policy reads them any more. A handler may look for the
 * namespaces that a policy's old version selects only after one has lost the label.
 */
export function interestOf(
  all: readonly Policy[],
  installation: Installation,
  selectedBy: Iterable<string> = [],
): Interest {
  const { settings } = installation;
  const policies = all.filter(isValid);
  const fields = fieldsReadBy(policies);
  const targets = targetKinds(policies, installation);
  const admitting = policies.filter(actsAtAdmission);
  const guarded = selectingKinds(settings.guardSelectors);
  const ruleKinds =
    admitting.length > 0 ? [NAMESPACE, ...STOCK_CONTROLLERS, ...guarded, ADMISSION_RULES] : [];
  const readsTemplates = fields.some(
    ({ origin, use, kind }) => origin === "self" && use !== "Selector" && !kind,
  );
  // Admission rules are made for each controller, whatever the policies read.
  const everywhere = [...(admitting.length > 0 ? [OWNER_CHAIN] : []), ...[...selectedBy].map(namespaceLabel)];
  const others = [...fields, ...everywhere].filter(({ origin }) => origin !== "self");
  const named = others.flatMap(({ origin, kind }) => (origin === "owner" ? [] : (kind ?? [])));

  return {
    kinds: [
      ...new Map([...targets, ...named, ...ruleKinds].map((kind) => [formatKind(kind), kind])).values(),
    ],
    scopes: new Set(all.map((policy) => policy.namespace)),
    policies,
    settings,
    tables: tableUses(policies, settings),
    hasCompanions: installation.hasCompanions === true,
    followsOwners: others.some(({ origin }) => origin === "owner"),
    followsScheduling: fields.some(({ origin, path }) => origin === "self" && samePath(path, NODE_NAME)),

    in(resource, ownsSomething) {
      const is = (kind: KindName): boolean => kindMatches(kind, resource);
      // Rules are made for a controller before it owns anything.
      const isOwner = ownsSomething || (admitting.length > 0 && STOCK_CONTROLLERS.some(is));
      const isRead = (field: Dependency): boolean =>
        isReadFrom(field, "Other", resource) && (isOwner || field.origin !== "owner");
      const read = others.filter(isRead);
      const aimed = policies.filter(
        ({ target }) =>
          target.kinds.some(is) && selects(target.clusterSelector ?? [], settings.cluster.labels),
      );
      const own = fieldsReadBy(aimed).filter(({ origin, use }) => origin === "self" && use !== "Reference");
      const reads = [...own, ...read];
      const uncounted = {
        withGeneration: reads.some((field) => isUncounted(field, resource, true)),
        without: reads.some((field) => isUncounted(field, resource, false)),
      };

      const asSource = (wanted: readonly Dependency[]): Pick<KindInterest, "probes" | "isAwaited"> => ({
        probes: groupBy(wanted, ({ text, copy, pattern }) => [
          text,
          copy?.include,
          copy?.exclude,
          !pattern,
        ]).map(([field]) => probeOf(field, settings)),
        // A new namespace needs its admission rules before its first Pod.
        isAwaited:
          (is(NAMESPACE) && admitting.some(({ namespace }) => namespace === undefined)) ||
          wanted.some(({ origin }) => origin === "related" || origin === "node"),
      });
      const readers = policies.filter((policy) => dependenciesOf(policy).fields.some(isRead));
      const isUniform = readers.every(({ namespace, target }) => !namespace && !target.namespaces);
      const byHome = new Map<string, KindInterest>();

      function at(home: string | undefined): KindInterest {
        if (home === undefined || isUniform) return whole;
        const wanted = (): Dependency[] =>
          readers.flatMap((policy) =>
            dependenciesOf(policy).fields.filter((field) => readsIn(home, policy, field)),
          );
        const known = byHome.get(home) ?? {
          ...whole,
          ...asSource([...wanted(), ...everywhere].filter(isRead)),
        };
        byHome.set(home, known);
        return known;
      }

      const whole: KindInterest = {
        ...asSource(read),
        at,
        isTarget: targets.some(is),
        couldMatch: (object) =>
          aimed.some(
            ({ namespace = object.metadata.namespace, target }) =>
              namespace === object.metadata.namespace &&
              isInNamespaces(target.namespaces, object) &&
              selects(target.selector ?? [], object.metadata.labels),
          ),
        // A Pod's Node has a watch of its own.
        readsSpec: own.some((field) => readsBody(field) || isUncounted(field, resource, true)),
        readsUncounted: (hasGeneration) => (hasGeneration ? uncounted.withGeneration : uncounted.without),
        isShared: read.some(({ pattern }) => pattern?.anyNamespace),
        // An autoscaler edits workloads all day, and their selectors cannot change.
        shapesRules: (home, edited) =>
          !(edited && resource.group === "apps" && !readsTemplates) &&
          (isOwner || is(ADMISSION_RULES) || guarded.some(is)) &&
          !is(POD) &&
          admitting.some(({ namespace = home }) => namespace === home),
      };
      return whole;
    },
  };
}
