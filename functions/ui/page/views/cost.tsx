import type { ReactNode } from "react";
import { Link } from "wouter";
import { comparedRows, comparedTotal, rowName } from "../../../../shared/commands/cost/rows.js";
import type { CostReport, Row } from "../../../../shared/commands/cost/types.js";
import { add, BASES, NOTHING } from "../../../../shared/commands/cost/usage.js";
import { DEFAULT_WINDOW, isToDate } from "../../../../shared/commands/cost/window.js";
import { plural } from "../../../../shared/core/words.js";
import {
  BASIS_NOUNS,
  changeCells,
  changeHeaders,
  columnsOf,
  coverageWords,
  formatAmount,
  formatCoverage,
  formatShare,
  labelWords,
  moneyWords,
  windowWords,
} from "../../../cli/views/cost-words.js";
import type { Replies } from "../../replies.js";
import { useFilters, useLinks, useParam } from "../address.js";
import { answered, useApi, useSettings } from "../api.js";
import { Choice, type Options, TextField } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Badge, Card, type Figure, Figures, Page, Some, Table } from "../parts/layout.js";
import { Empty, FromClusters, Message, ReadAt } from "../parts/states.js";
import { ByCluster, ByPeriod, ByValue } from "./cost-charts.js";

/** The labels that may name who pays, likeliest first. */
const PAYERS: readonly RegExp[] = [/cost/i, /team|owner/i];

const ATTRIBUTIONS: Options = [
  ["", "as-today"],
  ["as-billed", "as-billed"],
];

const IDLE: Options = [
  ["", "apart"],
  ["shared", "shared out"],
];

function windowsFor(hasHistory: boolean): Options {
  const now = new Date();
  const months = Array.from({ length: 12 }, (_, back) =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back - 1)).toISOString().slice(0, 7),
  );
  return ["1d", "7d", "30d", ...(hasHistory ? ["month", ...months] : [])].map((each) => [
    each,
    windowWords(each),
  ]);
}

function labelsIn(reply: Replies["policies"] | undefined): string[] {
  const rules = answered(reply?.clusters ?? []).flatMap(({ value }) =>
    value.policies.flatMap(({ does }) => does?.rules ?? []),
  );
  return [
    ...new Set(rules.filter(({ verb, map }) => verb === "Sets" && map === "labels").map(({ key }) => key)),
  ];
}

function download(csv: string, { label, pricing, time }: CostReport): void {
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  const name = `cost by ${label} ${pricing?.window ?? time.slice(0, 10)}`.replace(/[^\w-]+/g, "-");
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

function figuresOf(report: CostReport): Figure[] {
  const { basis, total, rows, unattributed, pricing, earlier } = report;
  const rest = rows.filter(({ type }) => type === "Unattributed").reduce(add, NOTHING);
  const unit = basis === "cost" && pricing?.currency ? ` ${pricing.currency}` : "";
  const [previous, change = "-", share] = changeCells(report, comparedTotal(report));
  return [
    { name: "Coverage", value: formatCoverage(report, basis), detail: coverageWords(report) },
    {
      name: "Total",
      value: formatAmount(basis, total) + unit,
      detail: basis === "cost" && pricing ? windowWords(pricing.window) : BASIS_NOUNS[basis],
    },
    {
      name: "Unattributed",
      value: formatAmount(basis, rest) + unit,
      detail: `${plural(unattributed.length, "workload")} to fix`,
      tone: unattributed.length > 0 && "warn",
    },
    ...(earlier && !isToDate(pricing?.window ?? "")
      ? [
          {
            name: "Change in cost",
            value: change,
            detail:
              change === "-"
                ? "no data for the window before"
                : `${share === "-" ? "" : `${share} `}from ${previous}`,
          },
        ]
      : []),
  ];
}

function Cells({ of }: { readonly of: readonly string[] }): ReactNode {
  return [...of.entries()].map(([column, text]) => (
    <td key={column} className="figure">
      {text}
    </td>
  ));
}

function selectorOf(
  { value, values = [value ?? null] }: Row,
  { label, labels = [label] }: CostReport,
): string {
  return labels
    .map((key, index) => (values[index] === null ? `!${key}` : `${key}=${values[index]}`))
    .join(",");
}

function Rows({ report }: { readonly report: CostReport }): ReactNode {
  const links = useLinks();
  const { headers, cells } = columnsOf(report);
  const columns = [
    labelWords(report),
    ...[...headers, "Share", ...changeHeaders(report)].map((header) => `#${header}`),
  ];
  return (
    <Some of={comparedRows(report)}>
      {(shown) => (
        <Table label="figures" columns={columns}>
          {shown.map((each) => {
            const { usage: row } = each;
            return (
              <tr key={rowName(row)}>
                <th scope="row">
                  {row.value ? (
                    <Link href={links.view("/objects", { label: selectorOf(row, report) })}>
                      {rowName(row)}
                    </Link>
                  ) : (
                    rowName(row)
                  )}
                </th>
                <Cells of={[...cells(row), formatShare(row, report), ...changeCells(report, each)]} />
              </tr>
            );
          })}
          <tr className="total">
            <th scope="row">Total</th>
            <Cells of={[...cells(report.total), "", ...changeCells(report, comparedTotal(report))]} />
          </tr>
        </Table>
      )}
    </Some>
  );
}

function Fixes({ report }: { readonly report: CostReport }): ReactNode {
  const links = useLinks();
  const { unattributed, basis } = report;
  if (unattributed.length === 0) return <Empty title="Every workload has a value" />;
  return (
    <Some of={unattributed} step={10}>
      {(shown) => (
        <Table
          label="unattributed workloads"
          columns={["Workload", "Why", `#${basis === "cost" ? "Cost" : BASIS_NOUNS[basis]}`]}
          isProse
        >
          {shown.map((each) => {
            const { cluster, namespace, workload, reason, detail, policy } = each;
            return (
              <tr key={`${cluster} ${namespace} ${workload} ${reason}`}>
                <th scope="row">
                  <Link href={links.view("/objects", { q: `${namespace}/ ${workload}` })}>{workload}</Link>
                  <small>{`${cluster} / ${namespace}`}</small>
                </th>
                <td className="wide">
                  <Badge tone="warn">{reason}</Badge>{" "}
                  {policy && <Link href={links.policy(policy)}>{policy}</Link>}
                  <small>
                    <Message text={detail} />
                  </small>
                </td>
                <td className="figure">{formatAmount(basis, each)}</td>
              </tr>
            );
          })}
        </Table>
      )}
    </Some>
  );
}

function Report({ report }: { readonly report: CostReport }): ReactNode {
  if (report.rows.length === 0)
    return <Empty title="Nothing to count here">Clear the filters, or choose another window.</Empty>;
  return (
    <>
      <Figures of={figuresOf(report)} />
      <div className="split">
        <div className="stack">
          <ByValue report={report} />
          {report.earlier && <ByCluster report={report} />}
        </div>
        {report.earlier ? <ByPeriod report={report} /> : <ByCluster report={report} />}
      </div>
      <Card title="To fix" about="The workloads that nobody pays for, largest first.">
        <Fixes report={report} />
      </Card>
      <Card title="Figures" about={moneyWords(report)}>
        <Rows report={report} />
      </Card>
    </>
  );
}

export default function Cost(): ReactNode {
  const { money, ...settings } = useSettings();
  const filters = useFilters();
  const [chosen, setBy] = useParam("by");
  const [window, setWindow] = useParam("window");
  const [measure, setBasis] = useParam("basis");
  const [attribute, setAttribute] = useParam("attribute");
  // As billed, there is nothing but cost.
  const basis = attribute ? undefined : measure;
  const [idle, setIdle] = useParam("idle");
  const policies = useApi("policies", { cluster: filters.cluster, namespace: filters.namespace });
  const labels = labelsIn(policies.data);
  const likeliest = PAYERS.flatMap((pattern) => labels.filter((key) => pattern.test(key)))[0] ?? "team";
  const by = chosen ?? settings.by ?? (policies.isPending ? undefined : likeliest);
  const query = useApi(
    "cost",
    { ...filters, by, window, basis, attribute, idle },
    { enabled: by !== undefined },
  );
  const { data } = query;
  const isWhole = data?.clusters.every(({ state }) => state !== "Loading");
  const bases = BASES.filter((each) => money || each !== "cost").map(
    (each, index) => [index === 0 ? "" : each, BASIS_NOUNS[each]] as const,
  );
  return (
    <Page
      title="Cost"
      about={
        money ? (
          "Who pays, and what nobody pays for."
        ) : (
          <Message text="Who holds what. For money, start `podmark ui --opencost URL`, or give it --price." />
        )
      }
      actions={
        <button type="button" disabled={!isWhole} onClick={() => data && download(data.csv, data.report)}>
          <Icon name="download" /> Download CSV
        </button>
      }
    >
      <div className="controls">
        <TextField label="Group by" placeholder="team,env" value={by} suggestions={labels} onChange={setBy} />
        {money && (
          <Choice
            label="Window"
            value={window ?? DEFAULT_WINDOW}
            options={windowsFor(money === "OpenCost")}
            onChange={setWindow}
          />
        )}
        {!attribute && <Choice label="Measure" value={basis} options={bases} onChange={setBasis} />}
        {money === "OpenCost" && (
          <>
            <Choice label="Attribute" value={attribute} options={ATTRIBUTIONS} onChange={setAttribute} />
            <Choice label="Idle cost" value={idle} options={IDLE} onChange={setIdle} />
          </>
        )}
      </div>
      <FromClusters query={query} tone="warn">
        {({ report, clusters }) => (
          <>
            <Report report={report} />
            <ReadAt of={clusters} />
          </>
        )}
      </FromClusters>
    </Page>
  );
}
