// Answers as OpenCost's allocation API would, from a history of what ran. Give it to `serveOpenCost`.
//
// As in OpenCost's `QueryAllocation`, a last step runs past the window's end, a Pod has its last labels for the whole
// of a step, it inherits its namespace's labels, and time with no data is left out without a word.
import type { RequestListener } from "node:http";
import { openCostName } from "../../shared/commands/cost/downstream.js";
import { DAY_MS, durationMs } from "../../shared/core/time/duration.js";

/** A stretch of a Pod's life. To relabel a Pod, give it two. */
export interface Run {
  /** `NAMESPACE/POD`, or `__idle__`. */
  readonly name: string;
  readonly perDay: number;
  /** By default it has always run, and still does. */
  readonly from?: string;
  readonly until?: string;
  readonly labels?: Record<string, string>;
  readonly namespaceLabels?: Record<string, string>;
  /** Such as `deployment/web`. */
  readonly controller?: string;
}

const renamed = (labels = {}) =>
  Object.fromEntries(Object.entries(labels).map(([key, value]) => [openCostName(key), value]));
const timeOf = (at: number) => new Date(at).toISOString().replace(".000", "");

function allocationsIn(history: readonly Run[], aggregate: string[], from: number, to: number) {
  const runs = history
    .map((run) => ({
      ...run,
      start: Math.max(from, run.from ? Date.parse(run.from) : from),
      end: Math.min(to, run.until ? Date.parse(run.until) : Date.now()),
    }))
    .filter(({ start, end }) => start < end)
    .sort((a, b) => a.end - b.end);
  const last = new Map(runs.map((run) => [run.name, run]));
  return runs.map(({ name, perDay, start, end }) => {
    const totalCost = (perDay * (end - start)) / DAY_MS;
    if (name === "__idle__") return { name, properties: {}, start, end, totalCost };
    const [namespace, pod] = name.split("/");
    const { labels, namespaceLabels: given, controller: owner } = last.get(name);
    const [controllerKind, controller] = owner?.split("/") ?? [];
    const namespaceLabels = renamed({ "kubernetes.io/metadata.name": namespace, ...given });
    const properties = { namespace, pod, controllerKind, controller, namespaceLabels };
    const seen = { ...namespaceLabels, ...renamed(labels) };
    const parts = aggregate.map(
      (by) => properties[by] ?? seen[by.replace("label:", "")] ?? "__unallocated__",
    );
    return { name: parts.join("/"), properties, start, end, totalCost };
  });
}

function setOf(allocations: ReturnType<typeof allocationsIn>, from: number, to: number) {
  const set = {};
  for (const { name, properties, start, end, totalCost } of allocations) {
    const known = set[name];
    set[name] = {
      name,
      properties: { cluster: "default-cluster", ...properties },
      window: { start: timeOf(from), end: timeOf(to) },
      start: [timeOf(start), known?.start ?? timeOf(start)].sort()[0],
      end: timeOf(end),
      totalCost: totalCost + (known?.totalCost ?? 0),
    };
  }
  return set;
}

export function billing(history: readonly Run[]): RequestListener {
  return (request, response) => {
    const query = new URL(request.url, "http://opencost.invalid").searchParams;
    const [start, end] = (query.get("window") ?? "").split(",").map(Date.parse);
    if (!(start < end)) return void response.writeHead(400).end("illegal window");
    const step = durationMs(query.get("step") ?? "") || end - start;
    const aggregate = query.get("aggregate")?.split(",") ?? ["namespace", "pod"];
    const shown = history.filter(({ name }) => name !== "__idle__" || query.get("includeIdle") === "true");
    const steps = Array.from({ length: Math.ceil((end - start) / step) }, (_, index) => {
      const from = start + index * step;
      return { from, allocations: allocationsIn(shown, aggregate, from, from + step) };
    });
    const data =
      query.get("accumulate") === "true"
        ? [
            setOf(
              steps.flatMap(({ allocations }) => allocations),
              start,
              end,
            ),
          ]
        : steps.map(({ from, allocations }) => setOf(allocations, from, from + step));
    response.end(JSON.stringify({ code: 200, status: "success", data }));
  };
}
