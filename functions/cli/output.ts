// Commands return data; this is the one place that prints it.
import { styleText } from "node:util";
import { stringify } from "yaml";
import { escapingTags, toJson } from "../../shared/core/escape.js";
import { API_VERSION } from "../../shared/core/policy/fields.js";
import { printable, wantsColour } from "./terminal.js";

export interface OutputFlags {
  readonly output?: "json" | "yaml";
}

export type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Text is escaped when it is printed, and only then coloured, so that no value can smuggle in a colour. */
export type Span = string | { readonly colour: Colour; readonly text: string };
export type Line = Span | readonly Span[];

export function paint(colour: Colour, text: string): Span {
  return { colour, text };
}

function textOf(span: Span): string {
  return printable(typeof span === "string" ? span : span.text);
}

export function renderLines(lines: readonly Line[], coloured: boolean): string {
  const render = (span: Span): string =>
    coloured && typeof span !== "string"
      ? styleText(span.colour, textOf(span), { validateStream: false })
      : textOf(span);
  return lines.map((line) => `${[line].flat().map(render).join("").trimEnd()}\n`).join("");
}

/** Aligns columns as kubectl does. */
export function table(rows: readonly (readonly Span[])[], indent = ""): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries())
      widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  return rows.map((row) => [
    indent,
    ...row.flatMap((cell, column) => [cell, " ".repeat((widths[column] ?? 0) - textOf(cell).length + 3)]),
  ]);
}

/** Quoted as YAML 1.1 needs it, since kubectl and PyYAML read a bare `no` as false. */
export const YAML_OPTIONS = {
  aliasDuplicateObjects: false,
  version: "1.1",
  customTags: escapingTags,
} as const;

export function toYaml(document: object): string {
  return stringify(document, YAML_OPTIONS);
}

/** Prints a result: as text, or with `-o` as versioned data of the given kind. */
export function show(flags: OutputFlags, kind: string, data: object, text: () => readonly Line[]): void {
  const document = { apiVersion: API_VERSION, kind, ...data };
  if (flags.output === "json") process.stdout.write(toJson(document));
  else if (flags.output === "yaml") process.stdout.write(toYaml(document));
  else process.stdout.write(renderLines(text(), wantsColour(process.stdout)));
}

export function warn(message: string): void {
  process.stderr.write(renderLines([[paint("yellow", "warning: "), message]], wantsColour(process.stderr)));
}

export interface Progress {
  update(message: string): void;
  done(): void;
}

/** Silent for work that is quick. Then one line that is rewritten on a terminal, or a line every 5 s. */
export function startProgress(): Progress {
  const live = process.stderr.isTTY && process.env.TERM !== "dumb";
  const intervalMs = live ? 100 : 5000;
  let next = performance.now() + (live ? 500 : 2000);
  let shown = false;
  return {
    update(message) {
      if (performance.now() < next) return;
      next = performance.now() + intervalMs;
      shown = true;
      process.stderr.write(live ? `\r\x1b[K${printable(message)}` : `${printable(message)}\n`);
    },
    done() {
      if (live && shown) process.stderr.write("\r\x1b[K");
    },
  };
}
