// Finds objects by name, namespace, workload or label: in a cluster, and in the archive.

import { type Filter, readDecisions } from "../../controller/archive/filter.js";
import type { Archive } from "../../controller/archive/read.js";
import { withHolds } from "../../controller/read/holds.js";
import { visitTargets } from "../../controller/reconcile/survey.js";
import { formatKind } from "../../core/object/kind.js";
import { compareText, kindOf, type StringMap } from "../../core/object/object.js";
import { type Requirement, selects } from "../../core/object/selector.js";
import { plan } from "../../core/plan/plan.js";
import { type Explanation, stateOf } from "../explain/explain.js";
import { openPreview } from "../plan/live.js";
import { workloadOf } from "../plan/object.js";
import { type Asked, scopeOf } from "../plan/scope.js";
import type { SiteCluster } from "./sites.js";

/** Of one cluster's matches. A page could not show more, so the rest are only counted. */
const MAX_ROWS = 10_000;
const MAX_RECORDED = 200;

export interface Address {
  /** `Kind` or `Kind.group`. */
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export interface ObjectRow extends Address {
  readonly workload?: string;
  /** `Unmanaged`: no policy matches it, and it has none of podmark's keys. */
  readonly state: Explanation["state"] | "Unmanaged";
  /** The labels that it has and that a policy has a say in, as `key=value`. */
  readonly keys: readonly string[];
}

export interface Index {
  readonly entries: readonly {
    readonly row: ObjectRow;
    readonly labels?: StringMap;
    readonly text: string;
  }[];
  readonly warnings: readonly string[];
}

export interface Search {
  /** Each word must occur in the name, the namespace, the workload or a `key=value`. */
  readonly text?: string;
  readonly selector?: readonly Requirement[];
  /** `Recorded` is that of an object that only the archive has. */
  readonly state?: ObjectRow["state"] | "Recorded";
}

export interface Matches {
  readonly rows: readonly ObjectRow[];
  readonly total: number;
  readonly warnings: readonly string[];
}

function textOf({ kind, namespace, name, workload }: Partial<ObjectRow>, labels: StringMap = {}): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return [`${kind}/${name}`, `${namespace}/${name}`, workload, ...pairs].join(" ").toLowerCase();
}

function matcher({ text = "", selector = [] }: Search): (text: string, labels?: StringMap) => boolean {
  const words = text.toLowerCase().split(/\s+/);
  return (haystack, labels) => words.every((word) => haystack.includes(word)) && selects(selector, labels);
}

/** Every target, planned. It keeps names and labels, so that a search needs no request. */
export async function indexObjects(cluster: SiteCluster, asked: Asked): Promise<Index> {
  const { namespace, warnings: narrowed } = await scopeOf(cluster, asked, "Pods and policies");
  const opened = await openPreview(cluster, { allowHidden: true, signal: asked.signal }, [namespace]);
  const view = await withHolds(opened.view, namespace);
  const pages = visitTargets(view, { namespace }, (object, reader) =>
    reader.compute((from) => {
      const planned = plan(view.policies, object, from);
      const { name, labels } = object.metadata;
      const isManaged = planned.matched.length + planned.keys.length + planned.problems.length > 0;
      const row: ObjectRow = {
        kind: formatKind(kindOf(object)),
        namespace: object.metadata.namespace,
        name,
        workload: workloadOf(object, from),
        state: isManaged ? stateOf(planned) : "Unmanaged",
        keys: planned.keys.flatMap(({ map, key, old }) =>
          map === "labels" && old !== undefined ? `${key}=${old}` : [],
        ),
      };
      return { row, labels, text: textOf(row, labels) };
    }),
  );
  const entries: Index["entries"][number][] = [];
  const warnings = [...narrowed, ...opened.assumed];
  for await (const page of pages) {
    if ("skipped" in page) warnings.push(page.skipped.detail);
    else entries.push(...page.items.map(({ result }) => result));
  }
  const order = ({ row }: (typeof entries)[number]): string => `${row.namespace ?? ""} ${row.name}`;
  return { entries: entries.sort((a, b) => compareText(order(a), order(b))), warnings };
}

export function search({ entries, warnings }: Index, wanted: Search): Matches {
  const matches = matcher(wanted);
  const found = entries.filter(
    ({ row, text, labels }) => (wanted.state ?? row.state) === row.state && matches(text, labels),
  );
  return { rows: found.slice(0, MAX_ROWS).map(({ row }) => row), total: found.length, warnings };
}

export interface Recorded extends Address {
  readonly lastSeen: string;
  readonly labels?: StringMap;
}

/** Each object that the archive has a decision about, as it was last seen. */
export async function recordedObjects(archive: Archive, filter: Filter): Promise<Recorded[]> {
  const seen = new Map<string, Recorded>();
  await readDecisions(archive, filter, ({ subject, time, data: { object } }, { data: { namespace } }) => {
    const id = `${namespace}/${subject}`;
    if ((seen.get(id)?.lastSeen ?? "") > time) return;
    const { name, labels } = object.metadata;
    seen.set(id, { kind: formatKind(kindOf(object)), namespace, name, labels, lastSeen: time });
  });
  return [...seen.values()].sort((a, b) => compareText(b.lastSeen, a.lastSeen));
}

/** The latest of the recorded objects that match, and that the cluster's index does not have. */
export function searchGone(
  recorded: readonly Recorded[],
  index: Index | undefined,
  wanted: Search,
): Recorded[] {
  const idOf = ({ kind, namespace, name }: Address): string => `${kind}/${namespace}/${name}`;
  const present = new Set(index?.entries.map(({ row }) => idOf(row)));
  const matches = matcher(wanted);
  return recorded
    .filter((each) => !present.has(idOf(each)) && matches(textOf(each, each.labels), each.labels))
    .slice(0, MAX_RECORDED);
}
