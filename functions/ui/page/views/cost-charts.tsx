// A cost report by value, by cluster and by period.

import type { ReactNode } from "react";
import { rowName, widestPeriod } from "../../../../shared/commands/cost/rows.js";
import type { Basis, Breakdown, CostReport, Row } from "../../../../shared/commands/cost/types.js";
import { AMOUNTS } from "../../../../shared/commands/cost/usage.js";
import { isMonth, parseWindow } from "../../../../shared/commands/cost/window.js";
import {
  BASIS_NOUNS,
  formatAmount,
  formatCoverage,
  labelWords,
  windowWords,
} from "../../../cli/views/cost-words.js";
import { Bars, COLOURS, type Series, SHADES } from "../parts/bars.js";
import { Card, Meter, Some, Table } from "../parts/layout.js";

const MAX_BARS = 12;

const DAYS = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

function amountIn({ rows }: Breakdown, basis: Basis, isCounted: (row: Row) => boolean): number {
  return rows.filter(isCounted).reduce((sum, row) => sum + AMOUNTS[basis](row), 0);
}

/** The largest values have a colour each, and the rest share one. */
function seriesByValue(parts: readonly Breakdown[], basis: Basis): Series[] {
  const values = new Set(
    parts.toReversed().flatMap(({ rows }) => rows.filter(({ type }) => type === "Value").map(rowName)),
  );
  const largest = [...values].slice(0, COLOURS);
  const groups: (readonly [name: string, colour: string, (row: Row) => boolean])[] = [
    ...largest.map((name, index) => [name, String(index), (row: Row) => rowName(row) === name] as const),
    ["Other values", "other", (row) => row.type === "Value" && !largest.includes(rowName(row))],
    ["Unattributed", "unattributed", ({ type }) => type === "Unattributed"],
    ["Unallocated or unmounted", "shade-3", ({ type }) => type === "Unallocated" || type === "Unmounted"],
    ["Idle", "idle", ({ type }) => type === "Idle"],
  ];
  return groups
    .map(([name, colour, isCounted]) => ({
      name,
      colour,
      amounts: parts.map((part) => amountIn(part, basis, isCounted)),
    }))
    .filter(({ amounts }) => amounts.some((amount) => amount !== 0));
}

export function ByValue({ report }: { readonly report: CostReport }): ReactNode {
  const { basis, clusters } = report;
  const values = report.rows.filter(({ type }) => type === "Value");
  const rows = [...values.slice(0, MAX_BARS), ...report.rows.slice(values.length)].filter(
    (row) => AMOUNTS[basis](row) > 0,
  );
  const isSplit = clusters.length > 1 && clusters.length <= SHADES;
  const parts = isSplit ? clusters : [{ ...report, name: "Attributed" }];
  const amountsOf = (part: Breakdown, isWanted: (row: Row) => boolean): number[] =>
    rows.map((row) => (isWanted(row) ? amountIn(part, basis, (each) => rowName(each) === rowName(row)) : 0));
  const series: Series[] = [
    ...parts.map((part, index) => ({
      name: part.name,
      colour: `shade-${index}`,
      amounts: amountsOf(part, ({ type }) => isSplit || type === "Value"),
    })),
    ...(isSplit
      ? []
      : seriesByValue(
          rows.map((row) => ({ ...report, rows: row.type === "Value" ? [] : [row] })),
          basis,
        )),
  ];
  const title = `By ${labelWords(report)}`;
  return (
    <Card
      title={title}
      about={
        values.length > MAX_BARS
          ? `The ${MAX_BARS} values with the most ${BASIS_NOUNS[basis]}.`
          : `The ${BASIS_NOUNS[basis]} of each value.`
      }
    >
      <Bars
        label={`${title}; the table of figures has the same`}
        categories={rows.map((row) => [rowName(row)])}
        series={series}
        isHorizontal
      />
    </Card>
  );
}

export function ByCluster({ report: { clusters, basis } }: { readonly report: CostReport }): ReactNode {
  return (
    <Card title="Coverage by cluster" about={`The share of ${BASIS_NOUNS[basis]} that has a value.`}>
      <Some of={clusters} step={5}>
        {(shown) => (
          <ul className="shares">
            {shown.map((cluster) => {
              const covered = cluster.coverage[basis];
              return (
                <li key={cluster.name}>
                  <span>{cluster.name}</span>
                  <strong>{formatCoverage(cluster, basis)}</strong>
                  <Meter
                    whole={100}
                    parts={
                      covered === undefined
                        ? []
                        : [
                            ["ok", covered],
                            ["warn", 100 - covered],
                          ]
                    }
                  />
                  <small>{formatAmount(basis, cluster.total)} in all</small>
                </li>
              );
            })}
          </ul>
        )}
      </Some>
    </Card>
  );
}

/** Short enough for an axis. */
function periodName(text: string, now: number): string {
  const { start = now, end = now, months } = parseWindow(text, now) ?? {};
  if (months === 1)
    return windowWords(isMonth(text) ? text : new Date(start).toISOString().slice(0, 7)).replace(
      /(?<=^\w{3})\w+/,
      "",
    );
  return DAYS.formatRange(start, end - 1);
}

export function ByPeriod({ report }: { readonly report: CostReport }): ReactNode {
  const { earlier = [], pricing, time } = report;
  const partial = report.clusters.some((cluster) => cluster.partial);
  const periods = [
    { ...report, window: pricing?.window ?? "", period: widestPeriod(report.clusters), partial },
    ...earlier,
  ].reverse();
  const names = periods.map(({ window }) => periodName(window, Date.parse(time)));
  return (
    <Card title="By period" about="This window, and those before it.">
      <Bars
        label="Cost by period; the table below has the totals"
        categories={names.map((name) => [name])}
        series={seriesByValue(periods, "cost")}
      />
      <Table label="periods" columns={["Period", "#Cost", "#Coverage", "Data"]}>
        {periods.map((period, index) => (
          <tr key={period.window}>
            <th scope="row">{names[index]}</th>
            <td className="figure">{formatAmount("cost", period.total)}</td>
            <td className="figure">{formatCoverage(period, "cost")}</td>
            <td className="muted">{period.period ? (period.partial ? "partial" : "whole") : "none"}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
