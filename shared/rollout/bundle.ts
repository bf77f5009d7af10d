import * as z from "zod";
import { problemAt } from "../documents/check.js";
import type { Entry } from "../documents/manifests.js";
import type { Problem, Problems } from "../documents/problem.js";
import { CONFIG_MAP } from "../object/kind.js";
import type { KubeObject } from "../object/object.js";
import { NAMESPACE_PATTERN } from "../object/syntax.js";
import { readPath } from "../policy/field-path.js";
import { checkApplied, checkPolicies } from "../validate/policies.js";
import { type Content, contentOf, hashOf, idOf } from "./content.js";

/** What the files hold: policies, and the ConfigMaps among them as their tables. */
export interface Bundle {
  /** The same for the same objects, however the files are named, ordered or formatted. */
  readonly revision: string;
  readonly contents: ReadonlyMap<string, Content>;
  readonly objects: readonly KubeObject[];
}

const strings = z.record(z.string(), z.string()).nullish();

const tableSchema = z.strictObject({
  apiVersion: z.literal("v1"),
  kind: z.literal("ConfigMap"),
  metadata: z.looseObject({
    name: z.string().regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, "use lower-case letters, digits, '-' and '.'"),
    namespace: z.string().regex(NAMESPACE_PATTERN, "use lower-case letters, digits and '-'").nullish(),
    labels: strings,
    annotations: strings,
  }),
  data: strings,
  binaryData: strings,
  immutable: z.boolean().nullish(),
});

export function bundleOf(objects: readonly KubeObject[]): Bundle {
  const contents = new Map(objects.map((object) => [idOf(object), contentOf(object)]));
  return { revision: hashOf(Object.fromEntries(contents)), contents, objects };
}

/** `namespace` is for objects that name none. Other kinds are passed over. */
export function readBundle(entries: readonly Entry[], namespace: string): { bundle: Bundle } & Problems {
  const checked = checkPolicies(entries, namespace);
  const problems: Problem[] = [...checked.problems];
  const tables = new Map<string, KubeObject>();
  for (const entry of entries.filter(({ value }) => readPath(value, ["kind"]) === CONFIG_MAP.kind)) {
    const read = checkApplied(entry, tableSchema);
    if ("problems" in read) {
      problems.push(...read.problems);
      continue;
    }
    const { name, namespace: home, labels, annotations } = read.value.metadata;
    const metadata = {
      name,
      namespace: home ?? namespace,
      labels: labels ?? {},
      annotations: annotations ?? {},
    };
    const table = { ...read.value, metadata };
    if (tables.has(idOf(table))) {
      const message = `${idOf(table)} is in the files twice; rename or remove one`;
      problems.push(problemAt(entry.document, [...entry.path, "metadata", "name"], message));
    }
    tables.set(idOf(table), table);
  }
  return {
    bundle: bundleOf([...tables.values(), ...checked.policies.map(({ object }) => object)]),
    problems,
  };
}
