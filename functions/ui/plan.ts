import { focusOn, hasFindings } from "../../shared/commands/plan/focus.js";
import type { Trial } from "../../shared/commands/ui/trial.js";
import { groupBy } from "../../shared/core/group.js";
import { blocksOf, generalLines } from "../cli/views/plan.js";
import type { PlanReply } from "./replies.js";

const MAX_WORKLOADS = 1000;
const MAX_LINKS = 5;

/** With drafts, only what they have a part in. For a stored policy, not what it loses to others by design. */
export function planReply({ preview: whole, coverage }: Trial): PlanReply {
  const preview = whole.given ? focusOn(whole, whole.given) : whole;
  const blocks = blocksOf(preview.objects.filter((each) => whole.given || each.write || hasFindings(each)));
  const reach = preview.objects.flatMap((object) => object.reach);
  return {
    summary: preview.summary,
    warnings: preview.warnings,
    workloads: blocks.slice(0, MAX_WORKLOADS).map(({ group, ...block }) => ({
      ...block,
      objects: group.slice(0, MAX_LINKS).map(({ kind, namespace, name }) => ({ kind, namespace, name })),
    })),
    omitted: Math.max(0, blocks.length - MAX_WORKLOADS),
    general: generalLines(preview),
    reach: groupBy(reach, ({ detail }) => detail).map((same) => ({
      effect: same[0].effect,
      detail: same[0].detail,
      objects: same.length,
    })),
    coverage,
  };
}
