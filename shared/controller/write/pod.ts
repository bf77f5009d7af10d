import { withoutSharedClaims } from "../../core/ledger/managed-fields.js";
import { metadataMutation } from "../../core/ledger/mutation.js";
import type { Stored } from "../read/ledgers.js";
import { guardedPatch, takeBack } from "./patch.js";
import { type Applied, type ApplyContext, intentOf, refuse, type Write } from "./write.js";

/** One patch, with the ledger inside. */
export async function writePod(context: ApplyContext, write: Write, stored: Stored): Promise<Applied> {
  const { view, reader, dryRun } = context;
  if (write.plan.patch === undefined || (!dryRun && (await context.isPaused())))
    return { outcome: "Unchanged" };
  const target = { view, resource: write.resource, object: stored.object };
  const intent = intentOf(stored, write, write.plan.patch);
  const patch = { ...write.plan.patch, managedFields: withoutSharedClaims(stored.object) };
  if (dryRun || context.admission.mutates) {
    const mutation = metadataMutation(intent, await guardedPatch(target, patch, { dryRun: true }));
    if (mutation) return refuse(context, write.plan, mutation, "Rejected");
    if (dryRun) return { outcome: "Patched" };
  }
  const object = await guardedPatch(target, patch);
  const mutation = metadataMutation(intent, object);
  if (mutation === undefined) return { outcome: "Patched" };
  await takeBack({ ...target, object }, mutation, intent, reader);
  return refuse(context, write.plan, mutation, "Reverted");
}
