import { stringify } from "yaml";
import { customResourceDefinitions } from "../shared/policy/crd.js";
import { policyJsonSchema } from "../shared/validate/json-schema.js";

const NOTICE = "# Generated from the zod schemas by `npm run generate`. Do not edit.\n";

/** The committed files that are made from the schemas, by path. A test keeps them current. */
export function generatedFiles(): Map<string, string> {
  const crds = customResourceDefinitions().map((crd): [string, string] => [
    `infra/chart/crds/${crd.metadata.name}.yaml`,
    NOTICE + stringify(crd, { aliasDuplicateObjects: false, lineWidth: 120 }),
  ]);
  return new Map([
    ...crds,
    ["docs/schema/policy.v1.json", `${JSON.stringify(policyJsonSchema(), null, 2)}\n`],
  ]);
}
