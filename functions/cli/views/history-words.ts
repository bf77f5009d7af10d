// The words for a recorded decision, which the terminal and the web view share.

import type { HistoryChange, TimelineEntry } from "../../../shared/commands/history/history.js";
import { UNRECORDED } from "../../../shared/core/input/unrecorded.js";
import { shorten } from "../../../shared/core/words.js";

export function quote(value: string | undefined): string {
  if (value === undefined || value === UNRECORDED) return value ?? "(none)";
  return `"${shorten(value)}"`;
}

export function causesOf({ events }: Pick<TimelineEntry, "events">): string {
  return [...new Set(events.map(({ cause }) => cause))].join(", ");
}

export function circumstancesOf(change: HistoryChange): string {
  const { wanted, policy, generation, source, reason, losers = [] } = change;
  const parts = [
    reason !== "Wanted" && reason,
    policy && `policy ${policy}${generation === undefined ? "" : ` (generation ${generation})`}`,
    wanted !== undefined && wanted !== change.new && `wants ${quote(wanted)}`,
    source && (source === "fixed" || source === "default" ? `${source} value` : `from ${source}`),
    losers.length > 0 && `over ${losers.join(", ")}`,
  ];
  return parts.filter(Boolean).join(", ");
}
