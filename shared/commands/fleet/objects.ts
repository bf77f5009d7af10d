// Reads and writes the objects that a rollout delivers, by id.

import pLimit from "p-limit";
import { CONCURRENCY } from "../../controller/reconcile/pass.js";
import { UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { CONFIG_MAP } from "../../core/object/kind.js";
import { isRecord, type KubeObject } from "../../core/object/object.js";
import { GROUP } from "../../core/policy/fields.js";
import { INSTALLATION } from "../../core/policy/installation.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import type { Connection } from "../../kube/api.js";
import { failureOf, onFailure } from "../../kube/errors.js";
import {
  createObject,
  deleteObject,
  getObject,
  mergePatch,
  type ObjectAddress,
  updateObject,
} from "../../kube/objects.js";
import { type Content, contentOf, hashOf, IDENTITY, type Manager, managerOf } from "./content.js";

/** On the Installation: a hash of the name and labels that a Fleet file last gave it. */
export const FROM_FLEET = `${GROUP}/from-fleet`;

/** Only a write to a policy's status can cause a conflict, and those are seconds apart. */
const ATTEMPTS = 5;

export interface Live {
  readonly content: Content;
  readonly managedBy?: Manager;
}

/** Undefined stands for no object. */
export interface Step {
  readonly id: string;
  readonly from: Content | undefined;
  readonly to: Content | undefined;
}

function addressOf(id: string): ObjectAddress {
  const [kind, first = "", second] = id.split("/");
  const resource = [CLUSTER_METADATA_POLICY, METADATA_POLICY, CONFIG_MAP].find((each) => each.kind === kind);
  return { resource: resource ?? INSTALLATION, namespace: second && first, name: second ?? first };
}

export function fetchObject(connection: Connection, id: string): Promise<KubeObject | undefined> {
  const address = addressOf(id);
  return getObject(connection, address, address.name).catch(
    // Its CRD is missing too.
    onFailure("NotFound"),
  );
}

export function liveOf(object: KubeObject): Live {
  return { content: contentOf(object), managedBy: managerOf(object) };
}

/** Those that exist. */
export async function readLive(connection: Connection, ids: Iterable<string>): Promise<Map<string, Live>> {
  const live = new Map<string, Live>();
  await pLimit(CONCURRENCY).map(new Set(ids), async (id) => {
    const object = await fetchObject(connection, id);
    if (object !== undefined) live.set(id, liveOf(object));
  });
  return live;
}

function identityPatch(live: KubeObject | undefined, to: Content): unknown {
  const [old, labels] = [live, to.body].map((each) => readPath(each, ["spec", "cluster", "labels"]));
  const removals = Object.fromEntries(Object.keys(old ?? {}).map((key) => [key, null]));
  const name = readPath(to.body, ["spec", "cluster", "name"]);
  return {
    metadata: { resourceVersion: live?.metadata.resourceVersion, annotations: { [FROM_FLEET]: hashOf(to) } },
    spec: { cluster: { name, labels: { ...removals, ...(isRecord(labels) && labels) } } },
  };
}

function send(
  connection: Connection,
  { id, to }: Step,
  live: KubeObject | undefined,
  dryRun: boolean,
): Promise<unknown> {
  const address = addressOf(id);
  const { resource, namespace, name } = address;
  if (id === IDENTITY) {
    if (to === undefined) throw new UserError(`a rollout never deletes ${id}; use \`podmark uninstall\``);
    return mergePatch(connection, address, identityPatch(live, to), { dryRun });
  }
  if (to === undefined) {
    const preconditions = { resourceVersion: live?.metadata.resourceVersion };
    return deleteObject(connection, address, preconditions, { dryRun });
  }
  const metadata = { ...live?.metadata, name, namespace, labels: to.labels, annotations: to.annotations };
  const write = live === undefined ? createObject : updateObject;
  return write(connection, resource, { ...to.body, metadata }, { dryRun });
}

/** Writes the step only if the object is still as it was when the step was planned. */
export async function takeStep(connection: Connection, step: Step, dryRun = false): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const live = await fetchObject(connection, step.id);
    const now = hashOf(live && contentOf(live));
    if (now === hashOf(step.to)) return;
    if (now !== hashOf(step.from)) {
      throw new UserError(`someone changed ${step.id} just now, so it was not written. Run this again.`);
    }
    try {
      await send(connection, step, live, dryRun);
      return;
    } catch (error) {
      if (failureOf(error) !== "Conflict" || attempt === ATTEMPTS) throw error;
    }
  }
}
