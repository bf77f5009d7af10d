// OpenCost's allocation API: what to ask, and what the reply means.
import * as z from "zod";
import { formatFieldPath } from "../../core/object/field-path.js";
import { compareText, own, type StringMap } from "../../core/object/object.js";
import { openCostName } from "./downstream.js";
import type { Overhead } from "./types.js";
import { joinSpans, type Span, spanText } from "./window.js";

interface Cost {
  readonly namespace?: string;
  /** Those of that day, under OpenCost's names for them. Absent if it recorded none. */
  readonly namespaceLabels?: StringMap;
  readonly cost: number;
}

/** What one Pod cost. The Pod may be long gone. */
export interface PodCost extends Cost {
  readonly namespace: string;
  /** Absent if the server summed up several Pods after all. */
  readonly pod?: string;
  /** Given if OpenCost is set up to tell Pods of one name apart. */
  readonly uid?: string;
  /** The kind is in lower case, and a CronJob's is `job`. */
  readonly controller?: { readonly kind: string; readonly name: string };
  /** The values that OpenCost saw, of the labels that were asked for. */
  readonly recorded?: StringMap;
}

export interface OverheadCost extends Cost {
  readonly overhead: Overhead;
}

/** What a reply says about itself. */
export interface Facts {
  /** The time that it has data for. */
  readonly spans: readonly Span[];
  readonly count: number;
  readonly unpriced: number;
  readonly clusters: readonly string[];
  readonly warning?: string;
}

export interface Allocations extends Facts {
  readonly costs: readonly (PodCost | OverheadCost)[];
}

const text = z.string().optional();
const labelMap = z.record(z.string(), z.string()).nullish();
const time = z.iso.datetime({ offset: true }).optional().catch(undefined);

const allocationSchema = z.object({
  properties: z
    .object({
      cluster: text,
      namespace: text,
      pod: text,
      controller: text,
      controllerKind: text,
      labels: labelMap,
      namespaceLabels: labelMap,
    })
    .nullish(),
  start: time,
  end: time,
  // OpenCost writes null for a cost that came out as NaN.
  totalCost: z.number().nullable(),
});

type Allocation = z.output<typeof allocationSchema>;

/** `data` holds a map for each step of the window. */
const replySchema = z.object({
  data: z.array(z.record(z.string(), allocationSchema).nullable()).nullable(),
  warning: text,
});

const UNALLOCATED = "__unallocated__";

/**
 * By Pod, so that today's labels can be matched to it, and by label, since OpenCost drops a Pod's labels when it adds up
 * its containers. The step replaces any in the URL, with which OpenCost would count past the window's end.
 */
export function allocationQuery(labels: readonly string[], span: Span): Record<string, string> {
  return {
    window: spanText(span),
    step: `${(span.end - span.start) / 1000}s`,
    aggregate: ["namespace", "pod", ...labels.map((label) => `label:${openCostName(label)}`)].join(","),
    includeIdle: "true",
    accumulate: "true",
  };
}

function costOf(
  name: string,
  { properties, totalCost }: Allocation,
  asked: readonly string[],
): PodCost | OverheadCost {
  const cost = totalCost ?? 0;
  const parts = name.split("/");
  const named = parts.length === 2 + asked.length ? parts : [];
  const known = (part: string | undefined): string | undefined =>
    part && part !== UNALLOCATED ? part : undefined;
  const namespace = known(properties?.namespace ?? named[0]);
  // With INGEST_POD_UID, a Pod is called "NAME UID".
  const [pod, uid] = known(properties?.pod ?? named[1])?.split(" ") ?? [];
  if (parts.includes("__idle__")) return { overhead: "Idle", cost };
  if (parts.includes("__unmounted__") || pod === `${namespace}-unmounted-pvcs`) {
    return { overhead: "Unmounted", namespace, cost };
  }
  if (namespace === undefined) return { overhead: "Unallocated", cost };
  const { controllerKind: kind, controller, labels } = properties ?? {};
  const recorded = asked.flatMap((label, index) => {
    const value = known(named[2 + index] ?? own(labels ?? undefined, openCostName(label)));
    return value === undefined ? [] : [[label, value] as const];
  });
  return {
    namespace,
    pod,
    uid,
    controller: kind && controller ? { kind, name: controller } : undefined,
    recorded: Object.fromEntries(recorded),
    cost,
  };
}

/** An unmounted volume is given the whole window, whatever data there is. */
function spanOf({ start, end }: Allocation, cost: PodCost | OverheadCost): Span[] {
  if (!start || !end || start === end || ("overhead" in cost && cost.overhead === "Unmounted")) return [];
  return [{ start: Date.parse(start), end: Date.parse(end) }];
}

/** Every cost in the reply is in the result exactly once. */
export function readAllocations(
  reply: unknown,
  labels: readonly string[],
): Allocations | { readonly problem: string } {
  const { data: parsed, error } = replySchema.safeParse(reply);
  if (error !== undefined) {
    const [issue] = error.issues;
    return {
      problem: issue?.path.length ? `${formatFieldPath(issue.path)}: ${issue.message}` : "not a JSON object",
    };
  }
  const entries = (parsed.data ?? [])
    .flatMap((step) => Object.entries(step ?? {}).sort(([a], [b]) => compareText(a, b)))
    .map(([name, allocation]) => ({ ...allocation, cost: costOf(name, allocation, labels) }));
  // An unmounted volume may lack its namespace's labels, so each cost takes them from any that has them.
  const namespaces = new Map(
    entries.flatMap(({ cost: { namespace }, properties }) =>
      namespace && properties?.namespaceLabels ? [[namespace, properties.namespaceLabels] as const] : [],
    ),
  );
  return {
    costs: entries.map(({ cost }) => ({ ...cost, namespaceLabels: namespaces.get(cost.namespace ?? "") })),
    spans: joinSpans(entries.flatMap((entry) => spanOf(entry, entry.cost))),
    count: entries.length,
    unpriced: entries.filter(({ totalCost }) => totalCost === null).length,
    clusters: [...new Set(entries.flatMap(({ properties }) => properties?.cluster || []))],
    warning: parsed.warning ? `OpenCost says: ${parsed.warning}` : undefined,
  };
}
