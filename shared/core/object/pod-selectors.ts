// The objects that select Pods by label without owning them.

import { type Resource, SERVICE, v1Resource } from "./kind.js";
import { isRecord, type KubeObject } from "./object.js";
import { controllerSelector, type Requirement } from "./selector.js";

export const SELECTING_KINDS: readonly Resource[] = [
  SERVICE,
  v1Resource("NetworkPolicy", "networking.k8s.io", "networkpolicies"),
  v1Resource("PodDisruptionBudget", "policy", "poddisruptionbudgets"),
];

export function selectingKinds(names: readonly string[] = []): Resource[] {
  return SELECTING_KINDS.filter(({ kind }) => names.includes(kind));
}

/** Which Pods a controller, or an object of those kinds, selects. The archive keeps each as `spec.selector`. */
export function podSelectorOf({ kind, spec }: KubeObject): Requirement[] | undefined {
  if (!isRecord(spec) || (kind === SERVICE.kind && spec.type === "ExternalName")) return undefined;
  return controllerSelector({ selector: (kind === "NetworkPolicy" && spec.podSelector) || spec.selector });
}
