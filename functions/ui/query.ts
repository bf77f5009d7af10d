// The parameters of a request. Each is checked here, so that none reaches a cluster as it came.

import * as z from "zod";
import { BASES } from "../../shared/commands/cost/usage.js";
import { UserError } from "../../shared/core/errors.js";
import { parseSelector } from "../../shared/core/object/label-selector-text.js";
import { isLabelKey, KEY_RULE, KIND_PATTERN, NAMESPACE_PATTERN } from "../../shared/core/object/syntax.js";

const list = z.string().transform((text) => text.split(",").map((item) => item.trim()));
const labelKey = z.string().refine(isLabelKey, `a label's key is ${KEY_RULE}`);

const querySchema = z
  .object({
    cluster: list,
    namespace: z.string().regex(NAMESPACE_PATTERN, "a name has only lower-case letters, digits and '-'"),
    label: z.string().transform((text, context) => {
      const selector = parseSelector(text);
      if (selector === undefined)
        context.addIssue("write it like team=dba, tier!=web or env in (prod,staging)");
      return selector ?? [];
    }),
    q: z.string(),
    state: z.enum(["InSync", "Pending", "Reported", "Unmanaged", "Recorded"]),
    policy: z.string().regex(/^([a-z0-9-]+\/)?[a-z0-9][a-z0-9.-]*$/, "write NAME or NAMESPACE/NAME"),
    kind: z.string().regex(KIND_PATTERN, "write it like Pod or Deployment.apps"),
    name: z.string(),
    days: z.coerce.number().int().positive().max(36_500),
    key: labelKey,
    by: list.pipe(z.array(labelKey)),
    window: z.string(),
    basis: z.enum(BASES),
    attribute: z.enum(["as-today", "as-billed"]),
    idle: z.literal("shared"),
  })
  .partial();

export type Query = z.output<typeof querySchema>;

/** An empty parameter counts as absent, as an empty field of a form does. */
export function parseQuery(parameters: URLSearchParams): Query {
  const given = Object.fromEntries([...parameters].map(([name, value]) => [name, value.trim() || undefined]));
  const { data, error } = querySchema.safeParse(given);
  if (data !== undefined) return data;
  const name = String(error.issues[0]?.path[0]);
  throw new UserError(
    `the ${name === "by" ? "grouping" : name} "${given[name]}" is not valid: ${error.issues[0]?.message}`,
  );
}

export function required<Name extends keyof Query>(query: Query, name: Name): NonNullable<Query[Name]> {
  const value = query[name];
  if (value === undefined) throw new UserError(`the request has no ${name}; add it to the address`);
  return value;
}
