// The time that costs are for. `--help` imports this file, so it stays free of heavy modules.

export const DEFAULT_WINDOW = "7d";

export const WINDOW_FORMS = "12h, 30d, 2026-11, lastmonth or 2026-11-01T00:00:00Z,2026-11-16T00:00:00Z";

const NAMED = /^([1-9]\d{0,4}[mhd]|today|yesterday|(last)?(week|month))$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;

export function isWindow(text: string): boolean {
  const times = text.split(",");
  return NAMED.test(text) || (times.length === 2 && times.every((time) => TIME.test(time)));
}
