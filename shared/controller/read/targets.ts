import { formatKind, type KindName, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Collection, Page } from "../../kube/api.js";
import { ApiError } from "../../kube/errors.js";
import { listPage } from "../../kube/objects.js";
import type { Cursor } from "../events/schema.js";
import type { View } from "./cluster.js";
import type { Ledgers } from "./ledgers.js";

/** A place in a list of targets. The token is the API server's, and is passed back as it came. */
type Position = Pick<Cursor, "kind" | "continue">;

export interface TargetPage {
  readonly collection: Collection;
  /** With their ledgers attached. */
  readonly items: readonly KubeObject[];
  /** Where this page starts. */
  readonly at: Position;
  /** Where the list goes on. Absent on the last page of the last kind. */
  readonly next?: Position;
}

/** A kind that was not listed to its end. Without an error, the cluster does not serve it. */
export interface Unlisted {
  readonly kind: KindName;
  /** Absent if discovery did not find it. */
  readonly resource?: Resource;
  readonly error?: unknown;
}

interface ListOptions {
  /** A list that may be resumed needs them fully qualified, and sorted by name. */
  readonly kinds: readonly KindName[];
  /** How to read a kind. With a namespace, a cluster-scoped kind is left out. */
  collectionOf(resource: Resource): Collection;
  readonly ledgers: Ledgers;
  readonly from?: Position;
  readonly pageSize?: number;
}

/**
 * Lists targets kind by kind, a page at a time. The pages of a kind come from one snapshot, so an object
 * can be stale. That is safe: a write to it conflicts, and the change that made it stale has its own event.
 */
export async function* listTargets(
  { connection, catalog, signal }: View,
  { kinds, collectionOf, ledgers, from, pageSize: limit = 500 }: ListOptions,
): AsyncGenerator<TargetPage | Unlisted> {
  const seen = new Set<string>();

  function read(collection: Collection, continueToken: string | undefined): Promise<Page> {
    return listPage(connection, collection, { limit, continueToken, signal }).catch((error: unknown) => {
      if (!(error instanceof ApiError) || !["Expired", "Rejected"].includes(error.failure)) throw error;
      const resumed = continueToken !== undefined && continueToken === from?.continue;
      if (error.continueToken === undefined && !resumed) throw error;
      // The server replaces an expired token. If it does not, a resumed list starts the kind over.
      return listPage(connection, collection, { limit, continueToken: error.continueToken, signal });
    });
  }

  for (const [index, kind] of kinds.entries()) {
    let resource: Resource | undefined;
    try {
      const resolved = await catalog.resolve(kind);
      if (resolved.found !== "one") {
        yield { kind };
        continue;
      }
      resource = resolved.resource;
      const name = formatKind(resource);
      const collection = collectionOf(resource);
      if (seen.has(name) || name < (from?.kind ?? "")) continue;
      if (collection.namespace !== undefined && !resource.namespaced) continue;
      seen.add(name);
      await ledgers.preload(collection);
      const nextKind = kinds[index + 1];
      let token = name === from?.kind ? from.continue : undefined;
      do {
        const at = { kind: name, continue: token };
        const { items, continueToken } = await read(collection, token);
        token = continueToken;
        const next =
          token === undefined ? nextKind && { kind: formatKind(nextKind) } : { kind: name, continue: token };
        yield { collection, items: await Promise.all(items.map(ledgers.attach)), at, next };
      } while (token !== undefined);
    } catch (error) {
      yield { kind, resource, error };
    }
  }
}
