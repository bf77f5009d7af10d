import { backoffMs } from "../../core/time/backoff.js";
import { ApiError } from "../../kube/errors.js";

/** Deliveries of one message before it is dead-lettered. The waits between them add up to 15 seconds. */
export const MAX_ATTEMPTS = 5;
const BACKOFF = { firstMs: 1000, maxMs: 60_000 };

/** 1, 2, 4, 8, or longer if the server asked for it. */
export function retrySeconds(attempt: number, error?: unknown): number {
  const asked = error instanceof ApiError ? Math.ceil(error.retryAfterSeconds ?? 0) : 0;
  return Math.max(backoffMs(BACKOFF, attempt - 1), Math.min(asked * 1000, BACKOFF.maxMs)) / 1000;
}
