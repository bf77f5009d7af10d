// Finds saved objects by KIND/NAME, as a kubectl user types it. There is no discovery to ask.

import { formatKind, POD, parseKind } from "../../core/object/kind.js";
import { isWordFor } from "../../core/object/kind-words.js";
import { followedOwner, isKind, type KubeObject, kindOf } from "../../core/object/object.js";
import { knownOwners } from "../../core/plan/inputs.js";
import { someOf } from "../../core/words.js";
import type { SavedSubject } from "./saved-cluster.js";

export interface TypedName {
  readonly kind: string;
  readonly name: string;
  /** Undefined: any. It is ignored for a cluster-scoped object, as kubectl ignores it. */
  readonly namespace?: string;
}

interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
}

function hasKind(typed: string, type: Omit<Named, "name">): boolean {
  const { kind, group } = kindOf(type);
  const [word = "", ...rest] = typed.toLowerCase().split(".");
  if (!isWordFor(word, kind)) return false;
  // As in a policy, `service` never means Knative's.
  return group === (rest.length > 0 ? rest.join(".") : (parseKind(kind).group ?? group));
}

function isNamed(typed: TypedName, named: Named): boolean {
  return named.name === typed.name && hasKind(typed.kind, named);
}

function inNamespace({ namespace }: TypedName, { metadata }: KubeObject): boolean {
  return namespace === undefined || (metadata.namespace ?? namespace) === namespace;
}

export function objectsNamed(subjects: readonly SavedSubject[], typed: TypedName): SavedSubject[] {
  return subjects.filter(
    ({ object }) => inNamespace(typed, object) && isNamed(typed, { ...object, name: object.metadata.name }),
  );
}

/** The Pods that have it anywhere in their owner chain. */
export function podsOf(subjects: readonly SavedSubject[], typed: TypedName): SavedSubject[] {
  return subjects.filter(
    ({ object, reader }) =>
      isKind(POD, object) &&
      inNamespace(typed, object) &&
      [object, ...knownOwners(object, reader)]
        .flatMap(({ metadata }) => followedOwner(metadata) ?? [])
        .some((owner) => isNamed(typed, owner)),
  );
}

export function addresses(subjects: readonly SavedSubject[]): string {
  return someOf(
    subjects.map(({ object: { metadata, ...type } }) =>
      [`${formatKind(kindOf(type))}/${metadata.name}`, metadata.namespace].filter(Boolean).join(" in "),
    ),
    5,
  );
}

/** Says that the files lack an object, and names what the user may have meant. */
export function describeMissing(subjects: readonly SavedSubject[], typed: TypedName): string {
  const { kind, name, namespace } = typed;
  const namesakes = subjects.filter(({ object }) => object.metadata.name === name);
  const near = namesakes.length > 0 ? namesakes : subjects.filter(({ object }) => hasKind(kind, object));
  const missing = `the files hold no ${kind}/${name}${namespace === undefined ? "" : ` in ${namespace}`}`;
  return `${missing}; ${near.length > 0 ? `did you mean ${addresses(near)}?` : "check the kind, or add its manifest"}`;
}
