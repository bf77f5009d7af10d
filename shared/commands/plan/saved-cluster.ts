// Saved manifests in place of a cluster, for `--objects` and `podmark test`.

import { UserError } from "../../core/errors.js";
import type { Reader } from "../../core/input/reader.js";
import { withTables } from "../../core/input/snapshot.js";
import { recordedPolicy } from "../../core/input/unrecorded.js";
import { specOf, withCompanion } from "../../core/ledger/companion.js";
import { ledgerFilter } from "../../core/ledger/trust.js";
import { isCustom, type KindName, kindMatches, POD, SECRET } from "../../core/object/kind.js";
import { followedOwner, isAnyOf, type KubeObject, kindOf, nameOf } from "../../core/object/object.js";
import { keyListOf } from "../../core/plan/allowed-keys.js";
import { knownOwners } from "../../core/plan/inputs.js";
import { dependenciesOf } from "../../core/policy/dependencies.js";
import { GROUP } from "../../core/policy/fields.js";
import { INSTALLATION, type Installation, parseInstallation } from "../../core/policy/installation.js";
import { CLUSTER_LEDGER, LEDGER } from "../../core/policy/ledger-schema.js";
import { policiesInForce } from "../../core/policy/parse.js";
import type { Policy } from "../../core/policy/policy.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import { beforeCreation, buildPod, hasTemplate, withBuiltPod } from "../../core/template/pod.js";
import { someOf } from "../../core/words.js";
import { complete, isLeftOut } from "../../files/complete.js";
import { filesReader } from "../../files/reader.js";
import { defaultInstallation, overlay, type PreviewRequest } from "./preview.js";

const ADVICE = "it is not in the files; add its manifest to --objects";

/** An object, with the reader to plan it by. */
export interface SavedSubject {
  readonly object: KubeObject;
  readonly reader: Reader;
  /** For a Pod built from a template: the workload that has the template. */
  readonly workload?: KubeObject;
}

export interface SavedCluster {
  readonly installation: Installation;
  readonly now: number;
  readonly policies: readonly Policy[];
  /** All but Secrets and podmark's own, in every namespace. */
  readonly objects: readonly KubeObject[];
  /** The objects in scope, then a Pod for each workload that has none in the files. */
  readonly subjects: readonly SavedSubject[];
  /** What had to be assumed, for people. */
  readonly warnings: readonly string[];
}

export interface SavedRequest extends PreviewRequest {
  /** The scope. Undefined: everywhere. */
  readonly namespaces?: readonly string[];
  /** How to supply an object that the files lack. */
  readonly advice?: string;
}

export function ofKinds(objects: readonly KubeObject[], kinds: readonly KindName[]): KubeObject[] {
  return objects.filter((object) => isAnyOf(kinds, object));
}

/** As with `kubectl apply`, the last one counts. */
export function installationIn(objects: readonly KubeObject[]): Installation | undefined {
  const manifest = ofKinds(objects, [INSTALLATION]).at(-1);
  const parsed = manifest && parseInstallation(manifest);
  if (parsed === undefined || !("problems" in parsed)) return parsed;
  throw new UserError(`the Installation in the files is invalid: ${parsed.problems.join("; ")}. Fix it.`);
}

function readsInstallation(policy: Policy): boolean {
  if (!policy.valid) return policy.namespace !== undefined;
  if (policy.target.kinds.some(keyListOf)) return true;
  return dependenciesOf(policy).fields.some(({ origin }) => origin === "cluster");
}

/** The workloads with no Pod in the files, and the custom objects with neither Pods nor a template. */
function withoutPods(
  objects: readonly KubeObject[],
  reader: Reader,
): { workloads: KubeObject[]; opaque: KubeObject[] } {
  const uidsOf = (some: readonly KubeObject[]): Set<string | undefined> =>
    new Set(some.map(({ metadata }) => metadata.uid));
  const ownersOf = (some: readonly KubeObject[]): KubeObject[] =>
    some.flatMap((object) => knownOwners(object, reader));
  const owners = ownersOf(ofKinds(objects, [POD]));
  const templated = objects.filter(hasTemplate);
  const [withPods, withTemplate] = [uidsOf(owners), uidsOf(templated)];
  // A Deployment's template stands for its old ReplicaSets, and a CronJob's for its Jobs.
  const workloads = templated.filter(
    ({ metadata }) => !withPods.has(metadata.uid) && !withTemplate.has(followedOwner(metadata)?.uid),
  );
  const covered = uidsOf([...owners, ...workloads, ...ownersOf(workloads)]);
  return {
    workloads,
    opaque: objects.filter((object) => isCustom(kindOf(object)) && !covered.has(object.metadata.uid)),
  };
}

/** Policies and an Installation among `saved` count as stored. */
export function openSaved(saved: readonly KubeObject[], request: SavedRequest): SavedCluster {
  const { namespaces, advice = ADVICE, at: now = Date.now() } = request;
  const all = complete(saved, request.namespace ?? "default");
  const found = installationIn(all);
  const installation = found ?? defaultInstallation(undefined);
  const stored = ofKinds(all, [METADATA_POLICY, CLUSTER_METADATA_POLICY]);
  const policies = policiesInForce(overlay(stored, request.policies), installation).map(recordedPolicy);
  const believe = ledgerFilter(policies, installation);
  const companions = new Map(
    ofKinds(all, [LEDGER, CLUSTER_LEDGER]).map((each) => [each.metadata.name, each]),
  );
  const objects = all
    .filter((object) => kindOf(object).group !== GROUP && !kindMatches(SECRET, kindOf(object)))
    .map((object) => withCompanion(believe(object), specOf(companions.get(object.metadata.uid ?? ""))));
  const readerOf = (some: readonly KubeObject[]): Reader =>
    filesReader(some, installation.settings, advice, now);

  const inScope = objects.filter(({ metadata }) => namespaces?.includes(metadata.namespace ?? "") ?? true);
  const { workloads, opaque } = withoutPods(inScope, readerOf(objects));
  const built = workloads.map((workload) => ({ ...buildPod(workload), workload }));
  // A bare Pod may be adopted by the ReplicaSet or Job that a workload will create.
  const withLinks = [...objects, ...built.flatMap(({ link }) => link ?? [])];
  const reader = withTables(readerOf(withLinks), request.tables);
  const unapplied = beforeCreation(reader, isLeftOut);
  const subjects = [
    ...inScope.map((object) => ({ object, reader })),
    ...built.map((each) => ({
      object: each.pod,
      reader: withBuiltPod(unapplied, each),
      workload: each.workload,
    })),
  ];

  const names = (some: readonly KubeObject[]): string => someOf(some.map(nameOf));
  const warnings = [
    policies.length === 0 && "no policy is in force; give some with -f, or among the objects",
    found === undefined &&
      policies.some(readsInstallation) &&
      "the files hold no Installation, so this assumes default settings and no cluster labels",
    workloads.length > 0 &&
      `the files hold no Pods of ${names(workloads)}, so each Pod template is planned as a stand-in Pod`,
    opaque.length > 0 &&
      `the files hold no Pods of ${names(opaque)}; if an operator makes some, add them to plan them`,
  ].filter((warning) => warning !== false);
  return { installation, now, policies, objects, subjects, warnings };
}
