// How commands get from a Fleet entry to its cluster. The Lambda handlers use directory.ts instead.
import pLimit from "p-limit";
import type { Cluster } from "../../controller/read/cluster.js";
import { messageOf } from "../../core/errors.js";
import type { Clock } from "../../core/time/clock.js";
import { onAbort, unlessAborted, withDeadline } from "../../core/time/deadline.js";
import type { FleetEntry } from "../../files/fleet/schema.js";
import { connect } from "../../kube/connection.js";
import { type AccessOptions, loadAccess } from "../../kube/credentials/kubeconfig.js";
import { createDiscovery } from "../../kube/discovery.js";
import { connectRelocating } from "./relocate.js";

export interface FleetCluster extends Cluster {
  readonly entry: FleetEntry;
  /** The kubeconfig context's, if it names one. */
  readonly namespace?: string;
}

/** Opens a connection that shares no socket or credential with any other. The caller closes it. */
export type Opener = (entry: FleetEntry, signal: AbortSignal) => Promise<FleetCluster>;

type Opened = Pick<FleetCluster, "connection" | "namespace">;

/** Prefers an entry's `context`, so the AWS SDK loads only for a fleet that needs it. */
export function createOpener(options: AccessOptions & { readonly clock: Clock }): Opener {
  const { clock } = options;
  async function connectTo(entry: FleetEntry, signal: AbortSignal): Promise<Opened> {
    if (entry.context === undefined) {
      const { entryAccess } = await import("./access.js");
      return { connection: connectRelocating(await entryAccess(entry, { clock, signal }), clock) };
    }
    const access = loadAccess({ ...options, context: entry.context });
    return { connection: connect(access, { clock }), namespace: access.namespace };
  }
  return async (entry, signal) => {
    const { connection, namespace } = await connectTo(entry, signal);
    return { name: entry.name, entry, namespace, connection, discovery: createDiscovery(connection) };
  };
}

/** Aborting `signal` closes the connection, which ends every request in flight. */
async function withCluster<T>(
  open: Opener,
  entry: FleetEntry,
  work: (cluster: FleetCluster) => Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  const cluster = await open(entry, signal);
  const release = onAbort(signal, () => void cluster.connection.close());
  try {
    return await work(cluster);
  } finally {
    release();
    await cluster.connection.close();
  }
}

export interface Reach {
  readonly open: Opener;
  readonly clock: Clock;
  /** Clusters at once. */
  readonly parallel: number;
  /** For each cluster, from its turn. */
  readonly timeoutMs: number;
}

export type Visit<T> = { readonly entry: FleetEntry } & ({ readonly value: T } | { readonly error: string });

/** Runs `work` on each cluster. It never rejects, and the results are in the order of `entries`. */
export function eachCluster<T>(
  entries: readonly FleetEntry[],
  { open, clock, parallel, timeoutMs }: Reach,
  work: (cluster: FleetCluster, signal: AbortSignal) => Promise<T>,
): Promise<Visit<T>[]> {
  async function visit(entry: FleetEntry, signal: AbortSignal): Promise<Visit<T>> {
    try {
      const working = withCluster(open, entry, (cluster) => work(cluster, signal), signal);
      return { entry, value: await unlessAborted(working, signal) };
    } catch (error) {
      const late = `not done after ${timeoutMs / 1000} s. Check that it is reachable, or raise --timeout`;
      return { entry, error: signal.aborted ? late : messageOf(error) };
    }
  }
  return pLimit(parallel).map(entries, (entry) =>
    withDeadline(timeoutMs, clock, (signal) => visit(entry, signal)),
  );
}
