import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { renderLines } from "../../../functions/cli/output.js";
import { costLines } from "../../../functions/cli/views/cost.js";
import { costCsv } from "../../../functions/cli/views/cost-csv.js";
import { booked, closedMonth, fleetReport, reportOf, unowned } from "../../support/cost.js";

const golden = (name, text) => expect(text).toMatchFileSnapshot(`../../golden/cost/${name}`);
const text = (report, limit = 20) => renderLines(costLines(report, limit), false);

it("shows a fleet as text, CSV and data", async () => {
  await golden("fleet.txt", text(fleetReport()));
  await golden("fleet.csv", costCsv(fleetReport()));
  await golden("fleet.json.txt", `${JSON.stringify(fleetReport(), null, 2)}\n`);
});

it("shows a closed month beside the one before", async () => {
  await golden("month.txt", text(closedMonth()));
  await golden("month.csv", costCsv(closedMonth()));
  const guide = readFileSync(new URL("../../../docs/guides/showback.md", import.meta.url), "utf8");
  expect(guide).toContain(text(closedMonth()).split("\n\n")[0]);
});

it("shows no change from a window that has no data", () => {
  const earlier = [{ window: "2026-10", partial: true, entries: [] }];
  const report = reportOf({ eu: [booked("a", { cost: 5 })] }, {}, { earlier });
  expect(text(report)).toMatch(
    /^a .* 100.0% +- +- +-$.*Previous is October 2026, for which data is missing/ms,
  );
  expect(parse(costCsv(report), { columns: true })).toMatchObject([{ previous_cost: "", change: "" }]);
});

it("shows no money when it has none, and only the largest workloads", async () => {
  const entries = [
    booked("a", { pods: 57 }),
    booked(unowned("Job/small"), { pods: 3 }),
    booked(unowned("Job/large"), { pods: 40 }),
    booked(unowned("Job/finished"), {}),
  ];
  const report = reportOf({ eu: entries }, { pricing: undefined, basis: "objects", preview: true });
  await golden("unpriced.txt", text(report, 1));
  expect(JSON.stringify(report)).not.toContain('"cost"');
});

it("never rounds coverage up to 100, and has none for nothing", () => {
  const entries = [booked("a", { cost: 999_999 }), booked(unowned("Pod/x"), { cost: 0.01 })];
  expect(reportOf({ eu: entries }).coverage).toEqual({ cost: 99.99 });
  expect(text(reportOf({ eu: [] }))).toContain("Coverage: unknown");
});

it("lets no control character reach a terminal", () => {
  const entries = [
    booked("\x1b[2J", { cost: 1 }),
    booked(unowned("Pod/\x07", { detail: "a\rb\u202e" }), { cost: 1 }),
  ];
  for (const print of [text, costCsv]) {
    expect(print(reportOf({ eu: entries })).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
});

it("writes no cell that a spreadsheet would run, and keeps a value's zeros", () => {
  const values = ["=1+1", "+1", "-1+1", "@A1", '",=1', "00420"];
  const entries = values.map((value, index) => booked(value, { pods: 1, cost: -index }));
  const rows = parse(costCsv(reportOf({ eu: entries })), { columns: true });
  expect(rows.map(({ value }) => value)).toEqual(["'=1+1", "'+1", "'-1+1", "'@A1", '",=1', "00420"]);
  expect(rows.at(-1)).toMatchObject({ label: "cost-center=00420", cost: "-5" });
});
