// Adds up the Pods and claims of one cluster, a page at a time.

import pLimit from "p-limit";
import { CONCURRENCY } from "../../controller/reconcile/pass.js";
import type { HiddenKind, Reader } from "../../core/input/reader.js";
import { type KindName, POD, parseKind } from "../../core/object/kind.js";
import { followedOwner, type KubeObject, nameOf } from "../../core/object/object.js";
import { selects } from "../../core/object/selector.js";
import { knownOwners } from "../../core/plan/inputs.js";
import type { Plan } from "../../core/plan/types.js";
import type { Policy } from "../../core/policy/policy.js";
import { workloadOf } from "../plan/object.js";
import { type Account, type Books, book, type Entry, type Tally } from "./accounts.js";
import { attribute, defaultsOf, isFrozen, keyFor, labelKeys, type Question } from "./attribute.js";
import type { Scope } from "./billed.js";
import { createLabelCheck } from "./downstream.js";
import { createMatcher, type Labels } from "./matcher.js";
import { usageOf } from "./requests.js";
import type { Prices, Warning } from "./types.js";
import { add, missingPrices, NOTHING, priceOf, times } from "./usage.js";

export const CLAIM: KindName = parseKind("PersistentVolumeClaim");

export interface Counted {
  readonly object: KubeObject;
  readonly plan: Plan;
  /** How many alike it stands for. Default: 1. */
  readonly copies?: number;
  /** Runs `work` with the sources that it needs. */
  withReader<T>(work: (reader: Reader) => T): T | Promise<T>;
}

/** A cluster, or saved manifests. */
export interface Inventory {
  readonly policies: readonly Policy[];
  readonly hidden?: readonly HiddenKind[];
  readonly pages: AsyncIterable<readonly Counted[]> | Iterable<readonly Counted[]>;
  namespaces(): readonly KubeObject[] | Promise<readonly KubeObject[]>;
}

export interface MeasureRequest extends Omit<Question, "policies">, Scope {
  /** The labels that split the rows of `label`. */
  readonly others?: readonly string[];
  /** Whether to remember each Pod, so that OpenCost's costs can be matched to it. */
  readonly match?: boolean;
  readonly rates?: { readonly prices: Prices; readonly hours: number };
  onProgress?(objects: number): void;
}

export interface Today {
  readonly entries: readonly Entry[];
  readonly warnings: readonly Warning[];
  readonly books: Books;
}

export function withDefaults(labels: readonly string[], policies: readonly Policy[]): Labels {
  return new Map(labels.map((label) => [label, defaultsOf({ label, policies, preview: false })]));
}

/** A cost with no namespace, such as idle capacity, belongs only to a report on the whole cluster. */
async function scopeOf(from: Inventory, request: MeasureRequest): Promise<(namespace?: string) => boolean> {
  const { namespace, namespaceSelector } = request;
  if (namespaceSelector === undefined) return (name) => namespace === undefined || name === namespace;
  const all = await from.namespaces();
  const chosen = all.filter(({ metadata }) => selects(namespaceSelector, metadata.labels));
  const names = new Set<string | undefined>(chosen.map(({ metadata }) => metadata.name));
  return (name) => names.has(name);
}

function ownersOf(object: KubeObject, reader: Reader): string[] {
  return [object, ...knownOwners(object, reader)]
    .flatMap(({ metadata }) => followedOwner(metadata) ?? [])
    .map(({ kind, name }) => `${kind}/${name}`);
}

function invalidPolicies({ policies }: Inventory): Warning[] {
  return policies.flatMap((policy) =>
    policy.valid
      ? []
      : { reason: "PolicyInvalid", detail: `policy ${policy.id} is invalid: ${policy.problems.join("; ")}` },
  );
}

function frozenLabels(
  label: string,
  { count, cause }: { count: number; cause?: string },
  { hidden }: Inventory,
): Warning[] {
  // A tenant's rights are not podmark's, so what is unknown here may be known there.
  const detail = hidden
    ? `${label} could not be checked on ${count} of the objects that count as attributed: ${cause}`
    : `${label} is frozen on ${count} of the objects that count as attributed, and new ones will lack it: ${cause}`;
  return count > 0 ? [{ reason: "Frozen", detail }] : [];
}

function hiddenDefaults(label: string, { hidden }: Inventory): Warning[] {
  const detail = `you may not list ClusterMetadataPolicies, so a default ${label} from one of them counts as attributed`;
  return hidden?.includes("ClusterMetadataPolicy") ? [{ reason: "Assumed", detail }] : [];
}

export async function measure(inventory: Inventory, request: MeasureRequest): Promise<Today> {
  const { label, others = [], preview, selector, match, rates } = request;
  const question = { label, preview, policies: inventory.policies };
  const inScope = await scopeOf(inventory, request);
  const limit = pLimit(CONCURRENCY);
  const tally: Tally = new Map();
  const labelCheck = createLabelCheck(label, ...others);
  const matcher = createMatcher(withDefaults([label, ...others], inventory.policies), selector);
  let frozen: { count: number; cause?: string } = { count: 0 };
  let total = NOTHING;

  function place({ object, plan }: Counted, from: Reader): { account: Account; owners: string[] } {
    const { namespace = "" } = object.metadata;
    const subject = { object, plan, reader: from };
    const found = attribute(subject, question);
    const otherValue = (other: string): string | null => {
      const result = attribute(subject, { ...question, label: other });
      return "value" in result ? result.value : null;
    };
    const account =
      "value" in found
        ? { ...found, others: others.map(otherValue) }
        : { namespace, workload: workloadOf(object, from) ?? nameOf(object), ...found };
    return { account, owners: match ? ownersOf(object, from) : [] };
  }

  for await (const page of inventory.pages) {
    const chosen = page.filter(({ object }) => inScope(object.metadata.namespace));
    // Booked in the list's order, whichever read ends first, so that the same cluster gives the same report.
    const placed = await limit.map(chosen, async (item) => {
      const result = await item.withReader((from) => place(item, from));
      return { ...item, ...result };
    });
    for (const { object, plan, account, owners, copies = 1 } of placed) {
      const { namespace = "", name, uid, labels } = object.metadata;
      const excluded = selector !== undefined && !selects(selector, labels);
      if (match && object.kind === POD.kind) matcher.see({ namespace, name, uid, owners, account, excluded });
      if (excluded) continue;
      const usage = times(usageOf(object), copies);
      total = add(total, usage);
      book(tally, account, rates ? { ...usage, cost: priceOf(usage, rates.prices, rates.hours) } : usage);
      const key = keyFor(plan, question);
      if (isFrozen(key) && "value" in account)
        frozen = { count: frozen.count + copies, cause: frozen.cause ?? key?.detail };
      if (usage.pods > 0) labelCheck.see(`${namespace}/${name}`, labelKeys({ object, plan }, question));
    }
    request.onProgress?.(total.pods + total.claims);
  }
  return {
    entries: [...tally.values()],
    books: (cost) => (inScope(cost.namespace) ? matcher.accountOf(cost) : undefined),
    warnings: [
      ...invalidPolicies(inventory),
      ...hiddenDefaults(label, inventory),
      ...frozenLabels(label, frozen, inventory),
      ...(rates ? missingPrices(total, rates.prices) : []),
      ...labelCheck.warnings(),
    ],
  };
}
