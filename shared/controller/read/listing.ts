import { type KubeObject, qualifiedName } from "../../core/object/object.js";
import type { Collection } from "../../kube/api.js";
import { isTooLarge } from "../../kube/errors.js";
import { listPage } from "../../kube/objects.js";
import type { View } from "./cluster.js";
import { LIST_BYTES } from "./fetcher.js";

const PAGE_SIZE = 500;
/** For a kind whose full page is too large, as that of whole Nodes can be. */
const SMALL_PAGE_SIZE = 100;
const MAX_PAGES = 4;
/** Pods come in no order of their Nodes, so a cluster-scoped kind keeps its pages. */
const MAX_CLUSTER_PAGES = 12;
/** Beyond this, reads by name cost less. It leaves room for a Deployment's ten old ReplicaSets. */
const LISTED_FOR_EACH_ASKED = 20;

/** Finds an object by its `qualifiedName`. Undefined says nothing about whether it exists. */
export type Listing = (key: string) => Promise<KubeObject | undefined>;

interface HeldPage {
  readonly objects: ReadonlyMap<string, KubeObject>;
  readonly last: string;
}

/**
 * A few pages of a list, which move forward as later objects are asked for. The server sorts by `namespace/name`,
 * so `a-b/x` comes before `a/x`. A page makes room only once `position`, the key of the current target, is past it.
 */
export function createListing(
  { connection, signal }: Pick<View, "connection" | "signal">,
  collection: Collection,
  position: () => string,
): Listing {
  const { namespaced } = collection.resource;
  const pages: HeldPage[] = [];
  let limit = PAGE_SIZE;
  let continueToken: string | undefined;
  let loading: Promise<void> | undefined;
  let isOver = false;
  let [listed, asked] = [0, 0];
  /** Keys of the newest page. */
  let [middle, last] = ["", ""];

  async function load(): Promise<void> {
    try {
      const page = await listPage(connection, collection, {
        limit,
        continueToken,
        maxBytes: LIST_BYTES,
        signal,
      });
      const objects = new Map(page.items.map((object) => [qualifiedName(object.metadata), object]));
      const keys = [...objects.keys()];
      [middle, last] = [keys[keys.length >> 1] ?? last, keys.at(-1) ?? last];
      pages.push({ objects, last });
      listed += limit;
      continueToken = page.continueToken;
      isOver = continueToken === undefined;
    } catch (error) {
      // The read by name that follows reports the error, if it has one too.
      isOver = !isTooLarge(error) || limit === SMALL_PAGE_SIZE;
      limit = SMALL_PAGE_SIZE;
    }
    loading = undefined;
  }

  /** Undefined if no further page is to be read now. */
  function advance(): Promise<void> | undefined {
    if (loading || isOver || listed > asked * LISTED_FOR_EACH_ASKED) return loading;
    if (pages.length === (namespaced ? MAX_PAGES : MAX_CLUSTER_PAGES)) {
      if (!namespaced || (pages[0]?.last ?? "") >= position()) return undefined;
      pages.shift();
    }
    loading = load();
    return loading;
  }

  return async (key) => {
    asked++;
    while (key > last && advance()) await loading;
    const found = pages.find(({ objects }) => objects.has(key))?.objects.get(key);
    // The next page is then on its way before anything waits for it.
    if (found && key > middle) void advance();
    return found;
  };
}
