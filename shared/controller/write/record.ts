// What podmark notes in the Installation's status before it writes, so that it can always clean up.

import { settableKeys } from "../../core/ledger/trust.js";
import { formatKind, POD, type Resource } from "../../core/object/kind.js";
import { own } from "../../core/object/object.js";
import { INSTALLATION, INSTALLATION_NAME } from "../../core/policy/installation.js";
import { LEDGER } from "../../core/policy/ledger-schema.js";
import type { Clock } from "../../core/time/clock.js";
import { onFailure } from "../../kube/errors.js";
import { mergePatch } from "../../kube/objects.js";
import type { View } from "../read/cluster.js";

export interface RecordContext {
  readonly view: View;
  readonly clock: Clock;
  /** The notes of this batch, so that each is sent once. */
  readonly recorded: Map<string, Promise<unknown>>;
}

async function record(
  { view: { connection, signal }, clock, recorded }: RecordContext,
  statusAt: (time: string) => object,
): Promise<void> {
  const id = JSON.stringify(statusAt(""));
  const address = { resource: INSTALLATION, name: INSTALLATION_NAME, subresource: "status" };
  const status = statusAt(new Date(clock.now()).toISOString());
  if (!recorded.has(id)) recorded.set(id, mergePatch(connection, address, { status }, { signal }));
  await recorded.get(id);
}

/** Runs before the first write to a kind, so that its ledgers are found even when no policy names it. */
export async function recordKind(context: RecordContext, resource: Resource): Promise<void> {
  const { installation, policies } = context.view;
  const kind = formatKind(resource);
  if (policies.length === 0 || kind === POD.kind || installation.writtenKinds.includes(kind)) return;
  await record(context, (time) => ({ kinds: { [kind]: time } }));
}

/** Runs before the first companion is written. `uninstall` works without an Installation. */
export async function recordCompanions(context: RecordContext): Promise<void> {
  if (context.view.installation.hasCompanions) return;
  await record(context, (time) => ({ ledgers: time })).catch(onFailure("NotFound"));
}

/** Runs before a batch, so that a ledger is still believed after the policy that set its keys is gone. */
export async function recordKeys(context: RecordContext): Promise<void> {
  const { installation, policies, catalog } = context.view;
  const settable = settableKeys(policies, installation);
  // The record would have gaps, so it starts again when `tenants.keys` is next narrowed.
  if (settable.length === 0 && installation.knownKeys) return record(context, () => ({ keys: null }));
  const keys = settable.filter((key) => !own(installation.knownKeys, key));
  // Older CRDs lack the Ledger, and would drop this field.
  if (keys.length === 0 || (await catalog.resolve(LEDGER)).found !== "one") return;
  await record(context, (time) => ({ keys: Object.fromEntries(keys.map((key) => [key, time])) }));
}
