import { isTransient } from "../../kube/errors.js";

/** What a handler makes of one message. */
export type Result =
  | { readonly type: "done" }
  /** Nothing failed, but the message is to come again after a wait. */
  | { readonly type: "requeue-after"; readonly seconds: number }
  /** The message comes again with backoff, until its attempts are used up. */
  | { readonly type: "retry"; readonly error: unknown }
  /** No retry can help, so the message is dead-lettered. */
  | {
      readonly type: "terminal";
      readonly reason: "MalformedEvent" | "UnknownCluster" | "Denied";
      readonly error: unknown;
    };

export const DONE: Result = { type: "done" };

/** Only a transient error is retried. */
export function failed(error: unknown): Result {
  return isTransient(error) ? { type: "retry", error } : { type: "terminal", reason: "Denied", error };
}

/** The first result that is not done, if there is one. */
export function combine(...results: readonly Result[]): Result {
  return results.find(({ type }) => type !== "done") ?? DONE;
}
