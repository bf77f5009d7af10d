import { requireRights } from "../../../shared/commands/install/rights.js";
import { readInstallation } from "../../../shared/controller/read/cluster.js";
import { CONFIGURATION_KINDS } from "../../../shared/controller/watcher/configuration.js";
import { type CertificateFiles, readCertificate } from "../../../shared/controller/webhook/certificate.js";
import { serveWebhook } from "../../../shared/controller/webhook/server.js";
import { createWebhook } from "../../../shared/controller/webhook/webhook.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { rightsOn } from "../../../shared/kube/rights.js";
import { type DaemonFlags, runDaemon } from "../daemon.js";
import type { ListenAddress } from "../flags.js";
import { withSession } from "../session.js";

interface WebhookFlags extends DaemonFlags, CertificateFiles {
  readonly listen: ListenAddress;
}

export default async function webhook({ listen: address, ...flags }: WebhookFlags): Promise<void> {
  const certificate = await readCertificate(flags);
  // The session outlives the signal, for the requests that are still being answered.
  await runDaemon(flags, ({ log, signal }) =>
    withSession(flags, async (session) => {
      await requireRights(session.connection, rightsOn(CONFIGURATION_KINDS, "get", "list", "watch"));
      await readInstallation(session.connection, signal);
      const options = { address, files: flags, certificate, clock, log, signal };
      await serveWebhook(createWebhook(session, clock, log), options);
    }),
  );
}
