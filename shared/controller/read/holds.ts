// A policy with `maxChanges` acts only in a version that the status handler has approved (status/review.ts).
// A version is its spec and its tables, so handlers need no memory: they compare digests with the policy's status.

import pLimit from "p-limit";
import { digest } from "../../core/object/digest.js";
import { CONFIG_MAP } from "../../core/object/kind.js";
import { isRecord, type KubeObject, qualifiedName } from "../../core/object/object.js";
import { dependenciesOf } from "../../core/policy/dependencies.js";
import { limitOf } from "../../core/policy/installation.js";
import { policyId } from "../../core/policy/parse.js";
import { hold, isValid, type ValidPolicy } from "../../core/policy/policy.js";
import { reviewOf } from "../../core/policy/status-schema.js";
import { onFailure } from "../../kube/errors.js";
import type { View } from "./cluster.js";
import { fetchTable, type ReadThrough } from "./reader.js";

const TABLE_READS = 16;

/** One part of a version: the spec, or a table. */
interface Part {
  readonly digest: string;
  /** For a table that only the targets in this namespace read. */
  readonly namespace?: string;
}

export interface Version {
  readonly policy: ValidPolicy;
  readonly manifest: KubeObject;
  readonly limit: number;
  readonly parts: readonly Part[];
  /** The parts that the status does not list as approved. */
  readonly fresh: readonly Part[];
}

/**
 * The current version of each policy that has a limit. The view that comes with them holds the tables that were
 * read, so that no plan uses a later edit. `namespaces` gives the places where tables without a namespace lie.
 */
export async function readVersions(
  view: View,
  namespaces: () => Promise<readonly string[]>,
  through?: ReadThrough,
): Promise<{ view: View; versions: Version[] }> {
  const { installation, manifests } = view;
  const tables = new Map<string, Promise<KubeObject | undefined>>();
  const limited = pLimit(TABLE_READS);

  async function tablePart(name: string, namespace: string, isLocal: boolean): Promise<Part[]> {
    const id = qualifiedName({ namespace, name });
    const read = (): Promise<KubeObject | undefined> =>
      fetchTable(view, { resource: CONFIG_MAP, namespace }, name, through).catch(onFailure("Forbidden"));
    if (!tables.has(id)) tables.set(id, limited(read));
    const table = await tables.get(id);
    // A table that cannot be read freezes its keys, which changes nothing.
    if (table === undefined) return [];
    const content = digest(JSON.stringify([table.data, table.binaryData]));
    return [{ digest: `${id}@${content}`, namespace: isLocal ? namespace : undefined }];
  }

  const versions: Version[] = [];
  for (const policy of view.policies.filter(isValid)) {
    const limit = limitOf(policy, installation.settings);
    const manifest = limit === undefined ? undefined : manifests.find((each) => policyId(each) === policy.id);
    if (limit === undefined || manifest === undefined) continue;
    const { maxChanges: _, ...spec } = isRecord(manifest.spec) ? manifest.spec : {};
    const parts: Part[] = [{ digest: digest(JSON.stringify(spec)) }];
    for (const { name, namespace } of dependenciesOf(policy).tables) {
      const homes = namespace === undefined ? await namespaces() : [namespace];
      parts.push(
        ...(await Promise.all(homes.map((home) => tablePart(name, home, home !== namespace)))).flat(),
      );
    }
    const approved = new Set(reviewOf(manifest).approved);
    versions.push({
      policy,
      manifest,
      limit,
      parts,
      fresh: parts.filter((part) => !approved.has(part.digest)),
    });
  }
  const read = (await Promise.all(tables.values())).filter((table) => table !== undefined);
  return {
    view: read.length === 0 ? view : { ...view, tables: [...(view.tables ?? []), ...read] },
    versions,
  };
}

export function holding(view: View, versions: readonly Version[]): View {
  const ids = new Set(versions.map(({ policy }) => policy.id));
  return { ...view, policies: view.policies.map((policy) => (ids.has(policy.id) ? hold(policy) : policy)) };
}

/** The view for work in one namespace, or on cluster-scoped objects, with unapproved versions held. */
export async function withHolds(
  stored: View,
  namespace: string | undefined,
  through?: ReadThrough,
): Promise<View> {
  const { view, versions } = await readVersions(
    stored,
    async () => (namespace === undefined ? [] : [namespace]),
    through,
  );
  return holding(
    view,
    versions.filter(({ fresh }) => fresh.length > 0),
  );
}
