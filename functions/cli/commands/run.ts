import { randomUUID } from "node:crypto";
import { keepIdentity, readIdentity } from "../../../shared/commands/fleet/identity.js";
import { HANDLER_RIGHTS, requireRights, WATCHER_RIGHTS } from "../../../shared/commands/install/rights.js";
import type { ArchiveSink } from "../../../shared/controller/archive/recorder.js";
import type { Logger } from "../../../shared/controller/log.js";
import { createEmbeddedQueue } from "../../../shared/controller/queue/embedded.js";
import { type Cluster, openView } from "../../../shared/controller/read/cluster.js";
import type { MayPatch } from "../../../shared/controller/watcher/patch-right.js";
import { UserError } from "../../../shared/core/errors.js";
import { NAMESPACE } from "../../../shared/core/object/kind.js";
import type { Settings } from "../../../shared/core/policy/installation.js";
import { NOT_IN_FORCE } from "../../../shared/core/policy/installation.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { fenced } from "../../../shared/kube/fence.js";
import { LEASE } from "../../../shared/kube/lease.js";
import { isMissing } from "../../../shared/kube/missing.js";
import { isAllowed, missingRights, rightsOn } from "../../../shared/kube/rights.js";
import { type FleetContext, runFleet } from "../../../shared/runtime/local/fleet.js";
import { LOCK_NAME } from "../../../shared/runtime/local/lock.js";
import { runLocally, withArchive } from "../../../shared/runtime/local/run.js";
import { runTerms, type Term } from "../../../shared/runtime/local/terms.js";
import { isBucket, openStore } from "../archive.js";
import { type Daemon, type DaemonFlags, homeOf, runDaemon } from "../daemon.js";
import { parseAge } from "../flags.js";
import { type FleetFlags, openFleet } from "../fleet.js";
import type { ClusterMonitor } from "../monitor.js";
import { type Session, withSession } from "../session.js";

interface RunFlags extends DaemonFlags, Partial<FleetFlags> {
  readonly sweepInterval: number;
  readonly archive?: string;
  readonly archiveRetention?: number;
  readonly leaderElect?: boolean;
  readonly leaderElectNamespace?: string;
  readonly leaderElectLeaseDuration?: number;
}

/** With the namespace of its credentials, if they have one. */
type Served = Cluster & { readonly namespace?: string };

const LEASE_MS = 15_000;

function electionOf(
  flags: RunFlags,
  cluster: Omit<Served, "name">,
): { namespace: string; leaseMs: number } | undefined {
  const { leaderElectNamespace = homeOf(cluster).namespace, leaderElectLeaseDuration = LEASE_MS } = flags;
  return flags.leaderElect
    ? { namespace: leaderElectNamespace, leaseMs: leaderElectLeaseDuration }
    : undefined;
}

/** A standby only reads, and would not find out until it had to take over. */
async function requireLease({ connection }: Pick<Cluster, "connection">, namespace: string): Promise<void> {
  const rights = rightsOn([LEASE], "get", "create", "update").map((it) => ({
    ...it,
    namespace,
    name: LOCK_NAME,
  }));
  const verbs = (await missingRights(connection, rights)).map(({ verb }) => verb);
  if (verbs.length === 0) return;
  throw new UserError(
    `--leader-elect needs ${verbs.join(", ")} on the Lease ${namespace}/${LOCK_NAME} in ${connection.server}. ` +
      "Grant that as the package's examples/rbac.yaml does, or choose another --leader-elect-namespace.",
  );
}

function retentionOf({ archive, archiveRetention }: RunFlags): number | undefined {
  if (archive !== undefined && !isBucket(archive)) return archiveRetention ?? parseAge("30d");
  if (archiveRetention === undefined) return undefined;
  throw new UserError(
    "--archive-retention needs --archive with a folder; give a bucket a lifecycle rule instead",
  );
}

async function check(flags: RunFlags, cluster: Omit<Served, "name">, log: Logger): Promise<Settings> {
  await requireRights(cluster.connection, [...WATCHER_RIGHTS, ...HANDLER_RIGHTS]);
  const election = electionOf(flags, cluster);
  if (election !== undefined) {
    await requireLease(cluster, election.namespace);
    if (await isMissing(cluster.connection, { resource: NAMESPACE }, election.namespace))
      throw new UserError(
        `the namespace ${election.namespace} does not exist; check --leader-elect-namespace`,
      );
  }
  // Reading one namespace's view proves that the policies' CRDs and the Installation are there.
  const { settings, uninstalling } = (await openView(cluster, "default")).installation;
  if (uninstalling) log.warn(NOT_IN_FORCE);
  return settings;
}

export default async function run(flags: RunFlags): Promise<void> {
  const retentionMs = retentionOf(flags);
  const { fleet, sweepInterval: sweepMs } = flags;
  if (!flags.leaderElect && (flags.leaderElectNamespace ?? flags.leaderElectLeaseDuration) !== undefined)
    throw new UserError("--leader-elect-namespace and --leader-elect-lease-duration need --leader-elect");
  const store = flags.archive === undefined ? undefined : await openStore(flags.archive, clock);

  function inTerms<C extends Served>(
    cluster: C,
    { log, signal }: Daemon,
    monitor: ClusterMonitor | undefined,
    work: (term: Term<C>) => Promise<void>,
  ): Promise<void> {
    const election = electionOf(flags, cluster);
    const context = {
      // Leaders leave their heartbeat in one place, or each would take the last one for a rival.
      home: { ...homeOf(election ?? cluster), process: randomUUID() },
      clock,
      log: log.child({ cluster: cluster.name }),
      election: election && { ...election, report: monitor?.stand },
    };
    return runTerms(cluster, context, work, signal);
  }

  function serve(term: Term<Served>, log: Logger, monitor: ClusterMonitor | undefined): Promise<void> {
    const { cluster, signal, home, beforeHeartbeat } = term;
    const queue = createEmbeddedQueue(clock);
    const measured = {
      follow: monitor?.follow,
      observe: monitor?.decisions(),
      timePatch: monitor?.patches(),
    };
    const mayPatch: MayPatch = (resource, stop) =>
      isAllowed(cluster.connection, { resource, verb: "patch" }, undefined, stop);
    const context = { cluster, queue, clock, log, home, sweepMs, mayPatch, beforeHeartbeat };
    const work = (archive?: ArchiveSink): Promise<void> =>
      runLocally({ ...context, ...measured, archive }, signal);
    if (store === undefined) return work();
    const countFailure = monitor?.archiveFailures();
    return withArchive({ store, cluster: cluster.name, clock, log, retentionMs, countFailure }, work);
  }

  function serveOne(daemon: Daemon): Promise<void> {
    const work = async (session: Session): Promise<void> => {
      const { log, signal } = daemon;
      const { name } = (await check(flags, fenced(session, { signal }), log)).cluster;
      const monitor = daemon.monitor?.();
      await inTerms({ ...session, name }, daemon, monitor, (term) => serve(term, log, monitor));
    };
    // The session outlives the signal, so that the Lease can be released.
    return withSession(flags, work);
  }

  async function serveFleet(daemon: Daemon, fleet: string): Promise<void> {
    const { selected, reach } = await openFleet({ ...flags, fleet });
    const monitors = new Map(selected.map(({ name }) => [name, daemon.monitor?.({ cluster: name })]));
    const context: FleetContext = {
      ...reach,
      log: daemon.log,
      check: (cluster, log) => check(flags, cluster, log),
      keepIdentity,
      readIdentity,
      runTerms: (cluster, work) => inTerms(cluster, daemon, monitors.get(cluster.name), work),
      serve: (term) => serve(term, daemon.log, monitors.get(term.cluster.name)),
    };
    await runFleet(selected, context, daemon.signal);
  }

  await runDaemon(flags, (daemon) =>
    fleet === undefined ? serveOne(daemon) : serveFleet(daemon, fleet),
  ).finally(store?.close);
}
