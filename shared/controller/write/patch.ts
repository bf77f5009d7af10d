// The requests that change one target, each checked against what the API server made of it.

import type { Reader } from "../../core/input/reader.js";
import { withLedger } from "../../core/ledger/ledger.js";
import {
  bodyMutation,
  type Intent,
  type Mutation,
  metadataMutation,
  undoing,
} from "../../core/ledger/mutation.js";
import type { Resource } from "../../core/object/kind.js";
import { type KubeObject, type ObjectMeta, own } from "../../core/object/object.js";
import { plan } from "../../core/plan/plan.js";
import type { MetadataPatch } from "../../core/plan/types.js";
import { ApiError, failureOf } from "../../kube/errors.js";
import { getObject, mergePatch } from "../../kube/objects.js";
import type { View } from "../read/cluster.js";
import type { ClusterReader } from "../read/reader.js";

/** The chart's admission policy lets this manager's dry runs through, so that they can show what would change. */
const PREVIEW_MANAGER = "podmark-preview";

/** Tries for a write that follows another of podmark's, and that no later pass would make up for. */
const MAX_FOLLOW_UPS = 5;

export interface Target {
  readonly view: View;
  readonly resource: Resource;
  /** As the API server holds it. */
  readonly object: KubeObject;
}

type Patch = MetadataPatch & Pick<ObjectMeta, "managedFields">;

/** The uid and resourceVersion make the server refuse the patch if the object changed after it was read. */
export function guardedPatch(
  { view, resource, object }: Target,
  patch: Patch,
  options?: Parameters<typeof mergePatch>[3],
): Promise<KubeObject> {
  const { namespace, name, uid, resourceVersion } = object.metadata;
  const body = { metadata: { uid, resourceVersion, ...patch } };
  return mergePatch(view.connection, { resource, namespace, name }, body, {
    signal: view.signal,
    ...options,
  });
}

/** The whole object as it is now. Throws NotFound if it is gone, or has been replaced. */
async function readAgain({ view, resource, object }: Target): Promise<Target> {
  const { namespace, name, uid } = object.metadata;
  const now = await getObject(view.connection, { resource, namespace }, name, view.signal);
  if (now === undefined) throw new ApiError(`${name} was deleted`, { status: 404 });
  if (now.metadata.uid !== uid) throw new ApiError(`${name} was replaced`, { status: 409 });
  return { view, resource, object: now };
}

/** The whole object. Throws Conflict if it has changed since it was planned for. */
export async function readWhole(target: Target): Promise<Target> {
  const now = await readAgain(target);
  if (now.object.metadata.resourceVersion === target.object.metadata.resourceVersion) return now;
  throw new ApiError(`${target.object.metadata.name} changed after it was read`, { status: 409 });
}

/** What admission would make of a patch, on a target that is whole. */
export async function preview(target: Target, patch: Patch, intent?: Intent): Promise<Mutation | undefined> {
  const result = await guardedPatch(target, patch, {
    dryRun: true,
    whole: true,
    fieldManager: PREVIEW_MANAGER,
  });
  return bodyMutation(target.object, result) ?? (intent && metadataMutation(intent, result));
}

/** Runs `write`, and again on the current object after each conflict. */
export async function followUp(target: Target, write: (current: Target) => Promise<unknown>): Promise<void> {
  for (let tries = 1, current = target; ; tries++, current = await readAgain(target)) {
    try {
      await write(current);
      return;
    } catch (error) {
      if (failureOf(error) !== "Conflict" || tries >= MAX_FOLLOW_UPS) throw error;
    }
  }
}

/** Takes back what admission altered in a write that has landed. With no true ledger entry, it would stay for ever. */
export function takeBack(
  written: Target,
  mutation: Mutation,
  intent: Intent,
  reader: ClusterReader,
): Promise<void> {
  return followUp(written, async (current) => {
    const { object } = current;
    const keys = mutation.keys.filter(
      ({ map, key }) => own(object.metadata[map], key) === own(written.object.metadata[map], key),
    );
    const withdrawal = (from: Reader): MetadataPatch | undefined =>
      plan([], withLedger(object, intent.after), { ...from, uninstalling: true }).patch;
    const patch = mutation.lostLedger
      ? (await reader.compute(withdrawal)).result
      : undoing({ ...mutation, keys }, intent, object);
    if (patch) await guardedPatch(current, patch);
  });
}
