// A table may hold a megabyte, so the archive keeps only the rows that were looked up. Pure.
import { type Answer, queryKey, type RowQuery } from "../../core/input/reader.js";
import type { RecordedSource } from "./records.js";

/** Tells apart the rows of one table, which `queryKey` does not. */
export function sourceKey(query: RecordedSource["query"]): string {
  const { row } = query;
  return queryKey(query) + (row ? JSON.stringify([row.file, row.keyColumn, row.valueColumn, row.key]) : "");
}

export function recordRow(query: RowQuery, answer: Answer<string>): RecordedSource {
  if (answer.state !== "Unknown") return { query, found: answer.state === "Found" ? answer.value : null };
  return answer.cause === "TableMissing" ? { query, objects: [] } : { query, error: answer.message };
}
