// The preview of a cluster. It only ever reads.

import pLimit from "p-limit";
import { type Cluster, type View, withPolicies } from "../../controller/read/cluster.js";
import { createReader } from "../../controller/read/reader.js";
import { CONCURRENCY } from "../../controller/reconcile/pass.js";
import { survey } from "../../controller/reconcile/survey.js";
import type { Planned } from "../../controller/reconcile/target.js";
import { messageOf } from "../../core/errors.js";
import { formatKind, POD } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { SELECTING_KINDS } from "../../core/object/pod-selectors.js";
import { selects } from "../../core/object/selector.js";
import type { Settings } from "../../core/policy/installation.js";
import { policyId } from "../../core/policy/parse.js";
import type { Collection, Connection } from "../../kube/api.js";
import { failureOf, isTransient } from "../../kube/errors.js";
import { listAll } from "../../kube/objects.js";
import { accountForHidden, assumeInstallation } from "./hidden.js";
import { previewObject } from "./object.js";
import {
  defaultInstallation,
  finish,
  gather,
  namespacesOf,
  overlay,
  type PreviewRequest,
  startGathering,
} from "./preview.js";
import { scopeOf } from "./scope.js";
import { indexSelectors, type Selectors } from "./selectors.js";
import type { Preview } from "./types.js";
import { type Places, readVisible, type VisibleOptions } from "./visible.js";

export interface ClusterPreviewRequest extends PreviewRequest, VisibleOptions {
  /** Where to look instead, if no scope was asked for and the user may not list cluster-wide. */
  readonly fallbackNamespace?: string;
  /** What to name the cluster after, if podmark is not installed there. */
  readonly clusterName?: string;
  /** A name and labels to take as the cluster's. */
  readonly cluster?: Settings["cluster"];
  /** The ids of policies to take as deleted. */
  readonly removed?: readonly string[];
  onProgress?(planned: number): void;
  /** Sees every object, also those that the preview leaves out since they are in sync. */
  onPlanned?(planned: Planned): void;
}

export async function readSelectors(
  connection: Connection,
  namespace: string | undefined,
  signal?: AbortSignal,
): Promise<Selectors> {
  const unknown: string[] = [];
  async function list(collection: Collection): Promise<KubeObject[]> {
    try {
      return await listAll(connection, collection, signal);
    } catch (error) {
      if (isTransient(error)) throw error;
      const where = collection.namespace === undefined ? "across namespaces" : `in ${collection.namespace}`;
      const cause = failureOf(error) === "Forbidden" ? "you may not list them" : messageOf(error);
      unknown.push(`the effect on ${collection.resource.plural} ${where} is unknown: ${cause}`);
      return collection.namespace === namespace ? [] : list({ ...collection, namespace });
    }
  }
  const lists = SELECTING_KINDS.map((resource) =>
    // A NetworkPolicy in any namespace can name these Pods as peers.
    list({ resource, namespace: resource.kind === "NetworkPolicy" ? undefined : namespace }),
  );
  return indexSelectors((await Promise.all(lists)).flat(), unknown.sort());
}

/** The cluster with the request's drafts in force, whether or not podmark is installed there. */
export async function openPreview(
  { connection, discovery }: Pick<Cluster, "connection" | "discovery">,
  request: ClusterPreviewRequest,
  places: Places,
): Promise<{ view: View; assumed: string[] }> {
  const { signal, at: now = Date.now(), removed = [], tables } = request;
  const { installation: found, manifests: stored, hidden } = await readVisible(connection, places, request);
  const manifests = overlay(stored, request.policies).filter((each) => !removed.includes(policyId(each)));
  const isHidden = hidden?.includes("Installation");
  const known = found ?? defaultInstallation(request.clusterName);
  const base = isHidden ? await assumeInstallation(connection, known, { manifests, places, signal }) : known;
  const { cluster = base.settings.cluster } = request;
  const installation = { ...base, settings: { ...base.settings, cluster } };
  const { view, assumed } = accountForHidden(
    await withPolicies(
      { connection, catalog: discovery.catalog(signal), installation, now, tables, hidden, signal },
      manifests,
    ),
    request.policies,
  );
  if (found === undefined && !isHidden) {
    assumed.push(
      `podmark is not installed in this cluster, so this assumes default settings${request.cluster ? "" : " and no cluster labels"}`,
    );
  }
  return { view, assumed };
}

/** What `run` would do. It reads a page at a time, and keeps only the objects that it will report. */
export async function previewCluster(
  { connection, discovery }: Pick<Cluster, "connection" | "discovery">,
  request: ClusterPreviewRequest = {},
): Promise<Preview> {
  const { signal, fallbackNamespace, selector = [] } = request;
  const gathered = startGathering();
  let namespaces = namespacesOf(request);
  if (namespaces === undefined) {
    const scope = await scopeOf({ connection, namespace: fallbackNamespace }, request, "Pods and policies");
    if (scope.namespace !== undefined) namespaces = [scope.namespace];
    gathered.warnings.push(...scope.warnings);
  }
  const places = namespaces ?? [undefined];
  const { view, assumed } = await openPreview({ connection, discovery }, request, places);
  const { installation } = view;
  gathered.warnings.push(...assumed);
  const reader = createReader(view);
  const limit = pLimit(CONCURRENCY);

  for (const namespace of places) {
    let selectors: Promise<Selectors> | undefined;
    const add = async ({ object, plan }: Planned): Promise<void> => {
      if (object.kind === POD.kind && plan.patch?.labels) {
        selectors ??= readSelectors(connection, namespace, signal);
      }
      const known = (await selectors) ?? indexSelectors([]);
      const { result } = await reader.compute((from) => previewObject(object, plan, from, known));
      gather(gathered, object, plan, result);
      request.onPlanned?.({ object, plan });
    };
    // Whole objects, since a Pod's spec tells which keys its containers read.
    for await (const page of survey(view, { namespace, reader, whole: true })) {
      if ("skipped" in page) {
        const { reason, kind, detail } = page.skipped;
        if (!gathered.findings.some((finding) => finding.detail === detail)) {
          gathered.findings.push({ reason, kind: formatKind(kind), detail });
        }
        continue;
      }
      const chosen = page.items.filter(({ object }) => selects(selector, object.metadata.labels));
      await limit.map(chosen, add);
      request.onProgress?.(gathered.planned);
    }
  }
  const warning = reader.ledgers.warning();
  if (warning) gathered.warnings.push(warning);
  const { now, policies, hidden } = view;
  return { ...finish({ request, installation, now, policies, namespaces }, gathered), hidden };
}
