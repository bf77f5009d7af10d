// What a user may read of podmark's configuration. A role in a namespace grants neither the Installation nor
// cluster policies, so for a tenant those are hidden: unknown, which is not the same as absent.

import { findInstallation, listPolicies, readInstallation } from "../../controller/read/cluster.js";
import { UserError } from "../../core/errors.js";
import type { HiddenKind } from "../../core/input/reader.js";
import type { Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Installation } from "../../core/policy/installation.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import type { Connection } from "../../kube/api.js";
import { onFailure } from "../../kube/errors.js";
import { listAll } from "../../kube/objects.js";

/** `undefined` stands for everywhere. */
export type Places = readonly (string | undefined)[];

export interface Visible {
  /** Absent if it is hidden, or podmark is not installed. */
  readonly installation?: Installation;
  readonly manifests: readonly KubeObject[];
  /** Absent if nothing is. */
  readonly hidden?: readonly HiddenKind[];
}

export interface VisibleOptions {
  /** Go on without the Installation and cluster policies, if the user may not read them. */
  readonly allowHidden?: boolean;
  /** Fail if podmark is known not to be installed. */
  readonly mustBeInstalled?: boolean;
  readonly signal?: AbortSignal;
}

const HIDDEN = "Hidden" as const;

function noPolicies(namespace: string | undefined): UserError {
  return new UserError(
    namespace === undefined
      ? "you may not list MetadataPolicies in all namespaces; choose one of yours with -n"
      : `you may not list MetadataPolicies in the namespace ${namespace}; choose one of yours with -n, ` +
          "or ask an administrator to install podmark's chart with tenants.access set to read or write",
  );
}

export async function readVisible(
  connection: Connection,
  places: Places,
  { allowHidden, mustBeInstalled, signal }: VisibleOptions = {},
): Promise<Visible> {
  const list = (resource: Resource, namespace?: string): Promise<KubeObject[]> =>
    mustBeInstalled
      ? listPolicies(connection, resource, namespace, signal)
      : listAll(connection, { resource, namespace }, signal).catch(onFailure("NotFound", []));
  const orHidden = <T>(read: Promise<T>): Promise<T | typeof HIDDEN> =>
    allowHidden ? read.catch(onFailure("Forbidden", HIDDEN)) : read;
  const listIn = async (namespace: string | undefined): Promise<KubeObject[]> => {
    const listed = await orHidden(list(METADATA_POLICY, namespace));
    if (listed === HIDDEN) throw noPolicies(namespace);
    return listed;
  };
  const [installation, ofCluster, ...ofNamespaces] = await Promise.all([
    orHidden((mustBeInstalled ? readInstallation : findInstallation)(connection, signal)),
    orHidden(list(CLUSTER_METADATA_POLICY)),
    ...places.map(listIn),
  ]);
  const hidden: HiddenKind[] = [];
  if (installation === HIDDEN) hidden.push("Installation");
  if (ofCluster === HIDDEN) hidden.push("ClusterMetadataPolicy");
  return {
    installation: installation === HIDDEN ? undefined : installation,
    manifests: [...(ofCluster === HIDDEN ? [] : ofCluster), ...ofNamespaces.flat()],
    hidden: hidden.length > 0 ? hidden : undefined,
  };
}
