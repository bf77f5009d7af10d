// What the writes to Pods and to other kinds have in common.

import { UserError } from "../../core/errors.js";
import { type SplitPatch, splitPatch } from "../../core/ledger/companion.js";
import { isEmpty, LEDGER_KEY, ledgerAfter, ledgerText } from "../../core/ledger/ledger.js";
import type { Intent, Mutation } from "../../core/ledger/mutation.js";
import type { Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import type { MetadataPatch, Plan, Rejection } from "../../core/plan/types.js";
import type { Stored } from "../read/ledgers.js";
import type { ClusterReader } from "../read/reader.js";
import type { RecordContext } from "./record.js";

/** What the writes of one batch share. */
export interface ApplyContext extends RecordContext {
  readonly reader: ClusterReader;
  readonly dryRun: boolean;
  isPaused(): Promise<boolean>;
  /** Admission is known to alter podmark's keys here, so Pods get a dry run first too. */
  readonly admission: { mutates: boolean };
}

export interface Write {
  readonly resource: Resource;
  /** As the planner saw it. */
  readonly object: KubeObject;
  readonly plan: Plan;
  /** Plans the same object again, leaving out these keys too. */
  replan(without: readonly Rejection[]): Promise<Plan>;
}

export type Applied =
  | { readonly outcome: "Patched" | "Unchanged" | "Gone" }
  /** Nothing was written, because of these keys. */
  | { readonly outcome: "Rejected"; readonly rejections: readonly Rejection[] }
  /** The patch landed, and these keys were taken back. */
  | { readonly outcome: "Reverted"; readonly rejections: readonly Rejection[] }
  | { readonly outcome: "Denied" | "Failed"; readonly error: unknown };

/** What a plan asks of the object itself, and of its companion if it has one. */
export function shareOut(stored: Stored, planned: KubeObject, { patch }: Plan): Partial<SplitPatch> {
  return stored.external ? splitPatch(stored.object, planned, patch) : { patch };
}

export function intentOf(stored: Stored, { object, plan }: Write, patch: MetadataPatch): Intent {
  const after = ledgerAfter(object, plan.patch);
  const kept = stored.external || isEmpty(after) ? undefined : ledgerText(stored.object);
  const sent = patch.annotations?.[LEDGER_KEY];
  const annotation = sent === undefined ? kept : (sent ?? undefined);
  return { keys: plan.keys, before: ledgerAfter(object), after, annotation };
}

/** Blames the altered keys or, if the patch does not even touch them all, every key that it changes. */
export function refuse(
  context: ApplyContext,
  { keys }: Plan,
  mutation: Mutation,
  outcome: "Rejected" | "Reverted",
): Applied {
  const { message, keys: altered } = mutation;
  context.admission.mutates ||= altered.length > 0 || mutation.lostLedger === true;
  const changes = keys.filter(({ action }) => action !== "None");
  const blamed = altered.length > 0 && altered.every((key) => changes.includes(key)) ? altered : changes;
  if (blamed.length === 0) return { outcome: "Denied", error: new UserError(message) };
  return { outcome, rejections: blamed.map(({ map, key }) => ({ map, key, message, reason: "Mutated" })) };
}
