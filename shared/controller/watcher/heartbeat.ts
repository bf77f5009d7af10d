import type { V1LeaseSpec } from "@kubernetes/client-node";
import { messageOf } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { apiVersionOf } from "../../core/object/kind.js";
import { compareText } from "../../core/object/object.js";
import { API_VERSION, GROUP } from "../../core/policy/fields.js";
import { INSTALLATION, INSTALLATION_NAME } from "../../core/policy/installation.js";
import type { Clock } from "../../core/time/clock.js";
import type { Collection, Connection } from "../../kube/api.js";
import { LEASE, microTime } from "../../kube/lease.js";
import { applyObject, getObject, listAll } from "../../kube/objects.js";
import type { Logger } from "../log.js";

/** It locks nothing: every replica renews the same Lease, as a sign of life. */
export const HEARTBEAT = "podmark-watcher";
export const HEARTBEATS: Collection = { resource: LEASE, fieldSelector: `metadata.name=${HEARTBEAT}` };
const PROBLEM = `${GROUP}/problem`;
export const PROCESS = `${GROUP}/process`;
export const RENEW_MS = 60_000;
const LEASE_SECONDS = 180;

/** Where a watcher leaves its sign of life, and under which name. */
export interface Home {
  readonly namespace: string;
  readonly holder: string;
  /** Tells two `run` processes on one host apart. */
  readonly process?: string;
}

export interface Heartbeat extends Omit<Home, "process"> {
  readonly renewedAt: string;
  /** False once three renewals have been missed. */
  readonly alive: boolean;
  /** Why it was not ready. */
  readonly problem?: string;
}

export interface HeartbeatContext {
  readonly connection: Connection;
  readonly home: Home;
  readonly clock: Clock;
  readonly log: Logger;
  problem(): string | undefined;
  readonly beforeHeartbeat?: (signal: AbortSignal) => Promise<void>;
}

async function renew({ connection, home, clock }: HeartbeatContext, problem?: string): Promise<void> {
  const uid = (await getObject(connection, { resource: INSTALLATION, metadataOnly: true }, INSTALLATION_NAME))
    ?.metadata.uid;
  if (uid === undefined) return;
  const spec: Omit<V1LeaseSpec, "renewTime"> = {
    holderIdentity: home.holder,
    leaseDurationSeconds: LEASE_SECONDS,
  };
  await applyObject(connection, LEASE, {
    apiVersion: apiVersionOf(LEASE),
    kind: LEASE.kind,
    metadata: {
      name: HEARTBEAT,
      namespace: home.namespace,
      annotations: {
        ...(problem !== undefined && { [PROBLEM]: problem }),
        ...(home.process !== undefined && { [PROCESS]: home.process }),
      },
      // So that it goes when podmark is uninstalled.
      ownerReferences: [{ apiVersion: API_VERSION, kind: INSTALLATION.kind, name: INSTALLATION_NAME, uid }],
    },
    spec: { ...spec, renewTime: microTime(clock.now()) },
  });
}

/** Renews every minute, and soon after the problem changes. A failed renewal does not stop the watcher. */
export async function beat(context: HeartbeatContext, signal: AbortSignal): Promise<void> {
  const { clock, log } = context;
  let last: { at: number; problem: string | undefined } | undefined;
  let failing = false;
  for (; !signal.aborted; await clock.sleep(1000, signal)) {
    const problem = context.problem();
    if (last !== undefined && last.problem === problem && clock.now() - last.at < RENEW_MS) continue;
    last = { at: clock.now(), problem };
    try {
      await context.beforeHeartbeat?.(signal);
      await renew(context, problem);
      failing = false;
    } catch (error) {
      if (!failing && !signal.aborted)
        log.warn(`cannot renew the Lease that shows this watcher to \`podmark doctor\`: ${messageOf(error)}`);
      failing = true;
    }
  }
}

/** The latest sign of life in any namespace. */
export async function readHeartbeat(
  connection: Connection,
  clock: Clock,
  signal?: AbortSignal,
): Promise<Heartbeat | undefined> {
  const leases = await listAll(connection, HEARTBEATS, signal);
  return leases
    .map((lease): Heartbeat => {
      const renewedAt = String(readPath(lease, ["spec", "renewTime"]) ?? "");
      return {
        namespace: lease.metadata.namespace ?? "",
        holder: String(readPath(lease, ["spec", "holderIdentity"]) ?? ""),
        renewedAt,
        alive: clock.now() - Date.parse(renewedAt) < LEASE_SECONDS * 1000,
        problem: lease.metadata.annotations?.[PROBLEM],
      };
    })
    .sort((a, b) => compareText(b.renewedAt, a.renewedAt))[0];
}
