// The words for a key's state, which the terminal and the web view share.

import type { KeyPlan, Reason } from "../../../shared/core/plan/types.js";
import { shorten } from "../../../shared/core/words.js";

const SETTLED: Partial<Record<Reason, string>> = {
  InSync: "set by podmark",
  AlreadySet: "already right; it is not podmark's, and outlives the policy",
  SetAtCreation: "set by podmark while the Pod was created; it stays for the life of the Pod",
  Released: "no longer podmark's, and no policy wants it",
};

export function shown(value: string): string {
  return value === "" ? '""' : shorten(value, 80);
}

export function pending({ action, new: value = "", reason }: KeyPlan): string {
  const why = reason === "Withdrawn" ? ", since no policy wants it now" : "";
  if (action === "Remove") return `remove${why}`;
  return `${action === "Restore" ? "restore" : "set to"} ${shown(value)}${why}`;
}

export function settled({ reason, old }: KeyPlan): string {
  return reason === "InSync" && old === undefined ? "kept off by podmark" : (SETTLED[reason] ?? reason);
}
