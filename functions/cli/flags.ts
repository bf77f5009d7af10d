// Imported by `--help`, so it stays free of heavy modules.
import { InvalidArgumentError } from "commander";
import { parseSelector } from "../../shared/core/object/label-selector-text.js";
import type { MapName } from "../../shared/core/object/object.js";
import type { Requirement } from "../../shared/core/object/selector.js";
import {
  CLUSTER_NAME_PATTERN,
  isKeyIn,
  isLabelKey,
  isLabelValue,
  KEY_RULE,
  LABEL_VALUE_RULE,
  splitEdit,
} from "../../shared/core/object/syntax.js";
import { DAY_MS, durationMs, MAX_LIFETIME_MS } from "../../shared/core/time/duration.js";

export function parseDuration(text: string): number {
  const ms = durationMs(text);
  if (ms > 0 && ms <= DAY_MS) return ms;
  throw new InvalidArgumentError("Write it like 90s, 10m or 1h30m, from 1s to 24h.");
}

/** How long a key stays. */
export function parseLifetime(text: string): number {
  const ms = durationMs(text);
  if (ms > 0 && ms <= MAX_LIFETIME_MS) return ms;
  throw new InvalidArgumentError("Write it like 90m, 4h or 1d12h, from 1s to 366d.");
}

export const DEFAULT_PARALLEL = 8;

export function parseCount(least: number, most?: number): (text: string) => number {
  return (text) => {
    const count = Number(text);
    if (/^\d{1,9}$/.test(text) && count >= least && count <= (most ?? count)) return count;
    throw new InvalidArgumentError(`Give a whole number from ${least}${most ? ` to ${most}` : ""}.`);
  };
}

export function parseLabelSelector(text: string): Requirement[] {
  const requirements = parseSelector(text);
  if (requirements !== undefined) return requirements;
  throw new InvalidArgumentError("Write it like app=web,tier!=db,env in (prod,staging),team,!legacy.");
}

export function parseLabelKey(text: string): string {
  if (isLabelKey(text)) return text;
  throw new InvalidArgumentError(`A label's key is ${KEY_RULE}.`);
}

export function parseClusterName(text: string): string {
  if (!CLUSTER_NAME_PATTERN.test(text)) throw new InvalidArgumentError(`Use ${LABEL_VALUE_RULE}.`);
  return text;
}

export function parseServiceAccount(text: string): { namespace: string; name: string } {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)$/.exec(text) ?? [];
  if (namespace === undefined || name === undefined)
    throw new InvalidArgumentError("Write it as NAMESPACE/NAME.");
  return { namespace, name };
}

export type LabelEdits = Readonly<Record<string, string | null>>;

/** `KEY=VALUE` sets and `KEY-` removes, as in `kubectl label`. */
function parseEdit(map: MapName, text: string): [key: string, value: string | null] {
  const [key = "", value = null] = splitEdit(text) ?? [];
  if (key === "") throw new InvalidArgumentError("Write KEY=VALUE, or KEY- to remove one.");
  if (!isKeyIn(map, key)) throw new InvalidArgumentError(`A key is ${KEY_RULE}.`);
  return [key, value];
}

export function collectAnnotation(text: string, edits: LabelEdits = {}): LabelEdits {
  const [key, value] = parseEdit("annotations", text);
  return { ...edits, [key]: value };
}

export function collectLabel(text: string, edits: LabelEdits = {}): LabelEdits {
  const [key, value] = parseEdit("labels", text);
  if (/,.*[=-]/.test(value ?? ""))
    throw new InvalidArgumentError("Give one label, and repeat the flag for each other.");
  if (!isLabelValue(value ?? "")) throw new InvalidArgumentError(`A value is ${LABEL_VALUE_RULE}.`);
  return { ...edits, [key]: value };
}

export interface ListenAddress {
  /** Absent: all interfaces. */
  readonly host?: string;
  readonly port: number;
}

export function parseListen(text: string): ListenAddress {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:]+)\]|([^:]*)):(\d{1,5})$/i.exec(text) ?? [];
  if (!(Number(port) <= 65_535))
    throw new InvalidArgumentError("Write HOST:PORT, or :PORT for all interfaces.");
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

/** Gives it with no trailing slash. The API server takes no user, query or fragment. */
export function parseWebhookUrl(text: string): string {
  if (!/^https:\/\/[^\s/?#@][^\s?#@]*$/.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError("Write it like https://HOST:PORT, with no user, query or fragment.");
  return text.replace(/\/+$/, "");
}

/** Parses an age, which unlike an interval may be given in days. */
export function parseAge(text: string): number {
  if (/^[1-9]\d{0,4}[smhd]$/.test(text)) return durationMs(text);
  throw new InvalidArgumentError("Write it like 90m, 12h or 30d.");
}

export type Time = { readonly at: number } | { readonly ago: number };

/** Without a zone it is UTC, as are the archive's names and all that is printed. */
export function parseTime(text: string): Time {
  if (/^\d+[smhd]$/.test(text)) return { ago: parseAge(text) };
  return { at: parseInstant(text, "2026-12-01, 2026-12-01T09:30, 12h or 7d") };
}

export function parseInstant(text: string, examples: string): number {
  const [, day, time = "T00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const at = day === undefined ? Number.NaN : Date.parse(day + time + zone);
  // Date.parse takes 30 February for a day in March.
  if (!Number.isNaN(at) && new Date(`${day}T00:00Z`).toISOString().startsWith(`${day}`)) return at;
  throw new InvalidArgumentError(`Write it like ${examples}.`);
}

/** kubectl takes `-n` before the command, but commander needs it after, so this moves it there. */
export function namespaceLast(args: readonly string[]): string[] {
  const rest = [...args];
  const globals: string[] = [];
  const moved: string[] = [];
  for (;;) {
    const [flag = ""] = rest;
    const width = ["-n", "--namespace", "--context", "--kubeconfig"].includes(flag) ? 2 : 1;
    if (/^(-n|--namespace(=|$))/.test(flag)) moved.push(...rest.splice(0, width));
    else if (/^--(context|kubeconfig)(=|$)/.test(flag)) globals.push(...rest.splice(0, width));
    else break;
  }
  return [...globals, ...rest.toSpliced(rest.includes("--") ? rest.indexOf("--") : rest.length, 0, ...moved)];
}
