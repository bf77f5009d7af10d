// Asks the API server who may do what.

import type { V1SubjectAccessReviewSpec } from "@kubernetes/client-node";
import { readPath } from "../core/object/field-path.js";
import type { Resource } from "../core/object/kind.js";
import type { Connection } from "./api.js";

/** A right in all namespaces, unless it names one. */
export interface Right {
  readonly resource: Resource;
  readonly verb: string;
  readonly subresource?: string;
  /** Only objects of this name. */
  readonly name?: string;
  readonly namespace?: string;
}

export function rightsOn(resources: readonly Resource[], ...verbs: string[]): Right[] {
  return resources.flatMap((resource) => verbs.map((verb) => ({ resource, verb })));
}

export function formatRight({ verb, resource: { plural, group }, subresource, name }: Right): string {
  const kind = `${plural}${group && `.${group}`}${subresource === undefined ? "" : `/${subresource}`}`;
  return name === undefined ? `${verb} ${kind}` : `${verb} ${kind} named ${name}`;
}

/** Someone other than the caller. */
export type Identity = Pick<V1SubjectAccessReviewSpec, "user" | "groups">;

export async function isAllowed(
  connection: Connection,
  { resource, verb, subresource, name, namespace }: Right,
  identity?: Identity,
  signal?: AbortSignal,
): Promise<boolean> {
  const spec: V1SubjectAccessReviewSpec = {
    ...(identity && { ...identity, groups: [...(identity.groups ?? []), "system:authenticated"] }),
    resourceAttributes: {
      group: resource.group,
      resource: resource.plural,
      subresource,
      name,
      namespace,
      verb,
    },
  };
  const path = `/apis/authorization.k8s.io/v1/${identity ? "" : "self"}subjectaccessreviews`;
  const { body } = await connection.request({
    method: "POST",
    path,
    body: { spec },
    repeatable: true,
    signal,
  });
  return readPath(body, ["status", "allowed"]) === true;
}

export async function missingRights(
  connection: Connection,
  rights: readonly Right[],
  identity?: Identity,
): Promise<Right[]> {
  const allowed = await Promise.all(rights.map((right) => isAllowed(connection, right, identity)));
  return rights.filter((_, index) => !allowed[index]);
}
