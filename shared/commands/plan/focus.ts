// Splits a preview into what some policies have a part in, and the rest.

import { UserError } from "../../core/errors.js";
import { someOf } from "../../core/words.js";
import type { Change, ObjectPreview, Preview, PreviewFinding, Reach } from "./types.js";

/** Policies that back each other up lose keys by design, so that is shown and not counted. */
export function hasFindings({ findings }: ObjectPreview): boolean {
  return findings.some(({ reason }) => reason !== "Outranked");
}

export function countObjects(objects: readonly ObjectPreview[]): { toChange: number; withFindings: number } {
  return {
    toChange: objects.filter(({ write }) => write).length,
    withFindings: objects.filter(hasFindings).length,
  };
}

/** A key goes to one side whole, so that a change stays beside the finding that explains it. */
function partOf(object: ObjectPreview, ids: readonly string[], inside: boolean): ObjectPreview[] {
  const isOurs = (id: string | undefined): boolean => id !== undefined && ids.includes(id);
  const keyOf = ({ map, key }: Change | PreviewFinding | Reach): string => `${map}/${key}`;
  const keys = new Set([
    ...object.changes.filter(({ policy, replaces }) => isOurs(policy) || isOurs(replaces)).map(keyOf),
    ...object.findings.filter(({ policy }) => isOurs(policy)).map(keyOf),
  ]);
  const changes = object.changes.filter((change) => keys.has(keyOf(change)) === inside);
  const findings = object.findings.filter(
    (finding) => (finding.key === undefined ? isOurs(finding.policy) : keys.has(keyOf(finding))) === inside,
  );
  // A selector sees all of a write's labels, so its reach goes with any of them.
  const reach = object.reach.filter((each) =>
    each.key === undefined
      ? changes.some(({ map }) => !each.by || map === "labels")
      : keys.has(keyOf(each)) === inside,
  );
  const write = changes.length > 0 || object.ledgerOf?.some(isOurs) === inside;
  return write || findings.length > 0 ? [{ ...object, write, changes, findings, reach }] : [];
}

/** With `inside` false, the rest. A kind that could not be listed stays inside, since any policy may target it. */
export function focusOn(preview: Preview, ids: readonly string[], inside = true): Preview {
  const objects = preview.objects.flatMap((object) => partOf(object, ids, inside));
  const keeps = ({ policy }: { readonly policy?: string }): boolean =>
    (policy === undefined || ids.includes(policy)) === inside;
  return {
    ...preview,
    summary: { ...preview.summary, ...countObjects(objects) },
    objects,
    findings: preview.findings.filter(keeps),
    noValue: preview.noValue.filter(keeps),
  };
}

/** The policies that have a change or a finding on these objects. */
export function policiesIn(objects: readonly ObjectPreview[]): string[] {
  const named = objects.flatMap(({ changes, findings, ledgerOf = [] }) => [
    ...[...changes, ...findings].flatMap(({ policy }) => policy ?? []),
    ...changes.flatMap(({ replaces }) => replaces ?? []),
    ...ledgerOf,
  ]);
  return [...new Set(named)].sort();
}

/** A mistyped name must not pass for a policy with nothing to do. */
export function requirePolicy(id: string, known: readonly string[]): void {
  if (known.includes(id)) return;
  const namesakes = known.filter((each) => each.endsWith(`/${id}`));
  const choices = [...new Set(namesakes.length > 0 ? namesakes : known)].sort();
  throw new UserError(
    `no policy ${id} is in this plan; ${choices.length > 0 ? `give --policy one of ${someOf(choices, 10)}` : "check -n, or give its file with -f"}`,
  );
}
