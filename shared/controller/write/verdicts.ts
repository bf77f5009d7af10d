// Remembers which keys the API server refused on an object, so that later passes need no dry run to find them again.
// A write is never skipped because of it: a verdict counts only after the server has refused the patch in the same words.

import { ownershipOf } from "../../core/ledger/ownership.js";
import { digest } from "../../core/object/digest.js";
import type { KubeObject } from "../../core/object/object.js";
import type { KeyPlan } from "../../core/plan/types.js";
import { type Refused, wordingOf } from "./rejections.js";
import type { ApplyContext, Write } from "./write.js";

/** A rule can come to deny fewer keys in the same words, which only another search shows. */
const LIFETIME_MS = 3_600_000;
/** Roughly the bytes for all clusters together. Past it, further objects are searched on each pass. */
const MAX_SIZE = 8 * 2 ** 20;
const OVERHEAD = 200;

/** About one change to one key. */
interface Verdict {
  readonly message: string;
  /** Digests of the refusal of its own dry run, and of the patch that started the search. */
  readonly own: string;
  readonly whole: string;
  /** Whether the server has refused a real write for it. */
  written: boolean;
}

interface Memory {
  readonly state: string;
  readonly expires: number;
  /** By `idOf`. */
  readonly verdicts: Map<string, Verdict>;
  size: number;
}

/** By server and UID, oldest first. */
const memories = new Map<string, Memory>();
let size = 0;

function idOf({ map, key, new: value }: KeyPlan): string {
  return digest(JSON.stringify([map, key, value]));
}

function addressOf({ view }: ApplyContext, { metadata }: KubeObject): string {
  return `${view.connection.server} ${metadata.uid}`;
}

/** Unlike the resourceVersion, it stays the same after a status update, and after podmark's write of the good keys. */
function stateOf(object: KubeObject): string {
  const ownership = ownershipOf(object);
  const { labels, annotations, generation } = ("base" in ownership ? ownership.base : object).metadata;
  return digest(JSON.stringify([labels, annotations, generation]));
}

function forget(address: string): void {
  size -= memories.get(address)?.size ?? 0;
  memories.delete(address);
}

function memoryOf(context: ApplyContext, object: KubeObject): Memory | undefined {
  const address = addressOf(context, object);
  const memory = memories.get(address);
  if (memory === undefined) return undefined;
  if (memory.expires > context.clock.now() && memory.state === stateOf(object)) return memory;
  forget(address);
  return undefined;
}

function verdictsOn(context: ApplyContext, { object, plan }: Write): [KeyPlan, Verdict][] {
  const memory = memoryOf(context, object);
  if (memory === undefined) return [];
  return plan.keys.flatMap((key) => {
    const verdict = key.action === "None" ? undefined : memory.verdicts.get(idOf(key));
    return verdict ? [[key, verdict]] : [];
  });
}

function toRefused([key, { message }]: [KeyPlan, Verdict]): Refused {
  return { keys: [key], message };
}

/** The keys that were found the last time that the server said this. */
export function recall(context: ApplyContext, write: Write, message: string): Refused[] {
  const known = verdictsOn(context, write);
  const wording = digest(wordingOf(message, write.plan.keys));
  // A key that another rule denied is not among these, so the next write shows whether that rule still does.
  const own = known.filter(([, verdict]) => verdict.own === wording);
  const confirmed = own.length > 0 ? own : known.filter(([, verdict]) => verdict.whole === wording);
  for (const [, verdict] of confirmed) verdict.written ||= !context.dryRun;
  return confirmed.map(toRefused);
}

/** The keys for which a real write was refused. Each sweep tries that write again, so a status need not. */
export function recallWritten(context: ApplyContext, write: Write): Refused[] {
  return verdictsOn(context, write)
    .filter(([, verdict]) => verdict.written)
    .map(toRefused);
}

/** Keeps what a search found after the server had refused a patch with `message`. */
export function remember(
  context: ApplyContext,
  { object, plan }: Write,
  message: string,
  found: readonly Refused[],
): void {
  const now = context.clock.now();
  for (const [address, { expires }] of memories) {
    if (expires > now) break;
    forget(address);
  }
  const added = found.reduce(
    (sum, each) => sum + each.message.length + OVERHEAD * each.keys.length,
    OVERHEAD,
  );
  if (size + added > MAX_SIZE) return;
  const memory = memoryOf(context, object) ?? {
    state: stateOf(object),
    expires: now + LIFETIME_MS,
    verdicts: new Map(),
    size: 0,
  };
  const whole = digest(wordingOf(message, plan.keys));
  for (const { keys, message } of found) {
    const own = digest(wordingOf(message, plan.keys));
    for (const key of keys) memory.verdicts.set(idOf(key), { message, own, whole, written: !context.dryRun });
  }
  memories.set(addressOf(context, object), memory);
  memory.size += added;
  size += added;
}
