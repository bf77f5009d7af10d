import { formatKind } from "../../core/object/kind.js";
import { type KubeObject, type ObjectMeta, qualifiedName } from "../../core/object/object.js";
import type { Collection } from "../../kube/api.js";
import { getObject } from "../../kube/objects.js";
import type { View } from "./cluster.js";
import { type Fetcher, READS_BEFORE_A_LIST } from "./fetcher.js";
import { createListing, type Listing } from "./listing.js";

/** Of the JSON of the objects read by name in one namespace. */
const KEPT_BYTES = 32 * 2 ** 20;

/** A fetcher for targets that come in the server's order. */
export interface Follower {
  readonly fetch: Fetcher;
  /** Says which target is next. What was read for other namespaces alone is dropped. */
  moveTo(target: ObjectMeta): void;
}

/** What has been read in one namespace, or outside any. */
interface Place {
  readonly kinds: Map<string, { reads: number; listing?: Listing }>;
  /** Sources that no list brought may be asked for again at any time. */
  readonly named: Map<string, KubeObject | undefined>;
  bytes: number;
}

/**
 * Pages through each kind of source beside the targets, as a merge join does. It tries a list across all
 * namespaces, if the targets come from all, then a list of the one namespace, then a read by name.
 */
export function createFollower(view: Pick<View, "connection" | "signal">, isClusterWide: boolean): Follower {
  const across = new Map<string, { readonly first: string; listing?: Listing }>();
  const places = new Map<string | undefined, Place>();
  let current: ObjectMeta = { name: "" };
  const position = (): string => qualifiedName(current);

  /** A kind that only one namespace needs is not worth a list of them all. */
  function listingAcross(collection: Collection, kind: string, name: string): Listing | undefined {
    const where = collection.namespace ?? name;
    const state = across.get(kind) ?? { first: where };
    across.set(kind, state);
    if (where !== state.first)
      state.listing ??= createListing(view, { ...collection, namespace: undefined }, position);
    return state.listing;
  }

  function listingIn({ kinds }: Place, collection: Collection, kind: string): Listing | undefined {
    if (isClusterWide && collection.namespace === undefined) return undefined;
    const state = kinds.get(kind) ?? { reads: 0 };
    kinds.set(kind, state);
    if (++state.reads > READS_BEFORE_A_LIST) state.listing ??= createListing(view, collection, position);
    return state.listing;
  }

  return {
    async fetch(collection, name) {
      const { namespace } = collection;
      const [kind, key] = [formatKind(collection.resource), qualifiedName({ namespace, name })];
      const place = places.get(namespace) ?? { kinds: new Map(), named: new Map(), bytes: 0 };
      places.set(namespace, place);
      const id = `${kind}/${name}`;
      if (place.named.has(id)) return place.named.get(id);
      const listed =
        (isClusterWide ? await listingAcross(collection, kind, name)?.(key) : undefined) ??
        (await listingIn(place, collection, kind)?.(key));
      if (listed) return listed;
      const object = await getObject(view.connection, collection, name, view.signal);
      if (place.bytes < KEPT_BYTES) {
        place.bytes += JSON.stringify(object ?? id).length;
        place.named.set(id, object);
      }
      return object;
    },
    moveTo(target) {
      if (target.namespace !== current.namespace) {
        for (const namespace of places.keys()) if (namespace !== undefined) places.delete(namespace);
      }
      current = target;
    },
  };
}
