import { UserError } from "../../core/errors.js";
import { builtInResource, type Resource } from "../../core/object/kind.js";
import type { Discovery } from "../../kube/discovery.js";
import { ambiguity } from "./cluster.js";

/** The one kind that a kubectl user means by a word. */
export async function typedResource(discovery: Discovery, typed: string): Promise<Resource> {
  const found = await discovery.lookUp(typed);
  // As in a policy, `service` never means Knative's.
  const resource = found.length === 1 ? found[0] : found.find((one) => !one.group || builtInResource(one));
  if (resource === undefined) {
    const groups = found.map(({ group }) => group);
    throw new UserError(
      groups.length > 0
        ? ambiguity({ kind: typed }, groups)
        : `the cluster has no kind "${typed}"; \`kubectl api-resources\` lists the kinds it has`,
    );
  }
  return resource;
}
