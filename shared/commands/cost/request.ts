// What a cost report is asked for, and the combinations that make no sense.
import { UserError } from "../../core/errors.js";
import { isLabelKey, KEY_RULE } from "../../core/object/syntax.js";
import type { Scope } from "./billed.js";
import { allocationUrl, CLUSTER_PLACEHOLDER } from "./opencost.js";
import type { Attribution, Basis, Prices } from "./types.js";
import { DEFAULT_WINDOW, isLength, isMonth, parseWindow, WINDOW_FORMS, type Window } from "./window.js";

const MAX_EARLIER = 24;

export interface CostRequest extends Scope {
  /** The first label names who pays, and decides the coverage. The others split its rows. */
  readonly by: readonly string[];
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
  /** How many windows before the chosen one to add. Only OpenCost has any. */
  readonly earlier?: number;
}

export function windowOf({ window: text = DEFAULT_WINDOW }: CostRequest, now: number): Window {
  const window = parseWindow(text, now);
  if (window === undefined)
    throw new UserError(`--window ${text} is no window; write it like ${WINDOW_FORMS}`);
  return window;
}

function checkLabels({ by }: CostRequest): void {
  if (by.length === 0 || !by.every(isLabelKey)) throw new UserError(`--by needs a label's key: ${KEY_RULE}`);
  const twice = by.find((label, index) => by.indexOf(label) !== index);
  if (twice !== undefined) throw new UserError(`--by names ${twice} twice; give each label once`);
}

function checkBilled({ opencost, preview, basis = "cost" }: CostRequest): void {
  const refuse = (why: string): never => {
    throw new UserError(`--attribute as-billed uses only what OpenCost recorded, ${why}`);
  };
  if (opencost === undefined) refuse("so it needs --opencost; --price knows only today's requests");
  if (preview) refuse("which no draft can change; leave out -f, or use as-today");
  if (basis !== "cost") refuse(`while --basis ${basis} measures today's objects; leave it out`);
}

export function checkCostRequest(request: CostRequest, now: number = Date.now()): void {
  const { opencost, prices, window, currency, basis, earlier = 0 } = request;
  checkLabels(request);
  const { text, start } = windowOf(request, now);
  if (request.attribute === "as-billed") checkBilled(request);
  if (request.shareIdle && opencost === undefined)
    throw new UserError("--share-idle needs --opencost, since only OpenCost knows what is idle");
  if (!Number.isInteger(earlier) || earlier < 0 || earlier > MAX_EARLIER)
    throw new UserError(`cannot add ${earlier} earlier windows; ask for 0 to ${MAX_EARLIER}`);
  const forMoney =
    (window && "--window") || (currency && "--currency") || (basis === "cost" && "--basis cost");
  if (forMoney && opencost === undefined && prices === undefined)
    throw new UserError(`${forMoney} needs costs, and podmark knows no prices; add --opencost or --price`);
  if (prices && !isLength(text) && !isMonth(text))
    throw new UserError(
      `--price knows only today's requests, not ${text}; give --window a length, such as 30d, or a month to estimate, such as 2026-11`,
    );
  if (opencost === undefined) return;
  allocationUrl(opencost.replaceAll(CLUSTER_PLACEHOLDER, "cluster"));
  if (start > now)
    throw new UserError(`--window ${text} has not begun; choose an earlier one, or estimate it with --price`);
}

/** Throws if one OpenCost would be counted for each of several clusters. */
export function checkFleetSize({ opencost }: Pick<CostRequest, "opencost">, clusters: number): void {
  if (clusters > 1 && opencost?.includes(CLUSTER_PLACEHOLDER) === false) {
    throw new UserError(
      `one --opencost for ${clusters} clusters would count its costs for each; put ${CLUSTER_PLACEHOLDER} in the URL where they differ`,
    );
  }
}
