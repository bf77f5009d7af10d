// Kyverno and Gatekeeper policies as podmark's. Pure. A rule is converted whole, or named and left out.

import { groupBy } from "../../core/group.js";
import { readPath } from "../../core/object/field-path.js";
import { compareText, type KubeObject } from "../../core/object/object.js";
import { someOf } from "../../core/words.js";
import { problemAt } from "../../files/check.js";
import { type Entry, entriesOf } from "../../files/manifests.js";
import type { Problem, Problems } from "../../files/problem.js";
import { readAll } from "../../files/read.js";
import { defaultInstallation } from "../plan/preview.js";
import { checkPolicies } from "../validate/policies.js";
import { cascades, inStages } from "./cascades.js";
import { blockersOf, notesOn } from "./differences.js";
import { readGatekeeper } from "./gatekeeper.js";
import { attempts } from "./inexact.js";
import { readKyverno } from "./kyverno.js";
import { readMutatingPolicy } from "./mutating.js";
import { needsOf } from "./needs.js";
import { policiesOf } from "./policies.js";
import { type Known, knownKinds } from "./resources.js";
import { leftOut, type Rule, type Rules } from "./rule.js";
import { withoutTemplates } from "./templates.js";

export interface Imported extends Problems {
  readonly policies: readonly KubeObject[];
  /** How the policies differ from their sources in kind, and what was passed over. */
  readonly notes: readonly string[];
}

type Reader = (entry: Entry, title: string, known: readonly Known[]) => Rules[];

const READERS: ReadonlyMap<string, Reader> = new Map<string, Reader>([
  ["policies.kyverno.io/MutatingPolicy", readMutatingPolicy],
  ["policies.kyverno.io/NamespacedMutatingPolicy", readMutatingPolicy],
  ["kyverno.io/ClusterPolicy", readKyverno],
  ["kyverno.io/Policy", readKyverno],
  ["mutations.gatekeeper.sh/AssignMetadata", readGatekeeper],
]);

const UNREAD =
  "only MutatingPolicy and NamespacedMutatingPolicy of policies.kyverno.io, ClusterPolicy and Policy of kyverno.io, and AssignMetadata of mutations.gatekeeper.sh, are converted";

function titleOf({ value }: Entry): string {
  return `${readPath(value, ["kind"]) ?? "no kind"}/${readPath(value, ["metadata", "name"]) ?? "no name"}`;
}

/** Undefined for a manifest that plainly belongs to neither tool. */
function readEntry(entry: Entry, known: readonly Known[]): Rules[] | undefined {
  const kind = readPath(entry.value, ["kind"]);
  const [group = ""] = String(readPath(entry.value, ["apiVersion"]) ?? "").split("/");
  const reader = READERS.get(`${group}/${kind}`);
  if (reader !== undefined) return reader(entry, titleOf(entry), known);
  const namesake = [...READERS.keys()].some((name) => name.endsWith(`/${kind}`));
  if (group && kind && !namesake && !/kyverno|gatekeeper/i.test(group)) return undefined;
  return [leftOut(titleOf(entry), [problemAt(entry.document, entry.path, UNREAD)])];
}

/** What `podmark validate` would say. */
function invalidities(policy: KubeObject): string[] {
  const saved = readAll([{ file: "", bytes: Buffer.from(JSON.stringify(policy)) }]);
  return [...saved.problems, ...checkPolicies(entriesOf(saved.documents).entries, undefined).problems].map(
    ({ field, message }) => `would be an invalid ${policy.kind}: ${field ? `${field}: ` : ""}${message}`,
  );
}

/** The expression engine must have been loaded. */
export function importPolicies(entries: readonly Entry[]): Imported {
  const { settings } = defaultInstallation(undefined);
  const known = knownKinds(entries);
  const readings = entries.map((entry) => readEntry(entry, known));
  const read = readings.flatMap((reading = []) =>
    reading.map((one) => ({ ...one, alone: reading.length === 1 })),
  );
  const clashes = cascades(read.flatMap((one) => one.rules));
  const problems: Problem[] = read.flatMap((one) => one.problems);
  const converted: Rule[] = [];
  const taken = new Set<string>();
  // A ClusterPolicy keeps its name when its successor of the same name is in the input too.
  const rank = ({ rules }: Rules): number => Number(rules[0]?.isMutation ?? false);

  const policies = read
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap(({ rules, alone }) => {
      const [first] = rules;
      if (first === undefined) return [];
      const found = rules.flatMap((rule) =>
        [...blockersOf(rule, settings), ...(clashes.get(rule) ?? [])].map((message) => ({
          ...rule.place,
          message,
        })),
      );
      const { attempt, problems: unmoved } = attempts(first.policy, first.policy.path);
      const parts = inStages(attempt([], () => rules.flatMap(withoutTemplates)) ?? []);
      const made = parts.map((part) => ({ part, policies: policiesOf(part, alone, taken) }));
      // A blocker is the cause of what would be invalid, and says it better.
      if (found.length === 0)
        for (const { part, policies: own } of made)
          found.push(...own.flatMap(invalidities).map((message) => ({ ...part.place, message })));
      const distinct = groupBy([...found, ...unmoved], ({ message }) => message).map(([one]) => one);
      problems.push(...leftOut(first.title, distinct).problems);
      if (distinct.length > 0) return [];
      converted.push(...parts);
      return made.flatMap((one) => one.policies);
    });

  const others = entries
    .filter((_, index) => readings[index] === undefined)
    .filter(({ value }) => readPath(value, ["kind"]) !== "CustomResourceDefinition")
    .map(titleOf);
  const passed =
    others.length > 0 ? [`passed over ${someOf(others)}: neither Kyverno's nor Gatekeeper's`] : [];
  problems.sort((a, b) => compareText(a.file, b.file) || a.line - b.line);
  return { policies, problems, notes: [...needsOf(converted, known), ...notesOn(converted), ...passed] };
}
