// Both tools let a rule see what others wrote before it. A policy never sees what podmark wrote.

import type { FieldPath } from "../../core/object/field-path.js";
import { NAMESPACE, NODE, POD } from "../../core/object/kind.js";
import { describeKey } from "../../core/object/object.js";
import { pathOf } from "./key-path.js";
import { type Read, readsOf } from "./reads.js";
import { type Assignment, expressionIn, kindsOf, type Rule } from "./rule.js";
import { makes, stageOf } from "./templates.js";

function shareHome(a: Rule, b: Rule): boolean {
  const [here, there] = [a.home?.namespace, b.home?.namespace];
  return !here || !there || here === there;
}

export function mayMeet(a: Rule, b: Rule): boolean {
  return shareHome(a, b) && kindsOf(a).some((kind) => kindsOf(b).includes(kind));
}

/** Whether `b` patches objects that are made from a template that `a` patches. */
function feeds(a: Rule, b: Rule): boolean {
  return shareHome(a, b) && kindsOf(a).some((kind) => kindsOf(b).some((made) => makes(kind, made)));
}

function covers({ steps, depth }: Read, path: FieldPath): boolean {
  if (steps.length < path.length && depth !== "Whole") return false;
  return path.every((step, index) => typeof steps[index] !== "string" || steps[index] === step);
}

function sees(reader: Rule, read: Read, writer: Rule, written: Assignment): boolean {
  const own = pathOf({ ...written, template: undefined });
  if (read.origin !== "self") {
    const kind = read.origin === "namespace" ? NAMESPACE.kind : read.kind?.kind;
    const isItself = reader.policy === writer.policy && kindsOf(reader).every((each) => each === kind);
    if (!isItself) return kindsOf(writer).includes(kind ?? "") && covers(read, pathOf(written));
  }
  if (written.template && reader !== writer && feeds(writer, reader))
    if (covers(read, own) || covers(read, ["spec", "template", ...own])) return true;
  // A MutatingPolicy is matched once, before its first mutation.
  const isEarlier = writer.order < reader.order && (!reader.isMutation || read.use === "patch");
  return (
    (reader.policy !== writer.policy || isEarlier) && mayMeet(reader, writer) && covers(read, pathOf(written))
  );
}

/** Fixed keys, on objects that are chosen by selectors alone. */
function isPlain(rule: Rule): boolean {
  return (
    !rule.isMutation &&
    !kindsOf(rule).some((kind) => kind === NAMESPACE.kind || kind === NODE.kind) &&
    [...rule.match, ...rule.exclude].every(({ conditions, namespaces }) => !conditions && !namespaces) &&
    rule.assignments.every(({ template, value }) => !template && value !== null && !expressionIn(value))
  );
}

/** Where a priority cannot say which of two rules of one policy wins. */
function disorder(rule: Rule, mine: Assignment, other: Rule, theirs: Assignment): string | undefined {
  if (rule.policy !== other.policy || rule === other || mine.map !== theirs.map || mine.key !== theirs.key)
    return;
  const isBefore = mayMeet(rule, other) ? rule.order < other.order : mine.template && feeds(rule, other);
  if (mine.value === null && !theirs.overwrite && isBefore)
    return `removes ${mine.key}, which ${other.title} then adds if it is absent; make that one rule that overwrites the key`;
  const isRival =
    mine.overwrite === theirs.overwrite && JSON.stringify(mine.value) !== JSON.stringify(theirs.value);
  if (!rule.isMutation && mine.template && isRival && feeds(rule, other))
    return `sets ${mine.key} in a template, and ${other.title} sets it again on what is made from that; keep one of them`;
  return undefined;
}

/** Why each rule cannot be converted beside the others. */
export function cascades(rules: readonly Rule[]): Map<Rule, string[]> {
  const found = new Map(rules.map((rule): [Rule, string[]] => [rule, []]));
  const writes = rules.flatMap((writer) => writer.assignments.map((written) => ({ writer, written })));
  for (const reader of rules)
    for (const { writer, written } of writes) {
      const key = `the ${describeKey(written)}`;
      const read = readsOf(reader).find((each) => sees(reader, each, writer, written));
      const verb = read?.use === "selector" ? "selects by" : "reads";
      // The plain rule goes on working if the other one stays in its tool.
      if (read && isPlain(reader) && !isPlain(writer))
        found
          .get(writer)
          ?.push(`changes ${key}, which ${reader.title} ${verb}; a policy never sees podmark's keys`);
      else if (read)
        found
          .get(reader)
          ?.push(
            `${verb} ${key}, which ${writer === reader ? "it" : writer.title} sets; a policy never sees podmark's keys`,
          );
      for (const mine of reader.assignments) {
        const message = disorder(reader, mine, writer, written);
        if (message) found.get(reader)?.push(message);
      }
    }
  return found;
}

/** The mutations of one policy, in the order in which they reach a Pod. */
export function inStages(rules: readonly Rule[]): Rule[] {
  const span = Math.max(...rules.map(({ order }) => order)) + 1;
  if (!rules.some(({ isMutation, workload }) => isMutation && workload)) return [...rules];
  return rules.map((rule) => ({ ...rule, order: stageOf(rule.workload ?? POD.kind) * span + rule.order }));
}
