import { DEPLOYMENT, formatKind } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Collection } from "../../kube/api.js";
import { getObject, listPage } from "../../kube/objects.js";
import type { View } from "./cluster.js";

/** An object costs the API server about a tenth as much in a list as in a read of its own. */
export const READS_BEFORE_A_LIST = 4;
const LIST_LIMIT = 250;
/** 250 workloads fit. 250 ConfigMaps can be 250 MiB, which a function has no room for. */
export const LIST_BYTES = 8 * 2 ** 20;

export type Fetcher = (collection: Collection, name: string) => Promise<KubeObject | undefined>;

interface KindReads {
  reads: number;
  listed?: Promise<ReadonlyMap<string, KubeObject>>;
}

/**
 * Reads objects by name, for one batch. Where it is asked for several of a kind, as for the owners of a
 * page of Pods, it lists the kind instead. Whatever the list lacks is read by name, as is everything if the list fails or is too large.
 */
export function createFetcher({
  connection,
  signal,
  isLarge,
}: Pick<View, "connection" | "signal" | "isLarge">): Fetcher {
  const kinds = new Map<string, KindReads>();

  async function list(collection: Collection): Promise<ReadonlyMap<string, KubeObject>> {
    const page = await listPage(connection, collection, {
      limit: LIST_LIMIT,
      maxBytes: LIST_BYTES,
      signal,
    }).catch(() => undefined);
    return new Map(page?.items.map((object) => [object.metadata.name, object]));
  }

  return async (collection, name) => {
    const id = `${formatKind(collection.resource)}/${collection.namespace}`;
    const kind = kinds.get(id) ?? { reads: 0 };
    kinds.set(id, kind);
    const isWorkload = collection.resource.group === DEPLOYMENT.group;
    if (++kind.reads > READS_BEFORE_A_LIST || (isLarge && isWorkload)) kind.listed ??= list(collection);
    return (await kind.listed)?.get(name) ?? getObject(connection, collection, name, signal);
  };
}
