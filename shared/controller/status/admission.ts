import { actsAtAdmission, admittingIn } from "../../core/admission/rules.js";
import { messageOf } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { NAMESPACE } from "../../core/object/kind.js";
import { ADMISSION_NAME, ADMISSION_RULES } from "../../core/policy/admission-rules.js";
import { policyId } from "../../core/policy/parse.js";
import { isTransient } from "../../kube/errors.js";
import { listAll } from "../../kube/objects.js";
import type { View } from "../read/cluster.js";
import { admissionProblem, hasWebhook } from "./admission-api.js";

/** Why a Pod created now would not get a policy's keys. */
export interface AdmissionLag {
  readonly reason: "AdmissionUnavailable" | "Progressing";
  readonly message: string;
}

async function lagsOf(
  { connection, catalog, installation, policies, manifests, signal }: View,
  namespace: string | undefined,
): Promise<Map<string, AdmissionLag> | string> {
  const problem = await admissionProblem(connection, catalog, signal);
  if (problem !== undefined) return problem;
  const only = namespace === undefined ? undefined : `metadata.name=${namespace}`;
  const [namespaces, rules] = await Promise.all([
    listAll(connection, { resource: NAMESPACE, metadataOnly: true, fieldSelector: only }, signal),
    listAll(
      connection,
      { resource: ADMISSION_RULES, namespace, fieldSelector: `metadata.name=${ADMISSION_NAME}` },
      signal,
    ),
  ]);
  const rulesIn = new Map(rules.map((object) => [object.metadata.namespace, object]));
  const generations = new Map(
    manifests.map((manifest) => [policyId(manifest), manifest.metadata.generation]),
  );
  const lags = new Map<string, AdmissionLag>();
  for (const home of namespaces.filter(({ metadata }) => metadata.deletionTimestamp === undefined)) {
    const { name } = home.metadata;
    for (const { id } of admittingIn(home, policies, installation.settings)) {
      if (lags.has(id) || readPath(rulesIn.get(name), ["spec", "policies", id]) === generations.get(id))
        continue;
      lags.set(id, {
        reason: "Progressing",
        message: `the admission rules in ${name} are still to be written`,
      });
    }
  }
  return lags;
}

export interface AdmissionState {
  /** By policy id. A policy is Ready only when new Pods get its keys too. */
  readonly lags: ReadonlyMap<string, AdmissionLag>;
  readonly hasWebhook?: boolean;
}

export async function admissionState(view: View, namespace: string | undefined): Promise<AdmissionState> {
  const admitting = view.policies.filter(actsAtAdmission);
  if (admitting.length === 0) return { lags: new Map() };
  // The webhook watches the policies itself, and waits for no rules.
  if (await hasWebhook(view.connection, view.signal)) return { lags: new Map(), hasWebhook: true };
  const lags = await lagsOf(view, namespace).catch((error: unknown) => {
    if (isTransient(error)) throw error;
    return `${messageOf(error)}; see \`podmark doctor\``;
  });
  if (typeof lags !== "string") return { lags };
  return {
    lags: new Map(admitting.map(({ id }) => [id, { reason: "AdmissionUnavailable", message: lags }])),
  };
}
