// A cost report, from the request to the result. The command and the web view both call these.
import type { Cluster } from "../../controller/read/cluster.js";
import { UserError } from "../../core/errors.js";
import { formatSelector, type Requirement } from "../../core/object/selector.js";
import { isLabelKey, KEY_RULE } from "../../core/object/syntax.js";
import { durationMs } from "../../core/time/duration.js";
import { type ClusterPreviewRequest, openPreview } from "../plan/live.js";
import type { SavedCluster } from "../plan/saved-cluster.js";
import { liveInventory } from "./live.js";
import { type Inventory, measure } from "./measure.js";
import { allocationUrl, CLUSTER_PLACEHOLDER, fetchAllocations } from "./opencost.js";
import { buildReport, type Measured } from "./report.js";
import { guessedCounts, savedInventory } from "./saved.js";
import type { Attribution, Basis, CostReport, Failure, Prices, Pricing, Warning } from "./types.js";
import { DEFAULT_WINDOW, isWindow, WINDOW_FORMS } from "./window.js";

export interface CostRequest {
  /** The first label names who pays, and decides the coverage. The others split its rows. */
  readonly by: readonly string[];
  readonly namespace?: string;
  readonly namespaceSelector?: readonly Requirement[];
  /** Keeps only the objects with these labels. */
  readonly selector?: readonly Requirement[];
  /** Take the labels that draft policies would give. */
  readonly preview?: boolean;
  /** Its address, in which `{cluster}` stands for the cluster's name. */
  readonly opencost?: string;
  readonly prices?: Prices;
  readonly window?: string;
  readonly currency?: string;
  readonly basis?: Basis;
  readonly attribute?: Attribution;
  readonly shareIdle?: boolean;
  /** How many windows before the chosen one to add. */
  readonly earlier?: number;
}

/** `clusterName` fills the placeholder. Give each cluster of a fleet the same `at`, so that their windows agree. */
export type Reading = ClusterPreviewRequest & { readonly signal: AbortSignal };

export function checkCostRequest({ by, opencost, prices, window, currency, basis }: CostRequest): void {
  if (by.length === 0 || !by.every(isLabelKey)) throw new UserError(`--by needs a label's key: ${KEY_RULE}`);
  if (window !== undefined && !isWindow(window))
    throw new UserError(`--window ${window} is no window; write it like ${WINDOW_FORMS}`);
  const forMoney =
    (window && "--window") || (currency && "--currency") || (basis === "cost" && "--basis cost");
  if (forMoney && opencost === undefined && prices === undefined)
    throw new UserError(`${forMoney} needs costs, and podmark knows no prices; add --opencost or --price`);
  if (prices && !/^\d+[mhd]$/.test(window ?? DEFAULT_WINDOW))
    throw new UserError(
      `--price knows only today's requests, not ${window}; give --window a length, such as 30d`,
    );
  if (opencost !== undefined) allocationUrl(opencost.replaceAll(CLUSTER_PLACEHOLDER, "cluster"));
}

/** Throws if one OpenCost would be counted for each of several clusters. */
export function checkFleetSize({ opencost }: Pick<CostRequest, "opencost">, clusters: number): void {
  if (clusters > 1 && opencost?.includes(CLUSTER_PLACEHOLDER) === false) {
    throw new UserError(
      `one --opencost for ${clusters} clusters would count its costs for each; put ${CLUSTER_PLACEHOLDER} in the URL where they differ`,
    );
  }
}

async function measureInventory(
  inventory: Inventory,
  request: CostRequest,
  { clusterName = "", signal, onProgress }: Reading,
  assumed: readonly string[],
): Promise<Omit<Measured, "name">> {
  const { namespace, namespaceSelector, opencost, prices, window = DEFAULT_WINDOW } = request;
  const [label = ""] = request.by;
  const url = opencost && allocationUrl(opencost.replaceAll(CLUSTER_PLACEHOLDER, clusterName));
  const allocations = url
    ? await fetchAllocations({ url, label, window, env: process.env, signal })
    : undefined;
  const measured = await measure(inventory, {
    label,
    preview: request.preview ?? false,
    namespace,
    namespaceSelector,
    allocations,
    rates: prices && { prices, hours: durationMs(window) / 3_600_000 },
    onProgress,
  });
  const assumptions = assumed.map((detail): Warning => ({ reason: "Assumed", detail }));
  return { ...measured, warnings: [...assumptions, ...measured.warnings] };
}

export async function measureCluster(
  cluster: Pick<Cluster, "connection" | "discovery">,
  request: CostRequest,
  reading: Reading,
): Promise<Measured> {
  const { namespace, preview } = request;
  const { view, assumed } = await openPreview(cluster, { ...reading, allowHidden: true }, [namespace]);
  // Without drafts the report reads labels as they are, so a missing Installation does not matter.
  const told = preview || view.hidden ? assumed : [];
  const measured = await measureInventory(liveInventory(view, namespace), request, reading, told);
  return { ...measured, name: view.installation.settings.cluster.name };
}

export async function measureSaved(
  cluster: SavedCluster,
  request: CostRequest,
  reading: Reading,
): Promise<Measured> {
  const assumed = [...cluster.warnings, ...guessedCounts(cluster)];
  const measured = await measureInventory(savedInventory(cluster), request, reading, assumed);
  return { ...measured, name: cluster.installation.settings.cluster.name };
}

function pricingOf(request: CostRequest): Pricing | undefined {
  const { opencost, prices, window = DEFAULT_WINDOW, currency } = request;
  if (prices) return { source: "Prices", window, currency, hourlyPrices: prices };
  return opencost === undefined ? undefined : { source: "OpenCost", window, currency };
}

export function costReport(
  request: CostRequest,
  measured: readonly Measured[],
  failures: readonly Failure[],
  now: number,
): CostReport {
  const { by, namespace, namespaceSelector, preview = false } = request;
  const pricing = pricingOf(request);
  return buildReport(
    {
      label: by[0] ?? "",
      time: new Date(now).toISOString(),
      scope: { namespace, namespaceSelector: namespaceSelector && formatSelector(namespaceSelector) },
      preview,
      pricing,
      basis: request.basis ?? (pricing ? "cost" : "objects"),
      failures,
    },
    measured,
  );
}
