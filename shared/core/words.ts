// Counts and long values in a sentence. The web view's page imports this too.

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;
}

/** Cuts a value short for people, since an annotation can hold 256 KiB. */
export function shorten(value = "", most = 60): string {
  return value.length > most ? `${value.slice(0, most)}...` : value;
}

/** Rounded down, so that 100% means all. */
export function percent(part: number, whole: number): string {
  return `${Math.floor((100 * part) / Math.max(whole, 1))}%`;
}

export function describeAge(time: string, now: number): string {
  const seconds = Math.max(0, Math.round((now - Date.parse(time)) / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

/** The first few, and how many more there are. */
export function someOf(names: readonly string[], shown = 3): string {
  const more = names.length - shown;
  return names.slice(0, shown).join(", ") + (more > 0 ? ` and ${more.toLocaleString("en-US")} more` : "");
}
