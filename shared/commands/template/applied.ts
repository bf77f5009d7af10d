// The template that the user's own apply of a manifest would leave, found by a dry run of that apply.
import { messageOf, UserError } from "../../core/errors.js";
import { isApply } from "../../core/ledger/ownership.js";
import { readPath } from "../../core/object/field-path.js";
import {
  isRecord,
  type KubeObject,
  LAST_APPLIED,
  type ManagedFieldsEntry,
  own,
} from "../../core/object/object.js";
import { selectedKeys } from "../../core/object/selector.js";
import { type PodTemplate, valueIn } from "../../core/template/classify.js";
import { parseJson } from "../../core/text.js";
import type { ApiRequest } from "../../kube/api.js";
import { resourcePath } from "../../kube/objects.js";
import { ownedPart, threeWayPatch } from "./three-way.js";
import { edited, type Run, TEMPLATE_MANAGER, templateOf } from "./workload.js";

function templateFields({ fieldsV1 }: ManagedFieldsEntry): unknown {
  return readPath(fieldsV1, ["f:spec", "f:template"]);
}

/** Of the field managers that wrote containers, the one that owns most of the template. */
function mainWriter(
  live: KubeObject,
  test: (entry: ManagedFieldsEntry) => boolean,
): ManagedFieldsEntry | undefined {
  const size = (entry: ManagedFieldsEntry): number => JSON.stringify(templateFields(entry)).length;
  return live.metadata.managedFields
    ?.filter((entry) => test(entry) && readPath(templateFields(entry), ["f:spec", "f:containers"]))
    .sort((a, b) => size(b) - size(a))[0];
}

/** The template that a client-side apply would treat as the previous one. */
function previousTemplate(live: KubeObject): unknown {
  const lastApplied = own(live.metadata.annotations, LAST_APPLIED);
  if (lastApplied !== undefined) return templateOf(parseJson(lastApplied));
  // Helm keeps its manifest in a Secret, which podmark never reads, so Helm's managed fields are used.
  const helm = mainWriter(live, ({ manager }) => manager === "helm");
  return helm && ownedPart(templateOf(live), templateFields(helm));
}

function serverSideManager(live: KubeObject): string | undefined {
  const manager = mainWriter(live, isApply)?.manager;
  // The server keeps the annotation current for kubectl, so it is right whichever way kubectl ran last.
  return manager === "kubectl" && own(live.metadata.annotations, LAST_APPLIED) ? undefined : manager;
}

function applyRequest(
  live: KubeObject,
  manifest: KubeObject,
  template: PodTemplate,
  fieldManager: string | undefined,
): Pick<ApiRequest, "query" | "headers" | "body"> {
  if (fieldManager === undefined) {
    return {
      query: { fieldManager: TEMPLATE_MANAGER },
      headers: { "content-type": "application/strategic-merge-patch+json" },
      body: { spec: { template: threeWayPatch(previousTemplate(live), template) } },
    };
  }
  const { name, labels, annotations } = manifest.metadata;
  const selector = readPath(live, ["spec", "selector"]);
  const spec = { ...(isRecord(manifest.spec) && manifest.spec), selector, template };
  return {
    query: { fieldManager, force: true },
    headers: { "content-type": "application/apply-patch+yaml" },
    body: { apiVersion: live.apiVersion, kind: live.kind, metadata: { name, labels, annotations }, spec },
  };
}

/** The server puts a dump of the whole patch before the cause. */
export function throwCause(error: unknown): never {
  const cause = /^.*strict decoding error: (.+)$/s.exec(messageOf(error))?.[1];
  throw cause === undefined
    ? error
    : new UserError(`its manifest has ${cause}; check the spelling and the indentation`);
}

export async function templateIfApplied(
  run: Run,
  live: KubeObject,
  manifest: KubeObject,
  fieldManager: string | undefined = serverSideManager(live),
): Promise<PodTemplate> {
  const selectorLabels = (template: PodTemplate): Record<string, string | null> =>
    Object.fromEntries(selectedKeys(live.spec).map((key) => [key, valueIn(template, "labels", key) ?? null]));
  // The server rejects a change to a selector's label, so the dry run keeps the live values for those.
  const written = templateOf(manifest);
  const labels = edited(written, { labels: selectorLabels(templateOf(live)) }).metadata?.labels;
  const sent = { ...written, metadata: { ...written.metadata, labels } };
  const request = applyRequest(live, manifest, sent, fieldManager);
  const { body } = await run.connection
    .request({
      ...request,
      method: "PATCH",
      path: resourcePath(run.resource, run),
      query: { ...request.query, dryRun: "All", fieldValidation: "Strict" },
    })
    .catch(throwCause);
  return edited(templateOf(body), { labels: selectorLabels(written) });
}
