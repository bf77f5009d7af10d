// A compiled policy, with the keys that it writes.

import { type FieldPath, readPath } from "../../core/object/field-path.js";
import type { KubeObject, MapName } from "../../core/object/object.js";
import { type Settings, settingsSchema } from "../../core/policy/installation.js";
import { parsePolicy } from "../../core/policy/parse.js";
import { keyRulesOf, removalsOf, type ValidPolicy } from "../../core/policy/policy.js";
import { CLUSTER_METADATA_POLICY } from "../../core/policy/schema.js";
import type { Manifest } from "../../files/manifests.js";

export interface WrittenKey {
  readonly map: MapName;
  readonly key: string;
  readonly at: FieldPath;
}

export interface Draft {
  readonly manifest: Manifest;
  readonly policy: ValidPolicy;
  /** The keys that it names. What a wildcard copies is not known offline. */
  readonly writes: readonly WrittenKey[];
  readonly removals: readonly WrittenKey[];
}

export const DEFAULTS: Settings = settingsSchema.parse({ cluster: { name: "any" } });

/** Compiles a checked manifest as a cluster policy, so that one which an Installation would refuse can still be looked at. */
export function compileAlone(manifest: KubeObject): ValidPolicy {
  const policy = parsePolicy({ ...manifest, kind: CLUSTER_METADATA_POLICY.kind }, DEFAULTS);
  if (!policy.valid) throw new Error(`${policy.id} was checked, yet ${policy.problems.join("; ")}`);
  return policy;
}

export function draftOf(manifest: Manifest): Draft {
  const policy = compileAlone(manifest.object);
  const named = keyRulesOf(policy).map(([{ map, key }, at]) => ({ map, key, at }));
  const copied = policy.copies.flatMap(({ map, include }, index) =>
    include.flatMap((key, step) =>
      key.includes("*") ? [] : { map, key, at: ["spec", "copy", index, "include", step] },
    ),
  );
  const removed = removalsOf(policy).flatMap(([{ map, glob: key }, at]) =>
    key.includes("*") ? [] : { map, key, at },
  );
  return { manifest, policy, writes: [...named, ...copied], removals: removed };
}

/** The namespace as the file has it. A cluster policy's manifest no longer does. */
export function writtenNamespace({ document, path }: Manifest): unknown {
  return readPath(document.value, [...(path as FieldPath), "metadata", "namespace"]);
}
