// A cost report, from the request to the result. The command and the web view both call these.
import type { Cluster } from "../../controller/read/cluster.js";
import { formatSelector } from "../../core/object/selector.js";
import { type ClusterPreviewRequest, openPreview } from "../plan/live.js";
import type { SavedCluster } from "../plan/saved-cluster.js";
import { bill } from "./bill.js";
import { billedBooks, billedDefaults } from "./billed.js";
import { stillOpen } from "./completeness.js";
import { liveInventory } from "./live.js";
import { type Inventory, measure, type Today, withDefaults } from "./measure.js";
import { allocationUrl, CLUSTER_PLACEHOLDER, fetchDays } from "./opencost.js";
import { type Bill, buildReport, type Measured } from "./report.js";
import { type CostRequest, windowOf } from "./request.js";
import { guessedCounts, savedInventory } from "./saved.js";
import type { CostReport, Failure, Pricing, Warning } from "./types.js";
import { DEFAULT_WINDOW, elapsed, isMonth, isToDate, periodOf, type Window, windowBefore } from "./window.js";

export { type CostRequest, checkCostRequest, checkFleetSize } from "./request.js";

/** `clusterName` fills the placeholder. Give each cluster of a fleet the same `at`, so that their windows agree. */
export type MeasureOptions = ClusterPreviewRequest & { readonly signal: AbortSignal };

function measureToday(
  inventory: Inventory,
  request: CostRequest,
  options: MeasureOptions,
  window: Window,
): Promise<Today> {
  const {
    by: [label = "", ...others],
    preview = false,
    prices,
    opencost,
  } = request;
  return measure(inventory, {
    ...request,
    label,
    others,
    preview,
    match: opencost !== undefined,
    rates: prices && { prices, hours: (window.end - window.start) / 3_600_000 },
    onProgress: options.onProgress,
  });
}

function pastEstimate({ prices }: CostRequest, { text, end }: Window, now: number): Warning[] {
  const detail = `--price knows only today's requests, so this is not what ${text} cost; for that, use --opencost`;
  return prices && isMonth(text) && end <= now ? [{ reason: "Assumed", detail }] : [];
}

async function measureInventory(
  inventory: Inventory,
  given: CostRequest,
  options: MeasureOptions,
  assumed: readonly string[],
): Promise<Omit<Measured, "name">> {
  const request = { ...given, selector: given.selector?.length ? given.selector : undefined };
  const { by, selector = [], opencost, shareIdle, earlier: count = 0 } = request;
  const { clusterName = "", signal, at: now = Date.now() } = options;
  const window = windowOf(request, now);
  // As billed, no object is even listed.
  const today =
    request.attribute === "as-billed" ? undefined : await measureToday(inventory, request, options, window);
  const warnings = today
    ? [
        ...assumed.map((detail): Warning => ({ reason: "Assumed", detail })),
        ...pastEstimate(request, window, now),
        ...today.warnings,
      ]
    : [];
  if (opencost === undefined) return { entries: today?.entries ?? [], warnings };

  const url = allocationUrl(opencost.replaceAll(CLUSTER_PLACEHOLDER, clusterName));
  const labels = [...new Set([...by, ...selector.map(({ key }) => key)])];
  const defaults = withDefaults(by, inventory.policies);
  const billFor = (each: Window, entries?: Today["entries"]): Promise<Bill> =>
    bill(fetchDays({ url, labels, span: elapsed(each, now), env: process.env, signal }), {
      window: each,
      now,
      books: today?.books ?? billedBooks(by, request),
      entries,
      shareIdle,
      needsNamespaces: !today && request.namespaceSelector !== undefined,
      // To move costs is what a preview is for.
      watched: request.preview ? new Map() : defaults,
    });
  const { entries, period, partial, warnings: doubts } = await billFor(window, today?.entries);
  const earlier: Bill[] = [];
  for (let each = windowBefore(window); earlier.length < count; each = windowBefore(each))
    earlier.push(await billFor(each));
  return {
    entries,
    period,
    partial,
    asked: periodOf(window),
    earlier: count > 0 ? earlier : undefined,
    warnings: [
      ...warnings,
      ...(isToDate(window.text) && count === 0 ? [] : stillOpen(window, now)),
      ...doubts,
      ...(today ? [] : billedDefaults(entries, defaults)),
      // The nearest is the one that is compared. The others only say whether they are `partial`.
      ...(earlier[0]?.warnings ?? []).map((each) => ({
        ...each,
        detail: `in the window before, ${each.detail}`,
      })),
    ],
  };
}

export async function measureCluster(
  cluster: Pick<Cluster, "connection" | "discovery">,
  request: CostRequest,
  options: MeasureOptions,
): Promise<Measured> {
  const { namespace, preview } = request;
  const { view, assumed } = await openPreview(cluster, { ...options, allowHidden: true }, [namespace]);
  // Without drafts the report reads labels as they are, so a missing Installation does not matter.
  const told = preview || view.hidden ? assumed : [];
  const measured = await measureInventory(liveInventory(view, namespace), request, options, told);
  return { ...measured, name: view.installation.settings.cluster.name };
}

export async function measureSaved(
  cluster: SavedCluster,
  request: CostRequest,
  options: MeasureOptions,
): Promise<Measured> {
  const assumed = [...cluster.warnings, ...guessedCounts(cluster)];
  const measured = await measureInventory(savedInventory(cluster), request, options, assumed);
  return { ...measured, name: cluster.installation.settings.cluster.name };
}

function pricingOf(request: CostRequest, [first]: readonly Measured[]): Pricing | undefined {
  const { opencost, prices, window = DEFAULT_WINDOW, currency, attribute = "as-today", shareIdle } = request;
  if (prices) return { source: "Prices", window, currency, hourlyPrices: prices };
  if (opencost === undefined) return undefined;
  return { source: "OpenCost", window, period: first?.asked, currency, attribute, shareIdle };
}

export function costReport(
  request: CostRequest,
  measured: readonly Measured[],
  failures: readonly Failure[],
  now: number,
): CostReport {
  const { by, namespace, namespaceSelector, selector = [], preview = false } = request;
  const pricing = pricingOf(request, measured);
  return buildReport(
    {
      label: by[0] ?? "",
      labels: by.length > 1 ? by : undefined,
      time: new Date(now).toISOString(),
      scope: {
        namespace,
        namespaceSelector: namespaceSelector && formatSelector(namespaceSelector),
        selector: formatSelector(selector) || undefined,
      },
      preview,
      pricing,
      basis: request.basis ?? (pricing ? "cost" : "objects"),
      failures,
    },
    measured,
  );
}
