import { pruneFolder } from "../../controller/archive/folder.js";
import { HOUR_MS } from "../../controller/archive/layout.js";
import type { ArchiveSink } from "../../controller/archive/recorder.js";
import { createArchiveWriter, type WriterContext } from "../../controller/archive/writer.js";
import type { HandlerContext } from "../../controller/handlers/reconcile.js";
import { sweep } from "../../controller/handlers/sweep.js";
import type { EmbeddedQueue } from "../../controller/queue/embedded.js";
import type { Cluster } from "../../controller/read/cluster.js";
import {
  createPublisher,
  type Publisher,
  type PublisherContext,
} from "../../controller/watcher/publisher.js";
import { messageOf } from "../../core/errors.js";
import { every, type Loop, supervise } from "../../core/time/supervise.js";
import { workers } from "./workers.js";

export interface LocalContext
  extends Pick<HandlerContext, "observe" | "timePatch" | "archive">,
    PublisherContext {
  readonly queue: EmbeddedQueue;
  readonly sweepMs: number;
  /** Is handed the watcher, for health and metrics. */
  readonly follow?: (publisher: Publisher) => void;
}

function sweepOnSchedule({ cluster, queue, clock, log, sweepMs }: LocalContext): Loop {
  return every(clock, sweepMs, () =>
    sweep([cluster.name], queue, clock).catch((error: unknown) =>
      log.warn(`sweep skipped: ${messageOf(error)}`),
    ),
  );
}

/** The whole system in one process: watcher, queue and both handlers. Runs until `signal` aborts. */
export function runLocally(context: LocalContext, signal: AbortSignal): Promise<void> {
  const publisher = createPublisher(context);
  context.follow?.(publisher);
  const observe: LocalContext["observe"] = (decision) => {
    if (decision.outcome === "Denied") publisher.recheckRights();
    context.observe?.(decision);
  };
  const { cluster, queue } = context;
  const lookUp = async (name: string): Promise<Cluster | undefined> =>
    name === cluster.name ? cluster : undefined;
  const handlers = workers({ ...context, cluster: lookUp, observe, isAwaited: queue.isAwaited });
  return supervise(signal, [publisher.run, sweepOnSchedule(context), ...handlers]);
}

/** What a killed process can lose. */
export const FLUSH_EVERY_MS = 5000;
const FLUSH_MS = 30_000;
/** Well within a Pod's 30 s of grace. */
const LAST_FLUSH_MS = 10_000;

interface LocalArchive extends WriterContext {
  readonly cluster: string;
  /** For a folder: how long its files are kept. */
  readonly retentionMs?: number;
}

/** Keeps an archive while `work` runs, and stores the rest when it ends. */
export async function withArchive(
  context: LocalArchive,
  work: (archive: ArchiveSink) => Promise<void>,
): Promise<void> {
  const { store, cluster, clock, log, retentionMs } = context;
  const writer = createArchiveWriter(context);
  const stopper = new AbortController();
  const { signal } = stopper;

  const flushOnSchedule = every(clock, FLUSH_EVERY_MS, () => writer.flush(FLUSH_MS, signal));

  async function pruneOnSchedule(keepMs: number): Promise<void> {
    while (!signal.aborted) {
      await pruneFolder(store.location, cluster, clock.now() - keepMs).catch((error: unknown) =>
        log.warn(`old files stay in the archive: ${messageOf(error)}`),
      );
      await clock.sleep(HOUR_MS, signal);
    }
  }

  const loops = [
    flushOnSchedule(signal),
    retentionMs === undefined ? undefined : pruneOnSchedule(retentionMs),
  ];
  try {
    await work(writer);
  } finally {
    stopper.abort();
    await Promise.all(loops);
    await writer.flush(LAST_FLUSH_MS);
  }
}
