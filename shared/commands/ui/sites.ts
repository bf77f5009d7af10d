// The clusters of the web view. Each keeps one connection, which can only read.

import type { Cluster } from "../../controller/read/cluster.js";
import type { FleetEntry } from "../../files/fleet/schema.js";
import type { ApiRequest, Connection } from "../../kube/api.js";
import { createDiscovery } from "../../kube/discovery.js";
import { failureOf, onFailure } from "../../kube/errors.js";

export interface SiteCluster extends Cluster {
  /** Where to look for a user who may not list across namespaces. */
  readonly namespace?: string;
  /** Given in a fleet. */
  readonly entry?: FleetEntry;
}

type Reached = Omit<SiteCluster, "name">;

export interface Link {
  /** Resolves once the API server has answered. */
  reach(signal: AbortSignal): Promise<Reached>;
  close(): Promise<void>;
}

export interface Site extends Link {
  readonly name: string;
}

function readOnly(connection: Connection): Connection {
  function checked(request: ApiRequest): ApiRequest {
    if (request.method === "GET") return request;
    throw new Error(`the web view only reads, yet tried to ${request.method} ${request.path}`);
  }
  return {
    ...connection,
    request: async (request) => connection.request(checked(request)),
    stream: async (request) => connection.stream(checked(request)),
  };
}

export function createLink(open: () => Promise<Omit<Reached, "discovery">>): Link {
  let opened: Promise<Reached> | undefined;

  async function connect(): Promise<Reached> {
    const cluster = await open();
    const connection = readOnly(cluster.connection);
    return { ...cluster, connection, discovery: createDiscovery(connection) };
  }

  async function close(): Promise<void> {
    const closing = opened;
    opened = undefined;
    await (await closing?.catch(() => undefined))?.connection.close();
  }

  return {
    close,
    async reach(signal) {
      opened ??= connect();
      try {
        const cluster = await opened;
        await cluster.connection
          .request({ method: "GET", path: "/version", signal })
          .catch(onFailure("Forbidden"));
        return cluster;
      } catch (error) {
        // The user may mend the kubeconfig or log in again, so it is read anew. A login under way is left to finish.
        if (failureOf(error) !== "Transient" && !signal.aborted) await close();
        throw error;
      }
    },
  };
}
