import { systemClock as clock } from "../../../shared/clock.js";
import { HANDLER_RIGHTS, requireRights, WATCHER_RIGHTS } from "../../../shared/install/rights.js";
import { runLocally } from "../../../shared/local/run.js";
import { createEmbeddedQueue } from "../../../shared/queue/embedded.js";
import { openView } from "../../../shared/reconcile/cluster.js";
import { type DaemonFlags, homeOf, runDaemon } from "../daemon.js";
import { withSession } from "../session.js";

interface RunFlags extends DaemonFlags {
  readonly sweepInterval: number;
}

export default function run(flags: RunFlags): Promise<void> {
  return runDaemon(flags, ({ log, signal, monitor }) =>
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
        await runLocally(
          { cluster, queue, clock, log, home: homeOf(session), ...measured, sweepMs: flags.sweepInterval },
          signal,
        );
      },
      signal,
    ),
  );
}
