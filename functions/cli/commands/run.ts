import { isBucket, openStore } from "../../../shared/archive/open.js";
import type { ArchiveSink } from "../../../shared/archive/recorder.js";
import { systemClock as clock } from "../../../shared/clock.js";
import { UserError } from "../../../shared/errors.js";
import { HANDLER_RIGHTS, requireRights, WATCHER_RIGHTS } from "../../../shared/install/rights.js";
import { withArchive } from "../../../shared/local/archive.js";
import { runLocally } from "../../../shared/local/run.js";
import { createEmbeddedQueue } from "../../../shared/queue/embedded.js";
import { openView } from "../../../shared/reconcile/cluster.js";
import { type DaemonFlags, homeOf, runDaemon } from "../daemon.js";
import { parseAge } from "../flags.js";
import { withSession } from "../session.js";

interface RunFlags extends DaemonFlags {
  readonly sweepInterval: number;
  readonly archive?: string;
  readonly archiveRetention?: number;
}

function retentionOf({ archive, archiveRetention }: RunFlags): number | undefined {
  if (archive !== undefined && !isBucket(archive)) return archiveRetention ?? parseAge("30d");
  if (archiveRetention === undefined) return undefined;
  throw new UserError(
    "--archive-retention needs --archive with a folder; give a bucket a lifecycle rule instead",
  );
}

export default async function run(flags: RunFlags): Promise<void> {
  const retentionMs = retentionOf(flags);
  const store = flags.archive === undefined ? undefined : await openStore(flags.archive, clock);
  await runDaemon(flags, ({ log, signal, monitor }) =>
    withSession(
      flags,
      async (session) => {
        await requireRights(session.connection, [...WATCHER_RIGHTS, ...HANDLER_RIGHTS]);
        // Reading one namespace's view proves that all three CRDs and the Installation are there.
        const { settings, uninstalling } = (await openView(session, "default")).installation;
        if (uninstalling)
          log.warn("no policy is in force since `podmark uninstall`; run `podmark install` to resume");
        const cluster = { ...session, name: settings.cluster.name };
        const queue = createEmbeddedQueue(clock);
        const measured = { follow: monitor?.follow, observe: monitor?.decisions() };
        const context = { cluster, queue, clock, log, home: homeOf(session), sweepMs: flags.sweepInterval };
        const work = (archive?: ArchiveSink): Promise<void> =>
          runLocally({ ...context, ...measured, archive }, signal);
        if (store === undefined) return work();
        const countFailure = monitor?.archiveFailures();
        await withArchive({ store, cluster: cluster.name, clock, log, retentionMs, countFailure }, work);
      },
      signal,
    ),
  ).finally(store?.close);
}
