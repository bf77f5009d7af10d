import { formatKind, POD, type Resource } from "../../core/object/kind.js";
import type { Clock } from "../../core/time/clock.js";
import { createWakeup } from "../../core/time/wakeup.js";
import type { Change } from "../events/schema.js";
import type { Logger } from "../log.js";
import type { Cluster } from "../read/cluster.js";
import { createCompanions } from "./companions.js";
import {
  CONFIGURATION_KINDS,
  type Configuration,
  createConfiguration,
  type Stored,
} from "./configuration.js";
import { createEdits } from "./edits.js";
import type { Interest, KindInterest } from "./interest.js";
import { followKeyLists } from "./key-lists.js";
import { createKindFinder } from "./kinds.js";
import { createStatusTimer } from "./status-timer.js";
import { createTableWatches } from "./tables.js";
import { createThrottle, type Throttle } from "./throttle.js";
import { type TrackerContext, trackKind, trackScheduling } from "./tracker.js";
import { createWatches, type WantedWatch, type WatchStatus } from "./watches.js";
import { createWindowTimer } from "./windows.js";

/** How often discovery is asked about a kind that is missing or cannot be watched. Mostly a 304. */
const REDISCOVER_MS = 3000;

/** Working out what to watch takes all the policies, so with many it is not done again for each one of a burst. */
const REST_MS_PER_POLICY = 0.5;
const MAX_REST_MS = 250;

export interface WatcherContext {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly log: Logger;
  readonly watchSeconds?: number;
  emit(change: Change): void;
}

export interface Watcher {
  /** Watches until `signal` aborts. Rejects only on a bug. */
  run(signal: AbortSignal): Promise<void>;
  /** Whether every first list has been tried, and changes are going out. */
  ready(): boolean;
  watches(): WatchStatus[];
  stored(): Stored;
  /** The served kinds that podmark may have to patch. */
  targets(): readonly Resource[];
  /** Asks for the whole cluster to be reconciled, and for the status of its policies. */
  resync(): void;
}

export function createWatcher({ cluster, clock, log, watchSeconds, emit }: WatcherContext): Watcher {
  const stopped = new AbortController();
  const wakeup = createWakeup(clock);
  const kinds = createKindFinder(log);
  let ready = false;
  let crash: unknown;
  let targets: readonly Resource[] = [];
  /** Counts the reasons to look again at what is watched. */
  let revision = 0;

  function onChange(): void {
    revision++;
    wakeup.ring();
  }

  function onCrash(error: unknown): void {
    crash ??= error;
    onChange();
  }

  const companions = createCompanions();
  const tracked = new Map<string, number>();
  const objects = (): number => Math.max(0, ...tracked.values());
  const statusTimer = createStatusTimer(emit, objects, clock, stopped.signal);

  /** Without a namespace, the change could be anywhere. */
  function requestStatus(namespace: string | undefined): void {
    const scopes = ready ? configuration.interest()?.scopes : undefined;
    if (scopes === undefined || scopes.size === 0) return;
    if (namespace === undefined || scopes.has(undefined)) statusTimer.request(undefined);
    if (namespace !== undefined && scopes.has(namespace)) statusTimer.request(namespace);
  }

  function send(change: Change): void {
    emit(change);
    requestStatus(change.scope === "cluster" ? undefined : change.namespace);
  }

  const limiter = createThrottle(send, clock, stopped.signal);
  // Nothing goes out before the watcher is ready, because one resync at that point covers it all.
  const throttle: Throttle = { submit: (...event) => (ready ? limiter.submit(...event) : undefined) };
  const edits = createEdits(throttle, (versions) => configuration.narrow(versions), clock, stopped.signal);
  const configuration: Configuration = createConfiguration(
    throttle,
    edits.add,
    statusTimer.expedite,
    onChange,
  );
  const { connection } = cluster;
  const watches = createWatches({ connection, clock, log, watchSeconds, onChange, onCrash });
  const tableWatches = createTableWatches(throttle, statusTimer.expedite, log);

  function onWindow(namespace: string | undefined): void {
    if (!ready) return;
    const cause = "window";
    throttle.submit(
      `window/${namespace ?? ""}`,
      namespace === undefined ? { scope: "cluster", cause } : { scope: "namespace", namespace, cause },
    );
    statusTimer.expedite(namespace, true);
  }
  const windows = createWindowTimer(onWindow, clock, stopped.signal);
  // With no namespace, this reaches only the cluster-scoped targets.
  const askAgain = (): void => throttle.submit("key-lists", { scope: "namespace", cause: "resync" });
  const noteSettings = followKeyLists(askAgain, clock, stopped.signal);

  function trackerContext(resource: Resource, first: Interest): TrackerContext {
    const kind = formatKind(resource);
    let cached: { revision: number; interest: KindInterest } | undefined;
    return {
      throttle,
      requestStatus,
      attach: companions.attach,
      isCovered: edits.covers,
      onCount: (count) => void tracked.set(kind, count),
      noteOwner: (owner) => (kinds.noteOwner(kind, owner) ? onChange() : undefined),
      interest() {
        if (cached?.revision === revision) return cached.interest;
        const interest = (configuration.interest() ?? first).in(resource, kinds.isOwner(kind));
        cached = { revision, interest };
        return interest;
      },
    };
  }

  const always = CONFIGURATION_KINDS.map(
    (resource): WantedWatch => ({ collection: { resource }, listen: () => configuration.track(resource) }),
  );

  /** Returns whether some kind is missing. */
  async function follow(interest: Interest, signal: AbortSignal): Promise<boolean> {
    const { resources, missing } = await kinds.find(interest, cluster.discovery.catalog(signal));
    targets = resources.filter((resource) => interest.in(resource, false).isTarget);
    const wanted = resources.map(
      (resource): WantedWatch => ({
        collection: { resource, metadataOnly: true },
        listen: () => trackKind(resource, trackerContext(resource, interest)),
      }),
    );
    if (interest.followsScheduling) {
      wanted.push({
        collection: { resource: POD, metadataOnly: true, fieldSelector: "spec.nodeName!=" },
        listen: () => trackScheduling(trackerContext(POD, interest)),
      });
    }
    if (interest.hasCompanions) wanted.push(...companions.watches);
    const tables = tableWatches(() => configuration.interest() ?? interest);
    watches.converge([...always, ...wanted, ...tables]);
    return missing;
  }

  async function supervise(signal: AbortSignal): Promise<void> {
    watches.converge(always);
    for (let restUntil = 0; !signal.aborted; ) {
      if (restUntil > clock.now()) await clock.sleep(Math.min(MAX_REST_MS, restUntil - clock.now()), signal);
      if (crash !== undefined) throw crash;
      const seen = revision;
      await configuration.prepare();
      const interest = configuration.interest();
      restUntil = clock.now() + Math.min(MAX_REST_MS, (interest?.policies.length ?? 0) * REST_MS_PER_POLICY);
      windows.follow(interest?.policies ?? []);
      if (interest !== undefined) noteSettings(interest.settings);
      const missing = interest !== undefined && (await follow(interest, signal));
      if (seen !== revision) continue;

      const states = watches.statuses().map(({ state }) => state);
      edits.setWatching(!states.includes("Listing"));
      if (!ready && interest !== undefined && !states.includes("Listing")) {
        ready = true;
        emit({ scope: "cluster", cause: "resync" });
        if (interest.scopes.size > 0) statusTimer.expedite(undefined, true);
        log.info({ watching: watches.statuses().map(({ name }) => name) }, "ready");
      }
      // A watch may be failing because its CRD is gone, or has moved to another version.
      await wakeup.wait(signal, missing || states.includes("Failing") ? REDISCOVER_MS : undefined);
    }
  }

  return {
    async run(signal) {
      try {
        await supervise(signal);
      } finally {
        stopped.abort();
        await watches.stop();
      }
    },
    ready: () => ready,
    watches: watches.statuses,
    stored: configuration.stored,
    targets: () => targets,
    resync() {
      throttle.submit("list/:policies", { scope: "cluster", cause: "resync" });
      statusTimer.expedite(undefined, true);
    },
  };
}
