import { UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { plural } from "../../core/words.js";
import { checkDocument, problemAt } from "../check.js";
import { inFileOrder, listProblems, type Problem, type Problems } from "../problem.js";
import { readDocuments, type SavedDocument } from "../read.js";
import { principalOf, sharedWith } from "./principals.js";
import { entrySchema, type FleetEntry, MAX_CLUSTERS, outlineSchema } from "./schema.js";

/** A Fleet file whose top level is valid. The whole file is valid if `rejected` is empty. */
export interface FleetReading {
  readonly clusters: readonly FleetEntry[];
  readonly rejected: readonly RejectedEntry[];
}

export interface RejectedEntry extends Problems {
  readonly name: string | undefined;
}

function readEntries(document: SavedDocument, values: readonly unknown[]): FleetReading {
  const clusters: FleetEntry[] = [];
  const rejected: RejectedEntry[] = [];
  const lines = new Map<string, number>();
  const holders = new Map<string, string>();
  for (const [index, value] of values.entries()) {
    const path = ["clusters", index];
    const namePath = [...path, "name"];
    const name = document.written(namePath);
    const checked = checkDocument(document, entrySchema, { path, value });
    const problems = "problems" in checked ? [...checked.problems] : [];
    const first = name === undefined ? undefined : lines.get(name);
    if (first !== undefined) {
      const message = `${JSON.stringify(name)} is already the name on line ${first}; give each cluster its own`;
      problems.push(problemAt(document, namePath, message));
    } else if (name) {
      lines.set(name, document.locate(namePath).line);
    }
    const principal = "value" in checked ? principalOf(checked.value) : undefined;
    if (principal !== undefined && name !== undefined) {
      const holder = holders.get(principal.id);
      if (holder === undefined) holders.set(principal.id, name);
      else problems.push(problemAt(document, [...path, ...principal.path], sharedWith(holder)));
    }
    if ("value" in checked && problems.length === 0) clusters.push(checked.value);
    else rejected.push({ name, problems });
  }
  // Of two entries with one name, neither can be trusted to be the one that was meant.
  const rejectedNames = new Set(rejected.map(({ name }) => name));
  return { clusters: clusters.filter(({ name }) => !rejectedNames.has(name)), rejected };
}

/** For a reader that can go on without the entries that are wrong. */
export function readFleet(file: string, bytes: Uint8Array): FleetReading | Problems {
  const read = readDocuments(file, bytes);
  if ("problems" in read) return read;
  const [document, second] = read.documents;
  if (document === undefined) {
    return { problems: [{ file, line: 1, message: "the file is empty; add apiVersion, kind and clusters" }] };
  }
  const outline = checkDocument(document, outlineSchema);
  const problems = "problems" in outline ? [...outline.problems] : [];
  if (second) problems.push(problemAt(second, [], "a second document; list every cluster in the first"));
  const values = readPath(document.value, ["clusters"]);
  const reading = readEntries(document, Array.isArray(values) ? values.slice(0, MAX_CLUSTERS) : []);
  return problems.length === 0 ? reading : { problems: inFileOrder([...problems, ...problemsOf(reading)]) };
}

export function problemsOf(reading: FleetReading | Problems): readonly Problem[] {
  if ("problems" in reading) return reading.problems;
  return inFileOrder(reading.rejected.flatMap(({ problems }) => problems));
}

export function invalidFleet(subject: string, problems: readonly Problem[]): UserError {
  const count = plural(problems.length, "problem");
  return new UserError([`${subject} has ${count} to fix:`, ...listProblems(problems)].join("\n  "));
}

/** Throws a `UserError` that lists every problem. `file` is only a name for messages. */
export function parseFleet(file: string, bytes: Uint8Array): Pick<FleetReading, "clusters"> {
  const reading = readFleet(file, bytes);
  if ("clusters" in reading && reading.rejected.length === 0) return { clusters: reading.clusters };
  throw invalidFleet(`The Fleet file ${file}`, problemsOf(reading));
}
