// What a preview assumes in place of a hidden Installation or hidden cluster policies, and how it says so.

import type { View } from "../../controller/read/cluster.js";
import { readLedger } from "../../core/ledger/ledger.js";
import { readPath } from "../../core/object/field-path.js";
import { formatKind, POD } from "../../core/object/kind.js";
import { describeKey, type KubeObject, kindOf } from "../../core/object/object.js";
import type { Plan } from "../../core/plan/types.js";
import { tenantKind } from "../../core/policy/fields.js";
import type { Installation } from "../../core/policy/installation.js";
import { LEDGER } from "../../core/policy/ledger-schema.js";
import { policyId } from "../../core/policy/parse.js";
import { invalidate } from "../../core/policy/policy.js";
import { tenantProblems } from "../../core/policy/tenancy.js";
import type { Connection } from "../../kube/api.js";
import { onFailure } from "../../kube/errors.js";
import { listAll } from "../../kube/objects.js";
import { summarizePolicy } from "../status/summary.js";
import { defaultInstallation } from "./preview.js";
import type { Reach } from "./types.js";
import type { Places } from "./visible.js";

const NO_INSTALLATION =
  "you may not read the Installation, so this assumes that it allows what the policies ask, and that podmark is not paused";
const NO_CLUSTER_POLICIES =
  "you may not list ClusterMetadataPolicies, which outrank a namespace's; the keys that they hold now are taken to stay, and any others that they want are unknown";

/** The reasons in a policy's status that the Installation's settings can cause. */
const FROM_SETTINGS: readonly string[] = ["Refused", "Paused", "TooManyChanges"];

function tenantKindsOf(manifest: KubeObject): string[] {
  const kinds = readPath(manifest, ["spec", "target", "kinds"]);
  return Array.isArray(kinds) ? kinds.flatMap((kind) => tenantKind.safeParse(kind).data ?? []) : [];
}

/** The defaults would call a policy invalid that the real settings may allow, so these allow what is asked. */
export async function assumeInstallation(
  connection: Connection,
  base: Installation,
  { manifests, places, signal }: Pick<View, "manifests" | "signal"> & { readonly places: Places },
): Promise<Installation> {
  const lists = places.map((namespace) =>
    listAll(connection, { resource: LEDGER, namespace, metadataOnly: true }, signal)
      .catch(onFailure("Forbidden", []))
      .catch(onFailure("NotFound", [])),
  );
  // Without these kinds, podmark's keys on an owner would pass for a source.
  const written = (await Promise.all(lists)).flat().flatMap(({ metadata }) => metadata.ownerReferences ?? []);
  const tenants = {
    keys: ["*"],
    kinds: [POD.kind, ...manifests.flatMap(tenantKindsOf)],
    relatedFields: true,
  };
  return {
    ...base,
    settings: { ...base.settings, tenants },
    writtenKinds: [...new Set(written.map((owner) => formatKind(kindOf(owner))))],
    hasCompanions: true,
  };
}

/** podmark knows the real settings, so what it reported about a stored policy corrects the assumed ones. */
function withReports(view: View, drafts: ReadonlySet<string>): { view: View; assumed: string[] } {
  const stored = view.manifests.filter((manifest) => !drafts.has(policyId(manifest)));
  const reports = new Map(stored.map((manifest) => [policyId(manifest), summarizePolicy(manifest)]));
  const { settings: defaults } = defaultInstallation(undefined);
  const assumed = [NO_INSTALLATION];
  const policies = view.policies.map((policy) => {
    const { id, namespace } = policy;
    const { reason = "Pending", message = "" } = reports.get(id) ?? {};
    if (!policy.valid) return policy;
    if (reason === "PolicyInvalid") return invalidate(policy, [message]);
    if (FROM_SETTINGS.includes(reason))
      assumed.push(
        `podmark reports policy ${id} as ${reason}, so it may not get its keys; see \`podmark status\``,
      );
    const [problem] = reason === "Pending" && namespace !== undefined ? tenantProblems(policy, defaults) : [];
    if (problem) assumed.push(`policy ${id} is invalid under the default settings: ${problem}`);
    return policy;
  });
  return { view: { ...view, policies }, assumed };
}

/** The view to plan with, and a sentence for each thing that is hidden from it. */
export function accountForHidden(
  view: View,
  drafts: readonly KubeObject[] = [],
): { view: View; assumed: string[] } {
  const known = view.hidden?.includes("Installation")
    ? withReports(view, new Set(drafts.map(policyId)))
    : { view, assumed: [] };
  return view.hidden?.includes("ClusterMetadataPolicy")
    ? { ...known, assumed: [...known.assumed, NO_CLUSTER_POLICIES] }
    : known;
}

/** A policy that wins a key and leaves someone else's value in it is in no ledger, so it may be a hidden one. */
export function doubtsAbout(
  object: KubeObject,
  { keys }: Pick<Plan, "keys">,
  { hidden }: Pick<View, "hidden">,
): Reach[] {
  const ledger = hidden?.includes("ClusterMetadataPolicy") ? readLedger(object) : undefined;
  if (ledger === undefined || "reason" in ledger) return [];
  return keys
    .filter(({ action, map, key, old }) => action !== "None" && old !== undefined && !ledger[map].has(key))
    .map(({ map, key }) => ({
      effect: "Unknown",
      map,
      key,
      detail: `${describeKey({ map, key })} stays as it is if a cluster policy that you may not read wants it so`,
    }));
}
