// Plans each Pod template of a stream as the Pod that it would make.

import { answerOf, type Reader, Unknown } from "../../core/input/reader.js";
import { withObjects } from "../../core/input/snapshot.js";
import { LEDGER_KEY } from "../../core/ledger/ledger.js";
import { type FieldPath, readPath } from "../../core/object/field-path.js";
import { formatKind, NAMESPACE, POD, parseKind } from "../../core/object/kind.js";
import { isKind, type KubeObject, kindOf, NAMESPACE_NAME_LABEL } from "../../core/object/object.js";
import { isCluster } from "../../core/plan/inputs.js";
import { plan } from "../../core/plan/plan.js";
import type { Plan } from "../../core/plan/types.js";
import type { Settings } from "../../core/policy/installation.js";
import type { Policy } from "../../core/policy/policy.js";
import {
  beforeCreation,
  buildPod,
  hasTemplate,
  withBuiltPod,
  withDefaults,
} from "../../core/template/pod.js";
import { complete } from "../../files/complete.js";
import { filesReader } from "../../files/reader.js";
import { defaultInstallation } from "../plan/preview.js";
import { installationIn } from "../plan/saved-cluster.js";
import type { Item } from "./stream.js";

const TEMPLATE: FieldPath = ["spec", "template"];

const TEMPLATES: ReadonlyMap<string, FieldPath> = new Map([
  ["Pod", []],
  ["ReplicationController", TEMPLATE],
  ["Deployment.apps", TEMPLATE],
  ["StatefulSet.apps", TEMPLATE],
  ["DaemonSet.apps", TEMPLATE],
  ["ReplicaSet.apps", TEMPLATE],
  ["Job.batch", TEMPLATE],
  ["CronJob.batch", ["spec", "jobTemplate", ...TEMPLATE]],
]);

export const TEMPLATE_KINDS: readonly string[] = [...TEMPLATES.keys()].map((name) => parseKind(name).kind);

export function templatePath(object: KubeObject): FieldPath | undefined {
  return TEMPLATES.get(formatKind(kindOf(object)));
}

export interface Setting {
  readonly settings: Settings;
  readonly hasInstallation: boolean;
}

export function settingOf(objects: readonly KubeObject[]): Setting {
  const found = installationIn(objects);
  return {
    settings: (found ?? defaultInstallation(undefined)).settings,
    hasInstallation: found !== undefined,
  };
}

/** Rendered keys belong to the manifest, so a ledger that came with a saved Pod has no say. */
function withoutLedger(pod: KubeObject): KubeObject {
  const { [LEDGER_KEY]: _, ...annotations } = pod.metadata.annotations ?? {};
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}

const ADVICE = "it is not in the manifests; add it to them, or to a file given with -f";
const NO_INSTALLATION = new Unknown("NoInstallation", "cannot be read with no Installation in the files");

/** Reads manifests that are still to be applied. Of a Namespace that they lack, it knows the name. */
function manifestsReader(objects: readonly KubeObject[], { settings, hasInstallation }: Setting): Reader {
  // No policy that is rendered has a window, so any time will do.
  const files = filesReader(objects, settings, ADVICE, 0);
  const lacking = new WeakMap<KubeObject, Unknown>();
  const reader: Reader = {
    ...files,
    get(query) {
      const answer = files.get(query);
      if (answer.state !== "Unknown" || query.kind !== NAMESPACE.kind) return answer;
      const metadata = { name: query.name, labels: { [NAMESPACE_NAME_LABEL]: query.name } };
      const namespace = { apiVersion: NAMESPACE.version, kind: NAMESPACE.kind, metadata };
      lacking.set(namespace, answer);
      return answerOf(namespace);
    },
    field(object, path) {
      if (isCluster(object) && !hasInstallation) return NO_INSTALLATION;
      const value = readPath(object, path);
      return (typeof value !== "string" && lacking.get(object)) || answerOf(value);
    },
  };
  return beforeCreation(reader, () => true);
}

export interface World extends Setting {
  readonly policies: readonly Policy[];
  /** Sources that are not in the stream. */
  readonly context: readonly KubeObject[];
  readonly namespace: string;
}

/** A plan for each item, or undefined for one that has no Pod template to render. */
export function planTemplates(items: readonly Item[], world: World): (Plan | undefined)[] {
  const objects = items.map(({ object }) => withDefaults(object));
  const all = complete([...world.context, ...objects], world.namespace);
  // A bare Pod may be adopted by the ReplicaSet or Job that a workload will create.
  const links = all.filter(hasTemplate).flatMap((workload) => buildPod(workload).link ?? []);
  const reader = manifestsReader([...all, ...links], world);

  return objects.map((object) => {
    if (templatePath(object) === undefined) return undefined;
    const { name, namespace, labels, annotations } = object.metadata;
    const completed = reader.get({
      kind: formatKind(kindOf(object)),
      namespace: namespace || world.namespace,
      name,
    });
    // Two manifests may share a name, and each is planned from its own keys.
    const metadata = {
      ...object.metadata,
      ...(completed.state === "Found" && completed.value.metadata),
      labels,
      annotations,
    };
    const holder = { ...object, metadata };
    const own = withObjects(reader, [holder]);
    if (isKind(POD, holder)) return plan(world.policies, withoutLedger(holder), own);
    if (!hasTemplate(holder)) return undefined;
    const built = buildPod(holder);
    return plan(world.policies, withoutLedger(built.pod), withBuiltPod(own, built));
  });
}
