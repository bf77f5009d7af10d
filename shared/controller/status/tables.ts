import { loadEngineFor } from "../../core/expression/load.js";
import { readPath } from "../../core/object/field-path.js";
import type { KubeObject } from "../../core/object/object.js";
import { policiesInForce } from "../../core/policy/parse.js";
import type { Policy } from "../../core/policy/policy.js";
import { METADATA_POLICY } from "../../core/policy/schema.js";
import { unwatchedTables, watchedTables } from "../../core/table/watched.js";
import { listAll } from "../../kube/objects.js";
import type { View } from "../read/cluster.js";

function hasLookup({ spec }: KubeObject): boolean {
  const rules = readPath(spec, ["derive"]);
  return Array.isArray(rules) && rules.some((rule) => readPath(rule, ["lookup"]) !== undefined);
}

/** By policy id, the tables that have no watch. `namespace` is the one that the view was opened for. */
export async function findUnwatched(
  { connection, installation, manifests, signal }: View,
  namespace: string | undefined,
): Promise<ReadonlyMap<string, readonly string[]>> {
  /** As the watcher has them. The view's own may be held, and then name no table. */
  async function parse(all: readonly KubeObject[]): Promise<Policy[]> {
    const readers = all.filter(hasLookup);
    await loadEngineFor(readers);
    return policiesInForce(readers, installation);
  }

  const policies = await parse(manifests);
  const ofCluster = policies.filter((policy) => policy.namespace === undefined);
  // Only a table that no cluster policy names competes with those of other namespaces.
  const competes =
    namespace !== undefined &&
    unwatchedTables(
      policies.filter((policy) => policy.namespace !== undefined),
      watchedTables(ofCluster),
    ).length > 0;
  const rivals = competes
    ? [...ofCluster, ...(await parse(await listAll(connection, { resource: METADATA_POLICY }, signal)))]
    : policies;
  const watched = watchedTables(rivals);
  return new Map(policies.map((policy) => [policy.id, unwatchedTables([policy], watched)]));
}
