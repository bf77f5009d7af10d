// When `run` may work on a cluster: while it holds the Lease, or with no election, until it stops.

import type { Logger } from "../../controller/log.js";
import type { Cluster } from "../../controller/read/cluster.js";
import type { Home } from "../../controller/watcher/heartbeat.js";
import type { Clock } from "../../core/time/clock.js";
import { withDeadline } from "../../core/time/deadline.js";
import type { Fence } from "../../kube/api.js";
import { fenced } from "../../kube/fence.js";
import { type ElectionContext, LAST_WRITE_MS, runElected } from "./election.js";
import { endHeartbeat, followOthers } from "./others.js";

export interface TermsContext {
  readonly home: Required<Home>;
  readonly clock: Clock;
  readonly log: Logger;
  readonly election?: Pick<ElectionContext, "namespace" | "leaseMs" | "report">;
}

export interface Term<C extends Cluster> {
  /** It sends nothing once `signal` has aborted. */
  readonly cluster: C;
  readonly signal: AbortSignal;
  readonly home: Home;
  beforeHeartbeat(signal: AbortSignal): Promise<void>;
}

/** Runs until `signal` aborts. The cluster's connection must stay open after that, for the last writes. */
export function runTerms<C extends Cluster>(
  cluster: C,
  { home, clock, log, election }: TermsContext,
  work: (term: Term<C>) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const { connection } = cluster;
  const term = async (fence: Fence): Promise<void> => {
    const own = fenced(cluster, fence);
    const elected = election !== undefined;
    const beforeHeartbeat = followOthers({ connection: own.connection, home, clock, log, elected });
    try {
      await work({ cluster: own, signal: fence.signal, home, beforeHeartbeat });
    } finally {
      if (signal.aborted)
        await withDeadline(LAST_WRITE_MS, clock, (late) => endHeartbeat(connection, home, late));
    }
  };
  if (election === undefined) return term({ signal });
  const identity = `${home.holder}_${home.process}`;
  return runElected({ ...election, connection, identity, clock, log }, term, signal);
}
