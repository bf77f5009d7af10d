import { messageOf } from "../../core/errors.js";
import { formatKind, type KindName, parseKind, type Resource } from "../../core/object/kind.js";
import type { Catalog } from "../../kube/discovery.js";
import type { Logger } from "../log.js";
import { ambiguity } from "../read/cluster.js";
import type { Interest } from "./interest.js";

/** Anyone who can create a Pod can make up an owner reference. */
const MAX_OWNER_KINDS = 64;

/** Works out which kinds to watch: those that policies name, and those that own them. */
export interface KindFinder {
  /** Notes that some object of one kind is owned by one of another. True the first time. */
  noteOwner(kind: string, owner: string): boolean;
  isOwner(kind: string): boolean;
  /** `missing`: some kind is not served yet, so ask again in a while. */
  find(interest: Interest, catalog: Catalog): Promise<{ resources: Resource[]; missing: boolean }>;
}

export function createKindFinder(log: Logger): KindFinder {
  const ownersOf = new Map<string, Set<string>>();
  const lastKnown = new Map<string, Resource>();
  const warned = new Map<string, string>();

  function warnOnce(kind: string, message: string): undefined {
    if (warned.get(kind) !== message) log.warn({ kind }, message);
    warned.set(kind, message);
  }

  async function resolve(name: KindName, catalog: Catalog): Promise<Resource | undefined> {
    const kind = formatKind(name);
    const resolved = await catalog.resolve(name);
    if (resolved.found === "one") {
      warned.delete(kind);
      lastKnown.set(kind, resolved.resource);
      return resolved.resource;
    }
    lastKnown.delete(kind);
    if (resolved.found === "several") return warnOnce(kind, ambiguity(name, resolved.groups));
    return warnOnce(
      kind,
      `the cluster serves no kind ${kind}; check its spelling, or podmark will wait for its CRD`,
    );
  }

  return {
    noteOwner(kind, owner) {
      const owners = ownersOf.get(kind) ?? new Set();
      if (owners.has(owner)) return false;
      if (owners.size >= MAX_OWNER_KINDS) {
        // Kinds that the cluster does not serve give way, so that they cannot crowd out a real one.
        const unserved = [...owners].find((other) => !lastKnown.has(other));
        if (unserved === undefined) return false;
        owners.delete(unserved);
        warned.delete(unserved);
      }
      ownersOf.set(kind, owners.add(owner));
      return true;
    },
    isOwner: (kind) => [...ownersOf.values()].some((owners) => owners.has(kind)),
    async find({ kinds, followsOwners }, catalog) {
      const wanted = new Set(kinds.map(formatKind));
      const resources = new Map<string, Resource>();
      let missing = false;
      // A Set's iterator also visits what is added on the way, so this walks up the owner chains.
      for (const kind of wanted) {
        const resource = await resolve(parseKind(kind), catalog).catch((error: unknown) => {
          missing = true;
          warnOnce(kind, `cannot look up the kind ${kind}: ${messageOf(error)}; trying again`);
          return lastKnown.get(kind);
        });
        missing ||= resource === undefined;
        if (resource === undefined) continue;
        resources.set(formatKind(resource), resource);
        if (followsOwners) for (const owner of ownersOf.get(formatKind(resource)) ?? []) wanted.add(owner);
      }
      return { resources: [...resources.values()], missing };
    },
  };
}
