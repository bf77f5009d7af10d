import { once } from "node:events";
import openInBrowser from "open";
import { checkCostRequest, checkFleetSize } from "../../../shared/commands/cost/cost.js";
import type { Prices } from "../../../shared/commands/cost/types.js";
import { nameAfter } from "../../../shared/commands/plan/preview.js";
import { createReadings } from "../../../shared/commands/ui/readings.js";
import { createLink } from "../../../shared/commands/ui/sites.js";
import { findInstallation } from "../../../shared/controller/read/cluster.js";
import { messageOf } from "../../../shared/core/errors.js";
import type { Installation } from "../../../shared/core/policy/installation.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { withDeadline } from "../../../shared/core/time/deadline.js";
import { connect } from "../../../shared/kube/connection.js";
import { loadAccess } from "../../../shared/kube/credentials/kubeconfig.js";
import { createRoutes, type RouteContext } from "../../ui/routes.js";
import { serve } from "../../ui/server.js";
import { openStore } from "../archive.js";
import { type FleetFlags, openFleet } from "../fleet.js";
import { warn } from "../output.js";
import { stopSignal } from "../signals.js";

interface UiFlags extends Partial<FleetFlags> {
  readonly namespace?: string;
  readonly archive?: string;
  readonly opencost?: string;
  readonly price?: Prices;
  readonly currency?: string;
  readonly by?: string;
  readonly port: number;
  readonly open: boolean;
  readonly parallel: number;
  readonly timeout: number;
}

type Sites = Pick<RouteContext, "sites" | "isNameless">;

/** Beside the folder of this command's chunk. */
const PAGE = new URL("../ui/", import.meta.url);

/** How long the start waits to learn what the cluster calls itself. */
const NAME_MS = 3000;

async function oneCluster({ kubeconfig, context }: UiFlags, stopped: AbortSignal): Promise<Sites> {
  const options = { kubeconfig, env: process.env };
  // Kept by name, so that a later `kubectl config use-context` does not move the view to another cluster.
  const current = loadAccess({ ...options, context }).context;
  const link = createLink(async () => {
    const access = loadAccess({ ...options, context: current });
    return { connection: connect(access, { clock }), namespace: access.namespace ?? "default" };
  });
  const find = async (signal: AbortSignal): Promise<Installation | undefined> =>
    findInstallation((await link.reach(signal)).connection, signal);
  const found = await withDeadline(NAME_MS, clock, find, stopped).catch(() => undefined);
  const name = found?.settings.cluster.name ?? nameAfter(current);
  return { sites: [{ ...link, name }], isNameless: found === undefined };
}

async function wholeFleet(flags: UiFlags, fleet: string, stopped: AbortSignal): Promise<Sites> {
  const { selected, reach } = await openFleet({ ...flags, fleet });
  checkFleetSize(flags, selected.length);
  return {
    sites: selected.map((entry) => ({ name: entry.name, ...createLink(() => reach.open(entry, stopped)) })),
  };
}

export default async function ui(flags: UiFlags): Promise<void> {
  const { fleet, namespace, opencost, price: prices, currency, by, parallel, timeout: timeoutMs } = flags;
  const money = { opencost, prices, currency };
  checkCostRequest({ ...money, by: [by ?? "team"] });
  const signal = stopSignal();
  const store = flags.archive === undefined ? undefined : await openStore(flags.archive, clock);
  const clusters = await (fleet === undefined ? oneCluster(flags, signal) : wholeFleet(flags, fleet, signal));
  try {
    const readings = createReadings({ clock, parallel, timeoutMs, signal });
    const server = await serve({
      routes: createRoutes({ ...clusters, readings, clock, archive: store && { store }, money, by }),
      page: PAGE,
      port: flags.port,
      start: namespace === undefined ? "/" : `/?namespace=${namespace}`,
      onBug: (error) => warn(`a bug in podmark: ${error instanceof Error ? error.stack : error}`),
    });
    process.stdout.write(`${server.url}\n`);
    process.stderr.write(
      "The view only reads. Whoever has this address sees what you see. Stop it with Ctrl-C.\n",
    );
    store?.clusters().catch((error: unknown) => warn(messageOf(error)));
    if (flags.open) {
      await openInBrowser(server.issueTicket()).catch((error: unknown) =>
        warn(`cannot start a browser: ${messageOf(error)}; open the address yourself`),
      );
    }
    if (!signal.aborted) await once(signal, "abort");
    server.close();
  } finally {
    store?.close();
    await Promise.all(clusters.sites.map((site) => site.close()));
  }
}
