// The rows that the archive kept of a table, as a table again.

import { stringify } from "csv-stringify/sync";
import type { RecordedSource } from "../../controller/archive/records.js";
import type { RowQuery } from "../../core/input/reader.js";
import { UNRECORDED } from "../../core/input/unrecorded.js";
import { CONFIG_MAP } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { fold } from "../../core/table/sheet.js";

type RecordedRow = Extract<RecordedSource, { found: unknown }>;

function csvOf(rows: readonly (RowQuery["row"] & Pick<RecordedRow, "found">)[]): string {
  const names = rows.flatMap(({ keyColumn, valueColumn }) => [keyColumn, valueColumn]);
  const columns = [...new Map(names.map((name) => [fold(name), name]))];
  const lines = [
    columns.map(([, name]) => name),
    // An empty table would freeze every key.
    columns.map(() => UNRECORDED),
    ...rows.flatMap(({ key, keyColumn, valueColumn, found }) =>
      found === null
        ? []
        : [columns.map(([id]) => (id === fold(valueColumn) ? found : id === fold(keyColumn) ? key : ""))],
    ),
  ];
  return stringify(lines, { quoted: true, quoted_empty: true });
}

/** A ConfigMap that gives the same answers as the recorded one, whose rows these are. */
export function tableFrom(recorded: readonly RecordedRow[]): KubeObject {
  const { name = "", namespace } = recorded[0]?.query ?? {};
  const rows = recorded.flatMap(({ query: { row }, found }) => (row ? { ...row, found } : []));
  // A lookup that names no file reads the only one.
  const only = rows.find(({ file }) => file !== undefined)?.file ?? "table.csv";
  const files = new Set(rows.map(({ file = only }) => file));
  const data = [...files].map((each) => [each, csvOf(rows.filter(({ file = only }) => file === each))]);
  const metadata = { name, namespace };
  return { apiVersion: CONFIG_MAP.version, kind: CONFIG_MAP.kind, metadata, data: Object.fromEntries(data) };
}
