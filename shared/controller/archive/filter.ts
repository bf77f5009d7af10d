import { globMatches } from "../../core/object/glob.js";
import { isWordFor } from "../../core/object/kind-words.js";
import { EVENT_TYPES } from "../events/schema.js";
import { type Archive, type Coverage, type Range, readArchive } from "./read.js";
import type { BatchRecord, DecisionRecord, RecordedEvent } from "./records.js";

export interface ObjectName {
  /** As kubectl takes it: in any case, plural or short, with or without its group. Absent: any. */
  readonly kind?: string;
  /** A `*` stands for any run of characters. */
  readonly name: string;
}

/** Every part given must hold. */
export interface Filter extends Range {
  readonly namespace?: string;
  readonly object?: ObjectName;
  /** `NAME`, or `NAMESPACE/NAME` for a namespaced one. */
  readonly policy?: string;
  readonly event?: string;
  readonly decision?: string;
}

/** `subject` is `Kind/name` or `Kind.group/name`. */
export function isNamed(wanted: ObjectName, subject: string): boolean {
  if (!globMatches(wanted.name, subject.slice(subject.indexOf("/") + 1))) return false;
  if (wanted.kind === undefined) return true;
  const [kind = "", ...group] = subject.slice(0, subject.indexOf("/")).split(".");
  const [written = "", ...writtenGroup] = wanted.kind.toLowerCase().split(".");
  return (
    isWordFor(written, kind) && (writtenGroup.length === 0 || writtenGroup.join(".") === group.join("."))
  );
}

export function inRange({ since, until }: Range, time: string): boolean {
  if (since === undefined && until === undefined) return true;
  const at = Date.parse(time);
  return at >= (since ?? -Infinity) && at < (until ?? Infinity);
}

/** The events of a batch that could have led to a decision: those for its object, and for its namespace. */
export function causesOf(batch: BatchRecord, { subject }: DecisionRecord): RecordedEvent[] {
  return batch.data.events.filter(({ type, data }) =>
    type === EVENT_TYPES.target ? `${data.kind}/${data.name}` === subject : type === EVENT_TYPES.namespace,
  );
}

/** The part of a plan that says which policies had a hand in it. */
export function involves(
  { matched, keys, problems }: DecisionRecord["data"]["plan"],
  policy: string,
): boolean {
  return matched.includes(policy) || [...keys, ...problems].some((each) => each.policy === policy);
}

export function readDecisions(
  archive: Archive,
  filter: Filter,
  visit: (decision: DecisionRecord, batch: BatchRecord) => void,
): Promise<Coverage> {
  const { namespace, object, policy, event } = filter;
  return readArchive(archive, filter, ({ batch, decision }) => {
    const passes =
      decision !== undefined &&
      (namespace === undefined || namespace === batch.data.namespace) &&
      (object === undefined || isNamed(object, decision.subject)) &&
      (filter.decision === undefined || filter.decision === decision.id) &&
      (policy === undefined || involves(decision.data.plan, policy)) &&
      (event === undefined || causesOf(batch, decision).some(({ id }) => id === event)) &&
      inRange(filter, decision.time);
    if (passes) visit(decision, batch);
  });
}
