// Goes through the Pods of a cluster or of saved manifests, and keeps none of them. It only ever reads.

import { type Cluster, type View, withPolicies } from "../../controller/read/cluster.js";
import { visitTargets } from "../../controller/reconcile/survey.js";
import { UserError } from "../../core/errors.js";
import { loadEngineFor } from "../../core/expression/load.js";
import type { Reader } from "../../core/input/reader.js";
import { POD } from "../../core/object/kind.js";
import { isKind, type KubeObject } from "../../core/object/object.js";
import { selects } from "../../core/object/selector.js";
import type { Policy } from "../../core/policy/policy.js";
import { type ClusterPreviewRequest, openPreview } from "../plan/live.js";
import { defaultInstallation } from "../plan/preview.js";
import { openSaved } from "../plan/saved-cluster.js";

/** One round over the Pods. */
export interface Round<T> {
  /** Policies to take as applied. */
  readonly drafts?: readonly KubeObject[];
  /** Pure, since it runs again when a source has been read. */
  look(pod: KubeObject, reader: Reader, policies: readonly Policy[]): T;
  count(result: T, cluster?: string): void;
}

/** Gives warnings. */
export type Pods = <T>(round: Round<T>) => Promise<string[]>;

type Site = Pick<Cluster, "connection" | "discovery">;

/** Before podmark is installed, no role mentions its kinds, so even a user who may view everything is refused them. */
async function open(site: Site, request: ClusterPreviewRequest): Promise<{ view: View; assumed: string[] }> {
  const { policies = [], namespace, clusterName, signal } = request;
  try {
    return await openPreview(site, { ...request, allowHidden: true }, [namespace]);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const [catalog, installation] = [site.discovery.catalog(signal), defaultInstallation(clusterName)];
    const bare = { connection: site.connection, catalog, installation, now: Date.now(), signal };
    return {
      view: await withPolicies(bare, policies),
      assumed: [`other policies are left out: ${error.message}`],
    };
  }
}

export function livePods(site: Site, request: ClusterPreviewRequest): Pods {
  return async ({ drafts, look, count }) => {
    const { namespace, selector = [] } = request;
    const { view, assumed } = await open(site, { ...request, policies: drafts });
    const pages = visitTargets(view, { namespace, kinds: [POD] }, async (pod, reader) =>
      selects(selector, pod.metadata.labels)
        ? [await reader.compute((from) => look(pod, from, view.policies))]
        : [],
    );
    let seen = 0;
    for await (const page of pages) {
      if ("skipped" in page)
        throw new UserError(`${page.skipped.detail}. Ask for that right, or narrow it with -n`);
      for (const { result } of page.items.flat()) count(result);
      seen += page.items.length;
      request.onProgress?.(seen);
    }
    // Without drafts, keys are read as they are, so podmark's own settings do not matter.
    return drafts ? assumed : [];
  };
}

export function savedPods(saved: readonly KubeObject[], namespace: string | undefined): Pods {
  return async ({ drafts = [], look, count }) => {
    await loadEngineFor(drafts);
    const namespaces = namespace === undefined ? undefined : [namespace];
    const { subjects, policies } = openSaved(saved, { policies: drafts, namespace, namespaces });
    const pods = subjects.filter(({ object }) => isKind(POD, object));
    for (const { object, reader } of pods) count(look(object, reader, policies));
    const built = pods.some(({ workload }) => workload !== undefined);
    return built ? ["a workload with no Pods in the files counts as one Pod, built from its template"] : [];
  };
}
