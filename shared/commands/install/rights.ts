import { UserError } from "../../core/errors.js";
import { NAMESPACE, POD } from "../../core/object/kind.js";
import { INSTALLATION } from "../../core/policy/installation.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import type { Connection } from "../../kube/api.js";
import { formatRight, type Identity, missingRights, type Right, rightsOn } from "../../kube/rights.js";

/** What every watcher needs, whatever the policies say. */
export const WATCHER_RIGHTS: readonly Right[] = [
  ...rightsOn([INSTALLATION], "get"),
  ...rightsOn([INSTALLATION, CLUSTER_METADATA_POLICY, METADATA_POLICY, POD], "list", "watch"),
];

/** What `run` needs on top of those. */
export const HANDLER_RIGHTS: readonly Right[] = [
  ...rightsOn([NAMESPACE], "list"),
  ...rightsOn([POD], "get", "patch"),
];

/** The chart gives the handlers' rights to this group. */
export const RECONCILERS: Identity = { groups: ["podmark:reconcilers"] };

/** Fails with all the missing rights at once, rather than with one 403 after another. */
export async function requireRights(connection: Connection, rights: readonly Right[]): Promise<void> {
  const missing = (await missingRights(connection, rights)).map(formatRight);
  if (missing.length === 0) return;
  throw new UserError(
    `these credentials lack rights that podmark needs in all namespaces of ${connection.server}: ` +
      `${missing.join(", ")}. Grant them with a ClusterRole; the package's examples/rbac.yaml is one.`,
  );
}
