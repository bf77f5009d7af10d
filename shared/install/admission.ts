import { ADMISSION_GROUP, admissionManifests } from "../admission/mutating-policy.js";
import type { Connection } from "../kube/api.js";
import type { Catalog } from "../kube/discovery.js";
import { applyObject, deleteObject, getObject } from "../kube/objects.js";
import type { Resource } from "../object/kind.js";
import { ADMISSION_NAME } from "../policy/admission-rules.js";

export const NOT_SERVED =
  "this cluster does not serve MutatingAdmissionPolicy, so no key can be set at creation; it is on by default from " +
  "Kubernetes 1.36, and behind a feature gate in 1.34 and 1.35";

/** The policy's kind and then its binding's, or none. The alpha version has another shape. */
async function served(catalog: Catalog): Promise<Resource[]> {
  const kinds = ["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"];
  const resolved = await Promise.all(kinds.map((kind) => catalog.resolve({ kind, group: ADMISSION_GROUP })));
  return resolved.flatMap((entry) =>
    entry.found === "one" && /^v1(beta1)?$/.test(entry.resource.version) ? [entry.resource] : [],
  );
}

function describe({ kind }: Resource): string {
  return `${kind.toLowerCase()}/${ADMISSION_NAME}`;
}

/** After the CRDs: the API server is slow to notice a parameter kind that comes later. Returns what it applied. */
export async function applyAdmission(connection: Connection, catalog: Catalog): Promise<string[]> {
  const resources = await served(catalog);
  for (const resource of resources) {
    const manifest = admissionManifests(resource.version).find(({ kind }) => kind === resource.kind);
    if (manifest !== undefined) await applyObject(connection, resource, manifest);
  }
  return resources.map(describe);
}

/** Returns what was there. */
export async function deleteAdmission(
  connection: Connection,
  catalog: Catalog,
  dryRun = false,
): Promise<string[]> {
  const deleted: string[] = [];
  for (const resource of (await served(catalog)).toReversed()) {
    const there = dryRun
      ? await getObject(connection, { resource }, ADMISSION_NAME)
      : await deleteObject(connection, { resource, name: ADMISSION_NAME });
    if (there) deleted.push(describe(resource));
  }
  return deleted;
}

/** Why no key can be set at creation in this cluster, if none can. */
export async function admissionProblem(
  connection: Connection,
  catalog: Catalog,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const resources = await served(catalog);
  if (resources.length === 0) return NOT_SERVED;
  for (const resource of resources) {
    if (await getObject(connection, { resource, metadataOnly: true }, ADMISSION_NAME, signal)) continue;
    return `${describe(resource)} is missing, so no key is set at creation; run \`podmark install\`, or upgrade the chart`;
  }
  return undefined;
}
