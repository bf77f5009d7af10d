import { RECONCILERS, requireRights, WATCHER_RIGHTS } from "../../../shared/commands/install/rights.js";
import { readInstallation } from "../../../shared/controller/read/cluster.js";
import { createPublisher, type Publisher } from "../../../shared/controller/watcher/publisher.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { isAllowed } from "../../../shared/kube/rights.js";
import { createSqsQueue } from "../../../shared/runtime/aws/sqs.js";
import { type DaemonFlags, homeOf, runDaemon } from "../daemon.js";
import { withSession } from "../session.js";

interface WatchFlags extends DaemonFlags {
  readonly queueUrl: string;
  readonly cluster: string;
}

export default async function watch(flags: WatchFlags): Promise<void> {
  const queue = createSqsQueue({ queueUrl: flags.queueUrl, env: process.env, clock });
  await runDaemon(flags, ({ log, signal, monitor }) =>
    withSession(
      flags,
      async (session) => {
        await requireRights(session.connection, WATCHER_RIGHTS);
        const { name } = (await readInstallation(session.connection)).settings.cluster;
        if (name !== flags.cluster) {
          log.warn(
            `--cluster is ${flags.cluster}, but the Installation says ${name}; check that this is the right cluster`,
          );
        }
        const publisher: Publisher = createPublisher({
          cluster: { ...session, name: flags.cluster },
          queue,
          clock,
          log,
          home: homeOf(session),
          // Without the chart, the handlers could be anyone.
          mayPatch: async (resource, stop) =>
            !publisher.stored()?.fromChart ||
            isAllowed(session.connection, { resource, verb: "patch" }, RECONCILERS, stop),
        });
        monitor?.().follow(publisher);
        await publisher.run(signal);
      },
      signal,
    ),
  ).finally(queue.close);
}
