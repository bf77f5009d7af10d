// The preview of saved manifests. Pure, given the time.

import { targetKinds } from "../../controller/read/cluster.js";
import { LEDGER_KEY } from "../../core/ledger/ledger.js";
import { POD } from "../../core/object/kind.js";
import { isAnyOf, type KubeObject } from "../../core/object/object.js";
import { SELECTING_KINDS } from "../../core/object/pod-selectors.js";
import { selects } from "../../core/object/selector.js";
import { plan } from "../../core/plan/plan.js";
import { previewObject } from "./object.js";
import { finish, gather, namespacesOf, type PreviewRequest, startGathering } from "./preview.js";
import { ofKinds, openSaved } from "./saved-cluster.js";
import { indexSelectors } from "./selectors.js";
import type { Preview } from "./types.js";

/** What podmark would do in a cluster that held `saved`. Policies and an Installation among them count. */
export function previewSaved(saved: readonly KubeObject[], request: PreviewRequest = {}): Preview {
  const namespaces = namespacesOf(request);
  const { installation, now, policies, objects, subjects, warnings } = openSaved(saved, {
    ...request,
    namespaces,
  });
  const selectors = indexSelectors(ofKinds(objects, SELECTING_KINDS));
  const kinds = targetKinds(policies, installation);
  // Without the Installation's record of written kinds, a ledger is the sign that there are keys to remove.
  const isTarget = (object: KubeObject): boolean =>
    isAnyOf(kinds, object) || Boolean(object.metadata.annotations?.[LEDGER_KEY]);

  const gathered = startGathering();
  for (const { object, reader, workload } of subjects) {
    if (!(workload || isTarget(object)) || !selects(request.selector ?? [], object.metadata.labels)) continue;
    const result = plan(policies, object, reader);
    const preview = previewObject(object, result, reader, selectors);
    gather(gathered, object, result, preview && workload ? { ...preview, standIn: true } : preview);
  }

  const relabelsPods = gathered.objects.some(
    ({ kind, changes }) => kind === POD.kind && changes.some(({ map }) => map === "labels"),
  );
  gathered.warnings.push(...warnings);
  if (relabelsPods && selectors.byKey.size === 0) {
    gathered.warnings.push(
      "the files hold no Service, NetworkPolicy or PodDisruptionBudget that selects by label, so that reach is unknown",
    );
  }
  return finish({ request, installation, now, policies, namespaces }, gathered);
}
