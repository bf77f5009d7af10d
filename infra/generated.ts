import { stringify } from "yaml";
import { customResourceDefinitions } from "../shared/policy/crd.js";

const NOTICE = "# Generated from the zod schemas by `npm run generate`. Do not edit.\n";

/** The committed files that are made from the schemas, by path. A test keeps them current. */
export function generatedFiles(): Map<string, string> {
  return new Map(
    customResourceDefinitions().map((crd) => [
      `infra/chart/crds/${crd.metadata.name}.yaml`,
      NOTICE + stringify(crd, { aliasDuplicateObjects: false, lineWidth: 120 }),
    ]),
  );
}
