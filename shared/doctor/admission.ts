import { getObject } from "../kube/objects.js";
import type { View } from "../reconcile/cluster.js";
import { type Check, failed, passed, warning } from "./check.js";

const GROUP = "admissionregistration.k8s.io";
const GUARD = "podmark-metadata-only";

async function exists({ connection, catalog }: View, kind: string, name: string): Promise<boolean> {
  const resolved = await catalog.resolve({ kind, group: GROUP });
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

export async function checkMutation({ catalog }: View): Promise<Check> {
  const resolved = await catalog.resolve({ kind: "MutatingAdmissionPolicy", group: GROUP });
  const served =
    resolved.found === "one"
      ? `is served, as ${resolved.resource.version}`
      : "is not served; running Pods do not need it";
  return passed("Admission", `MutatingAdmissionPolicy ${served}`);
}
