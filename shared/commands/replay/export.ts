// One decision as manifests that `plan --objects` takes.

import { type Filter, readDecisions } from "../../controller/archive/filter.js";
import { merged } from "../../controller/archive/parts.js";
import type { Archive, Coverage } from "../../controller/archive/read.js";
import { archiveReader, manifestOf, policyCache } from "../../controller/archive/reader.js";
import type { BatchRecord, DecisionRecord, RecordedObject } from "../../controller/archive/records.js";
import { sourceKey } from "../../controller/archive/rows.js";
import { UserError } from "../../core/errors.js";
import { queryKey } from "../../core/input/reader.js";
import { type Read, traced } from "../../core/input/trace.js";
import type { FieldPath } from "../../core/object/field-path.js";
import { type KubeObject, kindOf } from "../../core/object/object.js";
import { plan } from "../../core/plan/plan.js";
import { API_VERSION } from "../../core/policy/fields.js";
import { INSTALLATION, INSTALLATION_NAME, UNINSTALLING } from "../../core/policy/installation.js";
import { parsePolicy } from "../../core/policy/parse.js";
import { tableFrom } from "./tables.js";

export interface Exported {
  readonly decision: DecisionRecord;
  readonly policies: readonly KubeObject[];
  /** The target, its sources and the Installation. */
  readonly objects: readonly KubeObject[];
  /** Why a plan from the files may differ from the recorded one. */
  readonly warnings: readonly string[];
  readonly archive: Coverage;
}

/** A copy of `root` with `value` at `path`. */
function withValue(root: unknown, [step, ...rest]: FieldPath, value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === "number") {
    const list: unknown[] = Array.isArray(root) ? root : [];
    const at = (index: number): unknown =>
      index === step ? withValue(list[step], rest, value) : list[index];
    return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) => at(index) ?? null);
  }
  const map = new Map(typeof root === "object" && root !== null ? Object.entries(root) : []);
  return Object.fromEntries(map.set(step, withValue(map.get(step), rest, value)));
}

function manifestFrom({ fields = [], parts = [], ...object }: RecordedObject): KubeObject {
  const filled = (start: object, values: typeof fields): unknown =>
    values
      .filter(({ path, value }) => value !== undefined && path.length > 0)
      .toSorted((a, b) => a.path.length - b.path.length)
      .reduce((root: unknown, { path, value }) => withValue(root, path, value), start);
  return merged(filled(object, fields), filled({}, parts)) as KubeObject;
}

/** Without its definition, `plan` would put an object of a cluster-scoped custom kind in a namespace. */
function scopeOf(object: KubeObject): KubeObject[] {
  const { kind, group } = kindOf(object);
  if (object.metadata.namespace !== undefined || group === "") return [];
  const metadata = { name: `${kind.toLowerCase()}.${group}` };
  const spec = { group, scope: "Cluster", names: { kind } };
  return [{ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata, spec }];
}

/** A table for each ConfigMap, with the rows whose `sourceKey` is among `asked`. */
function tablesOf({ data }: BatchRecord, asked: ReadonlySet<string>): KubeObject[] {
  const rows = data.sources
    .filter((source) => "found" in source)
    .filter(({ query }) => asked.has(sourceKey(query)));
  const tables = new Set(rows.map(({ query }) => queryKey(query)));
  return [...tables].map((table) => tableFrom(rows.filter(({ query }) => queryKey(query) === table)));
}

function exportOne(decision: DecisionRecord, batch: BatchRecord): Omit<Exported, "archive"> {
  const { settings, uninstalling, policies, plannedAt } = batch.data;
  const { object, rejections = [] } = decision.data;
  const reads: Read[] = [];
  const replayed = plan(policyCache()(batch), object, traced(archiveReader(batch), reads), rejections);

  const objects = new Map<string | undefined, KubeObject>([[object.metadata.uid, object]]);
  const warnings = new Set(
    rejections.map(({ key }) => `the API server rejected ${key}, which files cannot say`),
  );
  for (const { verb, query, answer } of reads) {
    if (answer.state === "Unknown" && answer.cause !== "TableMissing")
      warnings.add(`${query.kind} could not be read at the time: ${answer.message}`);
    if (answer.state !== "Found" || verb === "row") continue;
    for (const each of verb === "get" ? [answer.value] : answer.value) {
      const { uid } = each.metadata;
      // A list holds less of an object than a read by name.
      if (!objects.has(uid) || (verb === "get" && uid !== object.metadata.uid)) objects.set(uid, each);
    }
  }
  if (plannedAt !== undefined) warnings.add(`a policy has a window, so give plan --at ${plannedAt}`);
  const asked = new Set(reads.map(({ query }) => sourceKey(query)));
  for (const { key } of replayed.keys.filter((each) => each.unrecorded))
    warnings.add(`${key} depends on a redacted value`);
  for (const policy of policies) {
    if (policy.problems && parsePolicy(manifestOf(policy), settings).valid)
      warnings.add(`policy ${policy.name} was invalid in that cluster: ${policy.problems.join("; ")}`);
  }
  const annotations = uninstalling ? { [UNINSTALLING]: "true" } : undefined;
  const metadata = { name: INSTALLATION_NAME, annotations };
  const installation = { apiVersion: API_VERSION, kind: INSTALLATION.kind, metadata, spec: settings };
  const manifests = [...objects.values()].map((each) => manifestFrom(each as RecordedObject));
  return {
    decision,
    policies: policies.map(manifestOf),
    objects: [...manifests, ...manifests.flatMap(scopeOf), ...tablesOf(batch, asked), installation],
    warnings: [...warnings],
  };
}

/** The filter must leave exactly one decision. */
export async function exportDecision(archive: Archive, filter: Filter): Promise<Exported> {
  let last: [DecisionRecord, BatchRecord] | undefined;
  let count = 0;
  const coverage = await readDecisions(archive, filter, (decision, batch) => {
    last = [decision, batch];
    count++;
  });
  if (last === undefined) {
    const damage = coverage.damaged > 0 ? ", though parts of the archive could not be read" : "";
    throw new UserError(`no decision matches${damage}; \`podmark history\` shows the ids of an object's`);
  }
  if (count > 1) {
    throw new UserError(
      `${count} decisions match, and --export takes one; name it, such as --decision ${last[0].id}`,
    );
  }
  return { ...exportOne(...last), archive: coverage };
}
