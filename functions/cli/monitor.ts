import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, UserError } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";
import {
  createRegistry,
  measureArchive,
  measureDecisions,
  measureWatcher,
} from "../../shared/metrics/prometheus.js";
import type { Decision } from "../../shared/reconcile/target.js";
import type { Publisher } from "../../shared/watcher/publisher.js";
import type { ListenAddress } from "./flags.js";

export interface Monitor {
  /** Until this is called, the process is healthy and not ready. */
  follow(publisher: Publisher): void;
  decisions(): (decision: Decision) => void;
  archiveFailures(): () => void;
}

/** Serves /healthz, /readyz and /metrics while `work` runs. */
export async function withMonitor(
  address: ListenAddress,
  log: Logger,
  work: (monitor: Monitor) => Promise<void>,
): Promise<void> {
  const registry = createRegistry();
  let followed: Publisher | undefined;

  const server = createServer(async (request, response) => {
    const reply = (status: number, body: string, type = "text/plain; charset=utf-8"): void => {
      response.writeHead(status, { "content-type": type }).end(body);
    };
    const verdict = (problem: string | undefined): void => reply(problem ? 503 : 200, `${problem ?? "ok"}\n`);
    switch (request.url?.split("?")[0]) {
      case "/healthz":
        return verdict(followed?.unhealthy());
      case "/readyz":
        return verdict(followed === undefined ? "starting" : followed.unready());
      case "/metrics":
        return reply(200, await registry.metrics(), registry.contentType);
      default:
        return reply(404, "try /healthz, /readyz or /metrics\n");
    }
  });
  await once(server.listen(address), "listening").catch((error: unknown) => {
    throw new UserError(
      `cannot serve health and metrics: ${messageOf(error)}. Choose another address with --listen.`,
    );
  });
  log.info({ port: (server.address() as AddressInfo).port }, "serving /healthz, /readyz and /metrics");

  try {
    await work({
      follow(publisher) {
        followed = publisher;
        measureWatcher(registry, publisher);
      },
      decisions: () => measureDecisions(registry),
      archiveFailures: () => measureArchive(registry),
    });
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
