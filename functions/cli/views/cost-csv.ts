// A row for each cluster and value, and no row of totals, so that a pivot table adds up.
import { stringify } from "csv-stringify/sync";
import { comparedRows } from "../../../shared/commands/cost/rows.js";
import type { CostReport, Row } from "../../../shared/commands/cost/types.js";
import { AMOUNTS } from "../../../shared/commands/cost/usage.js";
import { printable } from "../terminal.js";

const FIGURES = "pods claims cpu_cores memory_gib gpus storage_gib cost currency";

/** The first label's columns have no number. */
function suffix(index: number): string {
  return index === 0 ? "" : `_${index + 1}`;
}

function labelCells(labels: readonly string[], { value, values = [value ?? null] }: Row): object {
  return Object.fromEntries(
    values.flatMap((each, index) => [
      // A spreadsheet reads 00420 as 420, quoted or not, and 3-4 as a date. With its key, a value stays text.
      [`label${suffix(index)}`, each && `${labels[index]}=${each}`],
      [`value${suffix(index)}`, each],
    ]),
  );
}

function requestCells(row: Row): object {
  const { pods, claims, gpus } = row;
  const { cpu, memory, storage } = AMOUNTS;
  return { pods, claims, gpus, cpu_cores: cpu(row), memory_gib: memory(row), storage_gib: storage(row) };
}

export function costCsv({
  label,
  labels = [label],
  clusters,
  failures,
  pricing,
  earlier,
}: CostReport): string {
  const records = clusters.flatMap((cluster) =>
    comparedRows(cluster).map(({ usage: row, since }) => ({
      cluster: cluster.name,
      type: row.type,
      ...labelCells(labels, row),
      // As billed they are not known, which is not the same as zero.
      ...(pricing?.attribute !== "as-billed" && requestCells(row)),
      cost: row.cost,
      currency: pricing?.currency,
      shared_idle: row.sharedIdle ?? 0,
      previous_cost: since?.previous,
      change: since?.change,
    })),
  );
  const columns = [
    "cluster",
    "type",
    ...labels.flatMap((_, index) => [`label${suffix(index)}`, `value${suffix(index)}`]),
    ...FIGURES.split(" "),
    ...(pricing?.shareIdle ? ["shared_idle"] : []),
    ...(earlier ? ["previous_cost", "change"] : []),
  ];
  return stringify([...records, ...failures.map(({ name }) => ({ cluster: name, type: "Error" }))], {
    header: true,
    columns,
    quoted_string: true,
    escape_formulas: true,
    cast: {
      string: printable,
      // A negative cost is a number, not a formula.
      number: (amount) => ({ value: String(Number(amount.toFixed(6))), escape_formulas: false }),
    },
  });
}
