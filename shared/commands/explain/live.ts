// Reads from a cluster what `explain` needs, and writes nothing.

import type { Cluster } from "../../controller/read/cluster.js";
import { withHolds } from "../../controller/read/holds.js";
import { createReader } from "../../controller/read/reader.js";
import { typedResource } from "../../controller/read/typed-kind.js";
import { UserError } from "../../core/errors.js";
import { formatKind, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { targetKind } from "../../core/policy/fields.js";
import { failureOf } from "../../kube/errors.js";
import { getObject } from "../../kube/objects.js";
import { doubtsAbout } from "../plan/hidden.js";
import { openPreview } from "../plan/live.js";
import { type Explanation, explain } from "./explain.js";

export interface Question {
  /** As a kubectl user types it. */
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
  /** Policies to take as applied: each replaces the cluster's of the same name. */
  readonly policies?: readonly KubeObject[];
  readonly tables?: readonly KubeObject[];
}

/** Undefined if the object does not exist. */
export async function explainObject(
  cluster: Omit<Cluster, "name">,
  resource: Resource,
  question: Omit<Question, "kind">,
): Promise<{ readonly object: KubeObject; readonly explanation: Explanation } | undefined> {
  const { name, policies, tables } = question;
  if (!targetKind.safeParse(formatKind(resource)).success)
    throw new UserError(`a ${resource.kind} is never a target of podmark, so there is nothing to explain`);
  const namespace = resource.namespaced ? question.namespace : undefined;
  const request = { policies, tables, allowHidden: true, mustBeInstalled: true };
  const places = namespace === undefined ? [] : [namespace];
  const { view: drafted, assumed } = await openPreview(cluster, request, places);
  // With files, the question is what they would do once they are let through.
  const view = policies?.length || tables?.length ? drafted : await withHolds(drafted, namespace);
  const reader = createReader(view);
  const object = await getObject(cluster.connection, reader.targets(resource, namespace), name).catch(
    (error: unknown) => {
      if (view.hidden === undefined || failureOf(error) !== "Forbidden") throw error;
      throw new UserError(`you may not read ${resource.kind}/${name}; ask an administrator to explain it`);
    },
  );
  if (object === undefined) return undefined;
  const attached = await reader.ledgers.attach(object);
  const { result } = await reader.compute((from) => explain(view.policies, attached, from));
  const detail = reader.ledgers.warning();
  const problems: Explanation["problems"] = detail
    ? [...result.problems, { reason: "SourceUnknown", detail }]
    : result.problems;
  const warnings = [...assumed, ...doubtsAbout(attached, result, view).map((doubt) => doubt.detail)];
  return {
    object,
    explanation: { ...result, problems, ...(view.hidden && { hidden: view.hidden, warnings }) },
  };
}

export async function explainLive(cluster: Omit<Cluster, "name">, question: Question): Promise<Explanation> {
  const resource = await typedResource(cluster.discovery, question.kind);
  const found = await explainObject(cluster, resource, question);
  if (found !== undefined) return found.explanation;
  const where = resource.namespaced
    ? ` in the namespace ${question.namespace}; check the name and -n`
    : "; check the name";
  throw new UserError(`${resource.kind}/${question.name} does not exist${where}`);
}
