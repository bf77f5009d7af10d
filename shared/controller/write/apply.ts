import { messageOf } from "../../core/errors.js";
import { kindMatches, POD } from "../../core/object/kind.js";
import { failureOf, isTransient } from "../../kube/errors.js";
import { writeOther } from "./other.js";
import { guardedPatch } from "./patch.js";
import { writePod } from "./pod.js";
import { findRejections, type Refused } from "./rejections.js";
import { recall, recallWritten, remember } from "./verdicts.js";
import { type Applied, type ApplyContext, shareOut, type Write } from "./write.js";

function rejected(found: readonly Refused[]): Applied {
  const rejections = found.flatMap(({ keys, message }) =>
    keys.map(({ map, key }) => ({ map, key, message })),
  );
  return { outcome: "Rejected", rejections };
}

async function writeOrFindRejections(context: ApplyContext, write: Write): Promise<Applied> {
  const { resource, object, plan } = write;
  const stored = context.reader.ledgers.storedOf(object);
  const standing = context.dryRun ? recallWritten(context, write) : [];
  if (standing.length > 0) return rejected(standing);
  try {
    return await (kindMatches(POD, resource) ? writePod : writeOther)(context, write, stored);
  } catch (error) {
    if (failureOf(error) === "NotFound") return { outcome: "Gone" };
    if (failureOf(error) !== "Rejected") throw error;
    const known = recall(context, write, messageOf(error));
    if (known.length > 0) return rejected(known);
    const changes = plan.keys.filter((key) => key.action !== "None");
    const found = await findRejections(changes, error, async (without) => {
      const { patch } = shareOut(stored, object, await write.replan(without));
      if (patch)
        await guardedPatch({ view: context.view, resource, object: stored.object }, patch, { dryRun: true });
    });
    if (found.length === 0) throw error;
    remember(context, write, messageOf(error), found);
    return rejected(found);
  }
}

/** Carries one plan out. Never throws. */
export async function applyPlan(context: ApplyContext, write: Write): Promise<Applied> {
  try {
    return await writeOrFindRejections(context, write);
  } catch (error) {
    return { outcome: isTransient(error) ? "Failed" : "Denied", error };
  }
}
