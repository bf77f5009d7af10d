import type { View } from "../../controller/read/cluster.js";
import { admissionProblem, hasWebhook } from "../../controller/status/admission-api.js";
import { ADMISSION_GROUP } from "../../core/admission/mutating-policy.js";
import { actsAtAdmission } from "../../core/admission/rules.js";
import { getObject } from "../../kube/objects.js";
import { type Check, failed, passed, warning } from "./check.js";

const GUARD = "podmark-metadata-only";

async function exists({ connection, catalog }: View, kind: string, name: string): Promise<boolean> {
  const resolved = await catalog.resolve({ kind, group: ADMISSION_GROUP });
  return (
    resolved.found === "one" &&
    (await getObject(connection, { resource: resolved.resource }, name)) !== undefined
  );
}

/** RBAC's `patch` allows any change. Only this policy holds podmark's credentials to metadata. */
export async function checkGuard(view: View, fromChart: boolean): Promise<Check> {
  const kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
  if ((await Promise.all(kinds.map((kind) => exists(view, kind, GUARD)))).every(Boolean)) {
    return passed("Admission", `${GUARD} holds the reconcilers to labels and annotations`);
  }
  const message = "no admission policy holds podmark's credentials to labels and annotations";
  return fromChart
    ? failed("Admission", message, "Run helm upgrade.")
    : warning("Admission", message, "In production, install the chart.");
}

export async function checkMutation({ connection, catalog, policies }: View): Promise<Check> {
  const problem = (await hasWebhook(connection)) ? undefined : await admissionProblem(connection, catalog);
  if (problem === undefined) return passed("Admission", "keys can be set while a Pod is created");
  const needing = policies.filter(actsAtAdmission).map(({ id }) => id);
  if (needing.length === 0)
    return passed("Admission", "keys cannot be set while a Pod is created, and no policy asks for that");
  return failed("Admission", problem, `Fix that, or use when: Running in ${needing.join(", ")}.`);
}
