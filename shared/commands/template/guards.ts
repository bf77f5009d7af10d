// Why a change cannot be made in place.

import { anyGlobMatches } from "../../core/object/glob.js";
import { followedOwner, type KubeObject } from "../../core/object/object.js";
import { selectedKeys } from "../../core/object/selector.js";
import type { Classification } from "../../core/template/classify.js";
import { isActive, type Survey } from "./survey.js";
import type { Refusal } from "./types.js";
import { numberAt } from "./workload.js";

export function refuseWorkload({ metadata }: KubeObject): Refusal | undefined {
  if (metadata.deletionTimestamp !== undefined)
    return { reason: "Terminating", message: "it is being deleted; there is nothing to keep running" };
  const owner = followedOwner(metadata);
  if (owner === undefined) return undefined;
  return {
    reason: "OwnedByOperator",
    message:
      `${owner.kind}/${owner.name} owns it, and its operator would undo the edit; ` +
      `use a MetadataPolicy with target.owner: {kind: ${owner.kind}, name: ${owner.name}}`,
  };
}

export function refuseChange(
  workload: KubeObject,
  { changes, reasons }: Classification,
  protectedKeys: readonly string[],
  hasManifest = true,
): Refusal | undefined {
  const selected = changes.find(
    ({ map, key }) => map === "labels" && selectedKeys(workload.spec).includes(key),
  );
  if (selected) {
    const message = `its selector uses the label ${selected.key}, which ties its Pods to it; use another key`;
    return { reason: "SelectorKey", message };
  }
  const reserved = changes.find(({ key }) => anyGlobMatches(protectedKeys, key));
  if (reserved)
    return { reason: "ProtectedKey", message: `a controller acts on ${reserved.key}; use another key` };
  if (reasons.length === 0) return undefined;
  const how = hasManifest ? "apply it as usual" : "make it in the workload's manifest or with `kubectl edit`";
  const guessed = reasons.every(({ reason }) => reason !== "SpecChanged" && reason !== "ImmutableAnnotation");
  const otherwise = guessed ? ". If the Pods need no restart for it, name the key with --in-place-key" : "";
  const message = `only new Pods can take this change; ${how}, and let it roll${otherwise}`;
  return { reason: "RequiresRestart", message };
}

/** Marking Pods as up to date in the middle of a rollout would silently cancel it. */
export function refuseUnsettled({ workload, revisions, current, orphanedPods }: Survey): Refusal | undefined {
  const partition = numberAt(workload, "spec", "updateStrategy", "rollingUpdate", "partition");
  if (partition > 0) {
    const message = `its partition of ${partition} holds a canary; finish that and set the partition to 0`;
    return { reason: "Partitioned", message };
  }
  if (current && orphanedPods === 0 && !revisions.some((other) => other !== current && isActive(other)))
    return undefined;
  const message = "not all its Pods are on its current template; finish or undo that rollout first";
  return { reason: "MidRollout", message };
}
