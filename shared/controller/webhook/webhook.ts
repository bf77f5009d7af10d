import { PROBE_NAME, PROBE_REPLY, WEBHOOK_DEADLINE_MS } from "../../core/admission/registration.js";
import { messageOf } from "../../core/errors.js";
import type { Clock } from "../../core/time/clock.js";
import { unlessAborted } from "../../core/time/deadline.js";
import { createWakeup } from "../../core/time/wakeup.js";
import type { Logger } from "../log.js";
import type { Cluster } from "../read/cluster.js";
import { createWatches } from "../watcher/watches.js";
import { createSourceCache } from "./cache.js";
import { createWebhookMetrics, type WebhookMetrics } from "./metrics.js";
import { watchPolicies } from "./policies.js";
import { type AdmissionRequest, type Review, review } from "./review.js";

/** A rollout of a thousand Pods meets the same problem a thousand times. */
const WARN_EVERY_MS = 1000;
const RETRY_MS = 1000;
const STARTING = "the policies have not been listed yet";

export interface Webhook {
  readonly metrics: WebhookMetrics;
  /** The `response` of an AdmissionReview. It never fails, and never refuses a Pod. */
  answer(request: AdmissionRequest): Promise<object>;
  /** Why Pods should go to another replica, if they should. */
  unready(): string | undefined;
  /** Follows the cluster until `signal` aborts. */
  run(signal: AbortSignal): Promise<void>;
}

export function createWebhook(cluster: Omit<Cluster, "name">, clock: Clock, log: Logger): Webhook {
  const wakeup = createWakeup(clock);
  let crash: { readonly error: unknown } | undefined;
  let problem: string | undefined = STARTING;
  let lastWarning = Number.NEGATIVE_INFINITY;

  const watches = createWatches({
    connection: cluster.connection,
    clock,
    log,
    onChange: () => {},
    onCrash(error) {
      crash = { error };
      wakeup.ring();
    },
  });
  const metrics = createWebhookMetrics(watches.statuses);
  const cache = createSourceCache({ clock, onNewWatch: wakeup.ring, onRead: metrics.read });
  const policies = watchPolicies(cluster, clock, () => {
    // Policies decide how much of an object is read, and whether its companion is.
    cache.clear();
    wakeup.ring();
  });

  const unready = (): string | undefined =>
    problem ?? (policies.isBehind() ? "the policies cannot be watched; see its log" : undefined);

  async function reviewInTime(request: AdmissionRequest): Promise<Review> {
    const loading = policies.inForce();
    if (loading === undefined) throw new Error(STARTING);
    const deadline = new AbortController();
    const { signal } = deadline;
    const cancel = clock.after(WEBHOOK_DEADLINE_MS, () => deadline.abort(new Error("its time ran out")));
    try {
      const { view, admission } = await unlessAborted(loading, signal);
      const present = { ...view, now: clock.now(), catalog: policies.catalog(signal), signal };
      return await review({ view: present, admission }, cache, request);
    } finally {
      cancel();
    }
  }

  function warn({ namespace, object: { kind, metadata } }: AdmissionRequest, cause: string): void {
    if (clock.now() - lastWarning < WARN_EVERY_MS) return;
    lastWarning = clock.now();
    const object = `${kind}/${metadata.name || metadata.generateName}`;
    log.warn({ namespace, object, reason: "MissedCreation" }, `keys are left to the handlers: ${cause}`);
  }

  async function answer(request: AdmissionRequest): Promise<object> {
    const { uid, dryRun, object } = request;
    const kind = object.kind === "Binding" ? "Binding" : "Pod";
    if (dryRun && kind === "Binding" && object.metadata.name === PROBE_NAME) {
      const why = unready();
      return {
        uid,
        allowed: false,
        status: { message: PROBE_REPLY + (why ? `not ready: ${why}` : "ready") },
      };
    }
    const began = performance.now();
    const result = await reviewInTime(request).catch((error: unknown) => warn(request, messageOf(error)));
    if (result?.gap) warn(request, result.gap);
    const patch = result?.patch ?? [];
    const done = patch.length > 0 ? "Patched" : "Unchanged";
    const outcome = result ? (result.gap ? "Incomplete" : done) : "Failed";
    metrics.reviewed(kind, outcome, (performance.now() - began) / 1000);
    if (patch.length === 0) return { uid, allowed: true };
    const encoded = Buffer.from(JSON.stringify(patch)).toString("base64");
    return { uid, allowed: true, patchType: "JSONPatch", patch: encoded };
  }

  /** Parses policies as they change, so that no Pod waits for that. */
  async function prepare(): Promise<void> {
    const before = problem;
    problem = await (policies.inForce()?.then(() => undefined, messageOf) ?? STARTING);
    if (problem === before) return;
    if (problem === undefined) log.info("ready");
    else log.warn(`no key is set at creation: ${problem}`);
  }

  return {
    metrics,
    answer,
    unready,
    async run(signal) {
      try {
        while (!signal.aborted && crash === undefined) {
          const woken = wakeup.wait(signal, problem === undefined ? undefined : RETRY_MS);
          watches.converge([...policies.watches, ...cache.watches()]);
          await prepare();
          await woken;
        }
      } finally {
        await watches.stop();
      }
      if (crash) throw crash.error;
    },
  };
}
