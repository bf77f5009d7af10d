// Where a command looks when it was given no namespace.

import { POD, type Resource } from "../../core/object/kind.js";
import { METADATA_POLICY } from "../../core/policy/schema.js";
import type { Connection } from "../../kube/api.js";
import { failureOf } from "../../kube/errors.js";
import { listPage } from "../../kube/objects.js";

/** What a command has to list, as its warning names it. */
const NEEDS = {
  Pods: [POD],
  policies: [METADATA_POLICY],
  "Pods and policies": [POD, METADATA_POLICY],
} as const satisfies Record<string, readonly Resource[]>;

export type Needs = keyof typeof NEEDS;

export interface Asked {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly signal?: AbortSignal;
}

export interface Scope {
  /** Absent: everywhere. */
  readonly namespace?: string;
  /** Holds a sentence if that is less than was asked for. */
  readonly warnings: readonly string[];
}

/** Everywhere, or the user's own `namespace` if they may not list what is needed across namespaces. */
export async function scopeOf(
  { connection, namespace: home }: { readonly connection: Connection; readonly namespace?: string },
  { namespace, allNamespaces, signal }: Asked,
  needs: Needs,
): Promise<Scope> {
  if (namespace !== undefined || allNamespaces || home === undefined) return { namespace, warnings: [] };
  const refusals = NEEDS[needs].map((resource) =>
    listPage(connection, { resource, metadataOnly: true }, { limit: 1, signal }).then(
      () => false,
      // Any other failure comes again with the real list, and is told there.
      (error: unknown) => failureOf(error) === "Forbidden",
    ),
  );
  if (!(await Promise.all(refusals)).includes(true)) return { warnings: [] };
  const warning = `you may not list ${needs} in all namespaces, so only ${home} is shown; choose another with -n`;
  return { namespace: home, warnings: [warning] };
}
