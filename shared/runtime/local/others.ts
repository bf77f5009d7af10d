// Notices another podmark in the same cluster, by the heartbeat that each one leaves.

import type { Logger } from "../../controller/log.js";
import { HEARTBEAT, HEARTBEATS, type Home, PROCESS, RENEW_MS } from "../../controller/watcher/heartbeat.js";
import { readPath } from "../../core/object/field-path.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Clock } from "../../core/time/clock.js";
import type { Connection } from "../../kube/api.js";
import { failureOf, onFailure } from "../../kube/errors.js";
import { LEASE } from "../../kube/lease.js";
import { listAll, mergePatch, type ObjectAddress } from "../../kube/objects.js";

/** In place of the process's id, after a clean stop. */
const STOPPED = "stopped";
const FRESH_MS = RENEW_MS + 10_000;

export interface OthersContext {
  readonly connection: Connection;
  readonly home: Required<Home>;
  readonly clock: Clock;
  readonly log: Logger;
  /** Whether this process holds the leader's Lease. */
  readonly elected: boolean;
}

const processOf = (lease: KubeObject | undefined): string | undefined =>
  lease?.metadata.annotations?.[PROCESS];
const renewalOf = (lease: KubeObject): string => String(readPath(lease, ["spec", "renewTime"]));

const addressOf = ({ namespace }: Home): ObjectAddress => ({ resource: LEASE, namespace, name: HEARTBEAT });

/** A heartbeat needs only the right to patch its Lease, and the reply to an empty dry run shows it. */
function readOwn(connection: Connection, home: Home, signal: AbortSignal): Promise<KubeObject | undefined> {
  const options = { dryRun: true, whole: true, signal };
  return mergePatch(connection, addressOf(home), {}, options).catch(onFailure("NotFound"));
}

/** Marks our heartbeat as over, so that the next process does not warn of it. Never rejects. */
export async function endHeartbeat(
  connection: Connection,
  home: Required<Home>,
  signal: AbortSignal,
): Promise<void> {
  try {
    const lease = await readOwn(connection, home, signal);
    if (processOf(lease) !== home.process) return;
    const metadata = {
      resourceVersion: lease?.metadata.resourceVersion,
      annotations: { [PROCESS]: STOPPED },
    };
    await mergePatch(connection, addressOf(home), { metadata }, { signal });
  } catch {
    // At worst, a process that starts within a minute warns of this one.
  }
}

/** Call the result before each heartbeat, which overwrites that of another process. It never rejects. */
export function followOthers(context: OthersContext): (signal: AbortSignal) => Promise<void> {
  const { connection, home, clock, log, elected } = context;
  let mayList = true;
  let before: Set<string> | undefined;
  let warned = new Set<string>();

  async function read(signal: AbortSignal): Promise<KubeObject[]> {
    const listed = mayList
      ? await listAll(connection, HEARTBEATS, signal).catch(onFailure("Forbidden"))
      : undefined;
    mayList = listed !== undefined;
    return listed ?? [await readOwn(connection, home, signal)].filter((lease) => lease !== undefined);
  }

  /** A renewal since the last look is proof. At the first look, a fresh heartbeat that was not ended has to do. */
  function isAlive(lease: KubeObject): boolean {
    const process = processOf(lease);
    if (process === home.process || process === STOPPED) return false;
    if (before !== undefined) return !before.has(renewalOf(lease));
    // `watch` and older releases never end theirs, and neither did a leader that died before us.
    if (process === undefined || (elected && lease.metadata.namespace === home.namespace)) return false;
    return clock.now() - Date.parse(renewalOf(lease)) < FRESH_MS;
  }

  function warn(lease: KubeObject): string {
    const who = `on ${readPath(lease, ["spec", "holderIdentity"])}, with its Lease in ${lease.metadata.namespace}`;
    const doubt = before === undefined ? ", unless it was killed in the last minute" : "";
    if (!warned.has(who)) {
      log.warn(
        `another podmark serves this cluster (${who})${doubt}. Their writes can race: ` +
          "stop one, or give each `run` --leader-elect and the same --leader-elect-namespace",
      );
    }
    return who;
  }

  return async (signal) => {
    try {
      const leases = await read(signal);
      warned = new Set(leases.filter(isAlive).map(warn));
      before = new Set(leases.map(renewalOf));
    } catch (error) {
      // The heartbeat that follows reports any other error.
      if (failureOf(error) !== "Forbidden" || before !== undefined) return;
      before = new Set();
      log.info("cannot tell whether another podmark serves this cluster, with no right on its Lease");
    }
  };
}
