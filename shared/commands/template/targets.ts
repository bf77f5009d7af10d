// Which workloads a command line or a set of manifests names.

import { UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { kindMatches } from "../../core/object/kind.js";
import { isWordFor } from "../../core/object/kind-words.js";
import { isRecord, type KubeObject, kindOf, MAP_NAMES } from "../../core/object/object.js";
import { problemAt } from "../../files/check.js";
import type { Manifest } from "../../files/manifests.js";
import type { Problem } from "../../files/problem.js";
import { WORKLOADS, type WorkloadName } from "./workload.js";

export function parseWorkload(operand: string, namespace: string): WorkloadName {
  const [, word = "", name] = /^([a-z]+)(?:(?:\.v1)?\.apps)?\/([^/]+)$/i.exec(operand) ?? [];
  const resource = WORKLOADS.find(({ kind }) => isWordFor(word, kind));
  if (resource && name) return { resource, namespace, name };
  throw new UserError(
    `"${operand}" names no Deployment, StatefulSet or DaemonSet; write it like deploy/web. ` +
      "For Pods of any other kind of owner, use a MetadataPolicy",
  );
}

/** The API server checks the rest of a template, in the dry run. */
function checkTemplate({ object, document, path }: Manifest): Problem[] {
  const at = ["spec", "template"];
  if (!isRecord(readPath(object, [...at, "spec"])))
    return [problemAt(document, path, "has no spec.template.spec; give the whole manifest, not a patch")];
  return MAP_NAMES.flatMap((map) => {
    const values = readPath(object, [...at, "metadata", map]) ?? {};
    if (
      isRecord(values) &&
      Object.values(values).every((value) => value === null || typeof value === "string")
    )
      return [];
    return [
      problemAt(document, [...path, ...at, "metadata", map], "must map keys to strings; quote each value"),
    ];
  });
}

export interface NamedManifest {
  readonly target: WorkloadName;
  readonly manifest: KubeObject;
}

/** As with kubectl, a manifest may not contradict a namespace that was `given`. */
export function workloadsIn(
  manifests: readonly Manifest[],
  given: string | undefined,
  fallback: string,
): { workloads: NamedManifest[]; problems: Problem[] } {
  const workloads = new Map<string, NamedManifest>();
  const problems: Problem[] = [];
  for (const entry of manifests) {
    const { object: manifest, document, path } = entry;
    const resource = WORKLOADS.find((each) => kindMatches(each, kindOf(manifest)));
    if (resource === undefined) continue;
    const { name } = manifest.metadata;
    const namespace = manifest.metadata.namespace || given || fallback;
    const id = `${resource.kind}/${name} in ${namespace}`;
    problems.push(...checkTemplate(entry));
    if (given && given !== namespace)
      problems.push(problemAt(document, [...path, "metadata", "namespace"], `is not ${given}; leave -n out`));
    if (workloads.has(id)) problems.push(problemAt(document, path, `${id} is given twice; keep one`));
    workloads.set(id, { target: { resource, namespace, name }, manifest });
  }
  return { workloads: [...workloads.values()], problems };
}
