import { type AdmissionPolicies, prepareAdmission } from "../../core/admission/admit.js";
import { UserError } from "../../core/errors.js";
import { formatKind, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { INSTALLATION, parseInstallation } from "../../core/policy/installation.js";
import type { Clock } from "../../core/time/clock.js";
import type { Catalog, Discovery, Resolution } from "../../kube/discovery.js";
import { type Cluster, type View, withPolicies } from "../read/cluster.js";
import { CONFIGURATION_KINDS, revisionOf } from "../watcher/configuration.js";
import type { Listener } from "../watcher/tracker.js";
import type { WantedWatch } from "../watcher/watches.js";
import { MAX_AGE_MS } from "./cache.js";

export interface InForce {
  readonly view: View;
  readonly admission: AdmissionPolicies;
}

/** The cluster's policies and Installation, as last seen. */
export interface WatchedPolicies {
  readonly watches: readonly WantedWatch[];
  /** Undefined until each kind has been listed. It fails while the Installation is missing or invalid. */
  inForce(): Promise<InForce> | undefined;
  /** Whether one of the watches is broken. */
  isBehind(): boolean;
  catalog(signal?: AbortSignal): Catalog;
}

/** Spares each Pod of an operator a round of discovery. A kind that was not found is looked up again at once. */
function rememberKinds(discovery: Discovery, clock: Clock): WatchedPolicies["catalog"] {
  const known = new Map<string, { readonly resolution: Resolution; readonly since: number }>();
  return (signal) => {
    const catalog = discovery.catalog(signal);
    return {
      async resolve(name) {
        const kept = known.get(formatKind(name));
        if (kept && clock.now() - kept.since < MAX_AGE_MS) return kept.resolution;
        const resolution = await catalog.resolve(name);
        if (resolution.found === "one") known.set(formatKind(name), { resolution, since: clock.now() });
        return resolution;
      },
    };
  };
}

export function watchPolicies(
  { connection, discovery }: Omit<Cluster, "name">,
  clock: Clock,
  onChange: () => void,
): WatchedPolicies {
  const stores = new Map<Resource, Map<string | undefined, KubeObject>>();
  const failing = new Set<Resource>();
  const catalog = rememberKinds(discovery, clock);
  let current: Promise<InForce> | undefined;

  async function parse(): Promise<InForce> {
    const objectsOf = (resource: Resource): KubeObject[] => [...(stores.get(resource)?.values() ?? [])];
    const [manifest] = objectsOf(INSTALLATION);
    if (manifest === undefined) throw new UserError("the Installation is missing; run `podmark install`");
    const installation = parseInstallation(manifest);
    if ("problems" in installation)
      throw new UserError(`the Installation is invalid: ${installation.problems.join("; ")}`);
    const view = await withPolicies(
      { connection, catalog: catalog(), installation, now: clock.now(), signal: undefined },
      CONFIGURATION_KINDS.filter((resource) => resource !== INSTALLATION).flatMap(objectsOf),
    );
    return { view, admission: prepareAdmission(view.policies) };
  }

  function inForce(): Promise<InForce> | undefined {
    if (current !== undefined || stores.size < CONFIGURATION_KINDS.length) return current;
    const parsing = parse();
    // The next caller tries again, since discovery may have failed only for a moment.
    parsing.catch(() => {
      if (current === parsing) current = undefined;
    });
    current = parsing;
    return parsing;
  }

  function invalidate(): void {
    current = undefined;
    onChange();
  }

  function track(resource: Resource): Listener {
    let objects = new Map<string | undefined, KubeObject>();
    return (event) => {
      if (event.type === "failed") failing.add(resource);
      else if (event.type === "recovered") failing.delete(resource);
      else if (event.type === "listing") objects = new Map();
      else if (event.type === "page") for (const item of event.items) objects.set(item.metadata.uid, item);
      else if (event.type === "listed") {
        stores.set(resource, objects);
        invalidate();
      } else if ("object" in event) {
        const { uid } = event.object.metadata;
        // The Installation's status says which ledgers to believe.
        const isSame = resource !== INSTALLATION && revisionOf(objects.get(uid)) === revisionOf(event.object);
        if (event.type === "deleted") objects.delete(uid);
        else objects.set(uid, event.object);
        if (event.type === "deleted" || !isSame) invalidate();
      }
    };
  }

  return {
    watches: CONFIGURATION_KINDS.map((resource) => ({
      collection: { resource },
      listen: () => track(resource),
    })),
    inForce,
    isBehind: () => failing.size > 0,
    catalog,
  };
}
