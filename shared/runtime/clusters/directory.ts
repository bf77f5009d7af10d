import type { Cluster } from "../../controller/read/cluster.js";
import { unlessAborted } from "../../core/time/deadline.js";
import { type FleetReading, invalidFleet } from "../../files/fleet/parse.js";
import { type FleetEntry, hasRoute, ROUTES } from "../../files/fleet/schema.js";
import type { Connection } from "../../kube/api.js";
import { createDiscovery } from "../../kube/discovery.js";
import { NeverPublished, type PublishedFleetOptions, publishedFleet } from "../aws/published-fleet.js";
import { entryAccess } from "./access.js";
import { connectRelocating } from "./relocate.js";

export interface DirectoryOptions extends PublishedFleetOptions {
  /** Applied once to each new connection. Discovery goes through the result. */
  readonly wrap?: (connection: Connection) => Connection;
}

export type ListedCluster = Cluster & { readonly watcherRoleId?: string };

/** How handlers find clusters. A terminal error is thrown as a `UserError`; any other is worth a retry. */
export interface Directory {
  /** The clusters that handlers have a way to reach. None, until a Fleet file is first published. */
  names(signal?: AbortSignal): Promise<string[]>;
  /** Undefined if the Fleet file does not name it. */
  cluster(name: string, signal?: AbortSignal): Promise<ListedCluster | undefined>;
}

const CACHE_MS = 30_000;
/** A new cluster is found soon, yet a flood of unknown names costs few reads. */
const UNKNOWN_NAME_MS = 5_000;

interface Warm {
  readonly route: string;
  readonly cluster: Promise<Cluster>;
}

/** All that a connection depends on. A change of labels or wave leaves it open. */
function routeOf(entry: FleetEntry): string {
  return JSON.stringify(ROUTES.map((route) => entry[route]));
}

export function createDirectory(options: DirectoryOptions): Directory {
  const { clock, log, timeoutMs, wrap = (connection) => connection } = options;
  const warm = new Map<string, Warm>();
  let entries = new Map<string, FleetEntry>();

  function adopt({ clusters }: FleetReading): void {
    entries = new Map(clusters.map((entry) => [entry.name, entry]));
    for (const [name, { route, cluster }] of warm) {
      const entry = entries.get(name);
      if (entry !== undefined && routeOf(entry) === route) continue;
      warm.delete(name);
      // If it never opened, whoever asked for it has the error.
      cluster.then(({ connection }) => connection.close()).catch(() => {});
    }
    const skipped = clusters.filter((entry) => !hasRoute(entry)).map(({ name }) => name);
    if (skipped.length === 0) return;
    log.warn(
      { clusters: skipped },
      "Clusters with only a kubeconfig context are left out. Add eks, gke, aks or webIdentity to their entries.",
    );
  }

  const fleet = publishedFleet(options, adopt);

  async function open(entry: FleetEntry): Promise<Cluster> {
    const connection = wrap(connectRelocating(await entryAccess(entry, { clock, timeoutMs }), clock));
    return { name: entry.name, connection, discovery: createDiscovery(connection) };
  }

  function warmCluster(entry: FleetEntry): Promise<Cluster> {
    const known = warm.get(entry.name);
    if (known !== undefined) return known.cluster;
    const cluster = open(entry);
    warm.set(entry.name, { route: routeOf(entry), cluster });
    cluster.catch(() => {
      if (warm.get(entry.name)?.cluster === cluster) warm.delete(entry.name);
    });
    return cluster;
  }

  async function find(name: string): Promise<ListedCluster | undefined> {
    const { rejected } = await fleet(entries.has(name) ? CACHE_MS : UNKNOWN_NAME_MS);
    const entry = entries.get(name);
    if (entry !== undefined) return { ...(await warmCluster(entry)), watcherRoleId: entry.watcherRoleId };
    const problems = rejected.filter((each) => each.name === name).flatMap((each) => each.problems);
    if (problems.length > 0) throw invalidFleet(`The Fleet file's entry for cluster ${name}`, problems);
    return undefined;
  }

  // Callers share the work, so one that gives up stops only its own wait.
  return {
    async names(signal?: AbortSignal): Promise<string[]> {
      try {
        const { clusters } = await unlessAborted(fleet(CACHE_MS), signal);
        return clusters.filter(hasRoute).map(({ name }) => name);
      } catch (error) {
        // The first sweep can run before anyone could have published, and must not raise the alarm.
        if (!(error instanceof NeverPublished)) throw error;
        log.warn(error.message);
        return [];
      }
    },
    cluster: (name, signal) => unlessAborted(find(name), signal),
  };
}
