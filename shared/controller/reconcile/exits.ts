import { POD, SERVICE } from "../../core/object/kind.js";
import { isKind, nameOf } from "../../core/object/object.js";
import { SELECTING_KINDS } from "../../core/object/pod-selectors.js";
import { formatSelector, selects } from "../../core/object/selector.js";
import { relabel, selectorsIn } from "../../core/plan/selector-guard.js";
import type { Pass } from "./pass.js";
import { recordWarning } from "./pass.js";
import type { Decision } from "./target.js";

/** Records a Warning on each Service, NetworkPolicy and disruption budget that these writes took Pods out of. Never throws. */
export async function warnOfExits(pass: Pass, decisions: readonly Decision[]): Promise<void> {
  const { view, reader, log, namespace } = pass;
  const moves = decisions
    .filter(({ outcome, object, plan }) => outcome === "Patched" && plan.patch?.labels && isKind(POD, object))
    .map(({ object, plan }) => ({
      object,
      changes: plan.keys.filter(({ map, action }) => map === "labels" && action !== "None"),
    }));
  // A Service selects by equality alone, so no Pod leaves one by gaining a label.
  const onlyAdds = moves.every(({ changes }) => changes.every(({ old }) => old === undefined));
  const guarded: readonly string[] = view.installation.settings.guardSelectors ?? [];
  const kinds = SELECTING_KINDS.filter(
    (kind) => !guarded.includes(kind.kind) && !(onlyAdds && kind === SERVICE),
  );
  if (moves.length === 0) return;
  // Kind by kind, since an older chart grants the right on Services alone.
  const { result } = await reader.compute((from) =>
    kinds.map((kind) => selectorsIn(namespace, [kind], from)),
  );

  for (const { controller, selector } of result.flatMap((fences) => ("reason" in fences ? [] : fences))) {
    const left = moves.filter(
      ({ object: { metadata }, changes }) =>
        selects(selector, metadata.labels) && !selects(selector, relabel(metadata.labels ?? {}, changes)),
    );
    const [first] = left;
    if (first === undefined) continue;
    const cause = first.changes.find(({ key }) => selector.some((each) => each.key === key));
    const message =
      `${nameOf(first.object)}${left.length > 1 ? ` and ${left.length - 1} more` : ""} left the selector of ` +
      `${nameOf(controller)} (${formatSelector(selector)}) when label ${cause?.key} of policy ${cause?.policy} changed; ` +
      "to refuse such changes, set guardSelectors in the Installation";
    log.warn({ reason: "LeftSelector", object: nameOf(controller), count: left.length }, message);
    await recordWarning(pass, { object: controller, reason: "LeftSelector", message });
  }
}
