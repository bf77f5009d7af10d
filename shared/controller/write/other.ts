// A write to any kind but Pod takes these steps:
//
//   1. a dry run, which shows whether admission would change more than podmark asks for;
//   2. the companion, with the keys to come as pending, so that a crash cannot orphan one;
//   3. the patch;
//   4. the companion again, settled;
//   5. where someone uses server-side apply, a patch that drops podmark's claims from managedFields.
//      Claims on keys that they have applied too go earlier, before step 2.

import { isDeepStrictEqual } from "node:util";
import { specOf } from "../../core/ledger/companion.js";
import { isEmpty, ledgerAfter } from "../../core/ledger/ledger.js";
import { withoutAnyClaims, withoutSharedClaims } from "../../core/ledger/managed-fields.js";
import { metadataMutation } from "../../core/ledger/mutation.js";
import type { KubeObject } from "../../core/object/object.js";
import { onFailure } from "../../kube/errors.js";
import type { Stored } from "../read/ledgers.js";
import { followUp, guardedPatch, preview, readWhole, type Target, takeBack } from "./patch.js";
import { recordCompanions, recordKind } from "./record.js";
import { type Applied, type ApplyContext, intentOf, refuse, shareOut, type Write } from "./write.js";

async function dropClaims(target: Target): Promise<void> {
  if (withoutAnyClaims(target.object) === undefined) return;
  await followUp(target, async (current) => {
    const managedFields = withoutAnyClaims(current.object);
    if (managedFields && !(await preview(current, { managedFields })))
      await guardedPatch(current, { managedFields });
    // The keys are in place either way, so a refusal is left for the next pass to try again.
  }).catch(onFailure("Rejected"));
}

/** Comes before the companion forgets a key that someone has applied too. With podmark's claim, it would stay for ever. */
async function dropSharedClaims(target: Target): Promise<Target> {
  const managedFields = withoutSharedClaims(target.object);
  async function drop(): Promise<KubeObject | undefined> {
    if (managedFields === undefined || (await preview(target, { managedFields }))) return undefined;
    return guardedPatch(target, { managedFields }, { whole: true });
  }
  return { ...target, object: (await drop().catch(onFailure("Rejected"))) ?? target.object };
}

export async function writeOther(context: ApplyContext, write: Write, stored: Stored): Promise<Applied> {
  const { view, reader, dryRun } = context;
  const { resource, object, plan } = write;
  const { patch, ahead, settled } = shareOut(stored, object, plan);
  const moves = !isDeepStrictEqual(specOf(stored.companion), settled);
  // With nothing planned, a ledger may still have to move to its companion, or claims be dropped.
  const isTidy = !moves && (isEmpty(ledgerAfter(object)) || withoutAnyClaims(object) === undefined);
  const outcome = plan.patch === undefined ? "Unchanged" : "Patched";
  if (plan.patch === undefined && (isTidy || dryRun || plan.keys.length === 0)) return { outcome };

  if (!dryRun && (await context.isPaused())) return { outcome: "Unchanged" };
  let target = await readWhole({ view, resource, object: stored.object });
  const intent = patch && intentOf(stored, write, patch);
  const foreseen = patch && (await preview(target, patch, intent));
  if (foreseen) return refuse(context, plan, foreseen, "Rejected");
  if (dryRun) return { outcome };

  await recordKind(context, resource);
  if (moves && settled) await recordCompanions(context);
  if (moves) target = await dropSharedClaims(target);
  let { companion } = stored;
  if (patch && intent) {
    if (moves) companion = await reader.ledgers.save(object, ahead, companion);
    target = { ...target, object: await guardedPatch(target, patch, { whole: true }) };
    const mutation = metadataMutation(intent, target.object);
    if (mutation) {
      await takeBack(target, mutation, intent, reader);
      return refuse(context, plan, mutation, "Reverted");
    }
  }
  if (moves) await reader.ledgers.save(object, settled, companion);
  await dropClaims(target);
  return { outcome };
}
