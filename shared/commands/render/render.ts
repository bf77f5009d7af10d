// Applies Pod policies to the Pod templates in a stream of manifests. Pure.

import { UserError } from "../../core/errors.js";
import type { FieldPath } from "../../core/object/field-path.js";
import { isCustom, kindMatches, NAMESPACE, POD } from "../../core/object/kind.js";
import { describeKey, type KubeObject, kindOf, nameOf } from "../../core/object/object.js";
import { type KeyPlan, REASONS, type Reason } from "../../core/plan/types.js";
import { dependenciesOf } from "../../core/policy/dependencies.js";
import { GROUP } from "../../core/policy/fields.js";
import { parsePolicy } from "../../core/policy/parse.js";
import { isValid, type ValidPolicy } from "../../core/policy/policy.js";
import { hasTemplate } from "../../core/template/pod.js";
import { someOf } from "../../core/words.js";
import { type Edit, withEdit } from "../../files/edit.js";
import { kindsNamedBy } from "../../files/needed.js";
import type { Problem } from "../../files/problem.js";
import { type DocumentEdit, editStream, type Item, itemsOf, type Stream } from "./stream.js";
import { planTemplates, settingOf, TEMPLATE_KINDS, templatePath, type World } from "./templates.js";

export interface RenderRequest {
  /** Checked policy manifests. */
  readonly policies: readonly KubeObject[];
  /** Owners, Namespaces and an Installation from outside the stream. */
  readonly context?: readonly KubeObject[];
  /** For manifests that name none. */
  readonly namespace: string;
}

/** Something that a policy asks for and the output lacks. Its place is in the input. */
export interface Unresolved extends Problem {
  readonly object: KubeObject;
}

export interface Rendered {
  readonly stream: Stream;
  readonly unresolved: readonly Unresolved[];
  /** What was assumed or passed over. */
  readonly notes: readonly string[];
  /** For each policy that was applied to no Pod template: why, and what to do instead. */
  readonly unmatched: readonly string[];
}

interface Miss extends Partial<Pick<KeyPlan, "detail" | "policy" | "map" | "key">> {
  readonly reason: Reason | "SharedYaml";
}

/** Each pass after the first follows one link in a chain of policies that read each other's keys. */
const MAX_PASSES = 10;

function subjectOf({ map, key = "", policy }: Omit<Miss, "reason">): string {
  return `${map === undefined ? "keys" : describeKey({ map, key })} of policy ${policy}`;
}

function unresolvedAt({ document, path, object }: Item, miss: Miss): Unresolved {
  const message = `${nameOf(object)}: ${subjectOf(miss)} not set (${miss.reason}): ${miss.detail ?? ""}`;
  const { line } = document.locate([...path, ...(templatePath(object) ?? [])]);
  return { file: document.file, line, message, object };
}

function worldOf(items: readonly Item[], { policies, context = [], namespace }: RenderRequest): World {
  const setting = settingOf([...context, ...items.map(({ object }) => object)]);
  // A template is there before any Pod, so `when` makes no difference.
  const running = policies.map((policy) => withEdit(policy, { path: ["spec", "when"], value: "Running" }));
  const parsed = running.map((policy) => parsePolicy(policy, setting.settings));
  for (const policy of parsed) {
    if (!policy.valid) throw new UserError(`policy ${policy.id} is invalid: ${policy.problems.join("; ")}`);
  }
  return { ...setting, policies: parsed, context, namespace };
}

/** The kinds of document that cannot pass through unread. */
export function neededToRender(objects: readonly KubeObject[]): ReadonlySet<string> {
  return new Set([...TEMPLATE_KINDS, NAMESPACE.kind, ...kindsNamedBy(objects)]);
}

function whyUnmatched(policy: ValidPolicy, items: readonly Item[], namespace: string): string {
  const subject = `policy ${policy.id}`;
  const live = "apply the policy to a cluster that runs podmark, with `kubectl apply -f FILE`";
  if (!policy.target.kinds?.some((kind) => kindMatches(kind, POD)))
    return `${subject} does not target Pods, so render passes over it; ${live}`;
  if (policy.active)
    return `${subject} has a window, and a rendered key would never leave, so render passes over it; ${live}`;
  const none = `${subject} matches no Pod template here`;
  const objects = items.map(({ object }) => object);
  const home = policy.namespace;
  if (home !== undefined && !objects.some(({ metadata }) => (metadata.namespace || namespace) === home))
    return `${none}, where nothing is in its namespace; if the manifests go there, give -n ${home}`;
  const custom = objects.filter((object) => isCustom(kindOf(object)) && kindOf(object).group !== GROUP);
  if (custom.length === 0)
    return `${none}; check its target. For Pods that are made in some other way, ${live}`;
  const owners = custom.filter(({ kind }) => kind === policy.target.owner?.kind?.kind);
  const names = someOf((owners.length > 0 ? owners : custom).map(nameOf));
  return `${none}. Pods that an operator makes, as from ${names}, are in no manifest; to reach them, ${live}`;
}

function notesOn(items: readonly Item[], world: World): string[] {
  const foreign = items.filter(({ object }) => hasTemplate(object) && !templatePath(object));
  const selectsClusters = (policy: ValidPolicy): boolean =>
    dependenciesOf(policy).fields.some(({ origin, use }) => origin === "cluster" && use === "Selector");
  const notes = (world.hasInstallation ? [] : world.policies.filter(isValid).filter(selectsClusters)).map(
    ({ id }) => `policy ${id} has a clusterSelector, tested against no labels; give an Installation with -f`,
  );
  if (foreign.length === 0) return notes;
  const names = someOf(foreign.map(({ object }) => nameOf(object)));
  return [
    ...notes,
    `render does not edit the Pod template of ${names}; a policy in the cluster reaches its Pods`,
  ];
}

/** As in a cluster, policies still see what they took off. Otherwise a rename would lose its source after one pass. */
function withRemoved(item: Item, removed: ReadonlyMap<string, Edit> | undefined): Item {
  if (removed === undefined) return item;
  return { ...item, object: [...removed.values()].reduce(withEdit, item.object as unknown) as KubeObject };
}

/**
 * No ledger marks a rendered key, so the next reader takes it for the author's. The output is therefore
 * planned again until nothing changes, which makes a second run change nothing either.
 */
export function render(input: Stream, originals: readonly Item[], request: RenderRequest): Rendered {
  const world = worldOf(originals, request);
  const timeless = { ...world, policies: world.policies.filter(isValid).filter(({ active }) => !active) };
  const unresolved = new Map<string, Unresolved>();
  const matched = new Set<string>();
  const chained = new Set<string>();
  /** For each item, the edits that would put back the keys taken off it. */
  const removed: Map<string, Edit>[] = [];
  let stream = input;

  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    const current = pass === 1 ? originals : itemsOf(stream.documents).items;
    const items = current.map((item, index) => withRemoved(item, removed[index]));
    const edits: (DocumentEdit & { readonly index: number; readonly key: KeyPlan })[] = [];
    const report = (index: number, miss: Miss): void => {
      const found = unresolvedAt(originals[index] as Item, miss);
      unresolved.set(`${index} ${found.message}`, found);
    };
    for (const [index, plan] of planTemplates(items, timeless).entries()) {
      if (plan === undefined) continue;
      const { document, path, object } = items[index] as Item;
      const metadata = [...(path as FieldPath), ...(templatePath(object) ?? []), "metadata"];
      for (const id of plan.matched) matched.add(id);
      for (const miss of [...plan.keys, ...plan.problems]) {
        if (REASONS[miss.reason] !== "InSync") report(index, miss);
      }
      for (const key of plan.keys.filter(({ action }) => action !== "None")) {
        if (key.new === undefined && removed[index]?.has(describeKey(key))) continue;
        edits.push({ document, path: [...metadata, key.map, key.key], value: key.new, index, key });
      }
    }
    const edited = editStream(stream, edits);
    for (const edit of edits) {
      const detail = edited.refused.get(edit);
      const { index, key } = edit;
      if (detail !== undefined) {
        report(index, { ...key, reason: "SharedYaml", detail });
        continue;
      }
      if (pass > 1) chained.add(subjectOf(key));
      removed[index] ??= new Map();
      const path = edit.path.slice((items[index] as Item).path.length);
      if (key.new === undefined) removed[index].set(describeKey(key), { path, value: key.old });
      else removed[index].delete(describeKey(key));
    }
    if (edited.stream === stream) {
      const chains = [...chained].map((subject) => `${subject} follows from another key that was rendered`);
      const idle = world.policies.filter(isValid).filter(({ id }) => !matched.has(id));
      return {
        stream,
        unresolved: [...unresolved.values()].sort((a, b) => a.line - b.line),
        notes: [...notesOn(originals, timeless), ...chains],
        unmatched: idle.map((policy) => whyUnmatched(policy, originals, world.namespace)),
      };
    }
    stream = edited.stream;
  }
  throw new UserError(
    `${someOf([...chained])}: these keep changing one another; select and derive from keys that no policy sets`,
  );
}
