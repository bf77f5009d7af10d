// Gives saved and hand-written manifests what the API server would have given them.

import { type FieldPath, readPath } from "../core/object/field-path.js";
import { CLUSTER_SCOPED_KINDS, formatKind, kindMatches, NAMESPACE } from "../core/object/kind.js";
import { type KubeObject, kindOf, NAMESPACE_NAME_LABEL, type OwnerReference } from "../core/object/object.js";
import { withDefaults } from "../core/template/pod.js";

const CLUSTER_SCOPED: readonly string[] = [
  ...CLUSTER_SCOPED_KINDS,
  "CustomResourceDefinition.apiextensions.k8s.io",
  "ClusterMetadataPolicy.podmark.dev",
  "ClusterLedger.podmark.dev",
  "Installation.podmark.dev",
];

function clusterScopedKinds(objects: readonly KubeObject[]): Set<string> {
  const custom = objects
    .filter(
      ({ kind, spec }) => kind === "CustomResourceDefinition" && readPath(spec, ["scope"]) === "Cluster",
    )
    .map(({ spec }) => `${readPath(spec, ["names", "kind"])}.${readPath(spec, ["group"])}`);
  return new Set([...CLUSTER_SCOPED, ...custom]);
}

function address(type: { apiVersion: string; kind: string }, name: string, namespace = ""): string {
  return `${formatKind(kindOf(type))}/${namespace}/${name}`;
}

/** Whether a manifest was written by hand, and does not give this field. Its uid is then one that `complete` made up. */
export function isLeftOut(object: KubeObject, path: FieldPath): boolean {
  const { uid, name, namespace } = object.metadata;
  return uid === address(object, name, namespace) && (readPath(object, path) ?? uid) === uid;
}

/** Each object gets a namespace and a uid, and owners are linked by name where a uid is missing. */
export function complete(objects: readonly KubeObject[], defaultNamespace: string): KubeObject[] {
  const clusterScoped = clusterScopedKinds(objects);
  // As with `kubectl apply`, the last of two namesakes counts.
  const placed = new Map<string, KubeObject>();
  for (const object of objects) {
    const { metadata } = object;
    const kind = kindOf(object);
    const namespace = clusterScoped.has(formatKind(kind))
      ? undefined
      : metadata.namespace || defaultNamespace;
    const labels = kindMatches(NAMESPACE, kind)
      ? { ...metadata.labels, [NAMESPACE_NAME_LABEL]: metadata.name }
      : metadata.labels;
    placed.set(
      address(object, metadata.name, namespace),
      withDefaults({ ...object, metadata: { ...metadata, namespace, labels } }),
    );
  }

  function link(reference: OwnerReference, namespace: string | undefined): OwnerReference {
    const near = address(reference, reference.name, namespace);
    const id = placed.has(near) ? near : address(reference, reference.name);
    const uid = placed.get(id)?.metadata.uid;
    return { ...reference, uid: uid ? reference.uid || uid : id };
  }

  return [...placed].map(([id, object]) => {
    const { uid, namespace, ownerReferences } = object.metadata;
    const linked = ownerReferences?.map((reference) => link(reference, namespace));
    return { ...object, metadata: { ...object.metadata, uid: uid || id, ownerReferences: linked } };
  });
}
