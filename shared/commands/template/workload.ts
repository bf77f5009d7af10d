// Reading, writing and waiting for one Deployment, StatefulSet or DaemonSet.

import { UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { DAEMON_SET, DEPLOYMENT, type Resource, STATEFUL_SET } from "../../core/object/kind.js";
import { isRecord, type KubeObject, MAP_NAMES } from "../../core/object/object.js";
import type { KeyChange, PodTemplate } from "../../core/template/classify.js";
import type { Clock } from "../../core/time/clock.js";
import type { Connection } from "../../kube/api.js";
import { onFailure } from "../../kube/errors.js";
import { getObject, mergePatch } from "../../kube/objects.js";
import type { Edits } from "./types.js";

export const WORKLOADS: readonly Resource[] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

/** It differs from the reconciler's field manager, whose entry must stay when ours is removed. */
export const TEMPLATE_MANAGER = "podmark-template";

export interface WorkloadName {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name: string;
}

/** One attempt on one workload. */
export interface Run extends WorkloadName {
  readonly connection: Connection;
  readonly clock: Clock;
  readonly deadline: number;
}

export function isDeployment({ kind }: { readonly kind: string }): boolean {
  return kind === DEPLOYMENT.kind;
}

export function templateOf(holder: unknown): PodTemplate {
  const template = readPath(holder, ["spec", "template"]);
  return isRecord(template) ? template : {};
}

/** The API leaves a zero out. */
export function numberAt(holder: unknown, ...path: string[]): number {
  return Number(readPath(holder, path) ?? 0);
}

export function isObserved(object: KubeObject): boolean {
  return numberAt(object, "status", "observedGeneration") >= (object.metadata.generation ?? 0);
}

export function editsFor(changes: readonly KeyChange[]): Edits {
  const maps = MAP_NAMES.map((map) => [map, changes.filter((change) => change.map === map)] as const);
  return Object.fromEntries(
    maps
      .filter(([, some]) => some.length > 0)
      .map(([map, some]) => [
        map,
        Object.fromEntries(some.map((change) => [change.key, change.new ?? null])),
      ]),
  );
}

export function edited(template: PodTemplate, edits: Edits): PodTemplate {
  const maps = MAP_NAMES.map((map) => {
    const entries = Object.entries({ ...template.metadata?.[map], ...edits[map] });
    return [map, Object.fromEntries(entries.filter(([, value]) => value !== null))];
  });
  return { ...template, metadata: { ...template.metadata, ...Object.fromEntries(maps) } };
}

export function findWorkload({
  connection,
  resource,
  namespace,
  name,
}: Run): Promise<KubeObject | undefined> {
  return getObject(connection, { resource, namespace }, name);
}

export async function readWorkload(run: Run): Promise<KubeObject> {
  const workload = await findWorkload(run);
  if (workload === undefined) throw new UserError("it was deleted meanwhile");
  return workload;
}

/** Repeats `attempt` until it gives a result. A conflict means read again, so it counts as no result. */
export async function until<T>(run: Run, what: string, attempt: () => Promise<T | undefined>): Promise<T> {
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 2, 500)) {
    const result = await attempt().catch(onFailure("Conflict"));
    if (result !== undefined) return result;
    if (run.clock.now() >= run.deadline)
      throw new UserError(`timed out waiting for ${what}; check its controller, or raise --timeout`);
    await run.clock.sleep(pauseMs);
  }
}

export interface Patch {
  readonly metadata?: object;
  readonly spec?: object;
}

/** A merge patch that lands only on the version that was read. */
export function guardedPatch(
  { connection, namespace }: Run,
  resource: Resource,
  { metadata: { name, uid, resourceVersion } }: KubeObject,
  patch: Patch,
  dryRun = false,
): Promise<KubeObject> {
  const body = { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } };
  const options = { dryRun, whole: true, fieldManager: TEMPLATE_MANAGER };
  return mergePatch(connection, { resource, namespace, name }, body, options);
}

/** For a write to a Pod or ReplicaSet, which may go away at any time. */
export const ignoreGone: (error: unknown) => undefined = onFailure("NotFound");
