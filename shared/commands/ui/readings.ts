// Asks each cluster by itself, and answers with what has come, so that a slow or dead one delays no other.

import pLimit, { type LimitFunction } from "p-limit";
import { messageOf } from "../../core/errors.js";
import type { Clock } from "../../core/time/clock.js";
import { unlessAborted, withDeadline, within } from "../../core/time/deadline.js";
import { failureOf } from "../../kube/errors.js";
import type { Site, SiteCluster } from "./sites.js";

/** How long an API server gets to show that it is there. */
const REACH_MS = 10_000;
/** A reply waits this long for its first cluster, and then only for readings that have just begun. */
const FIRST_MS = 2000;
const GRACE_MS = 250;
/** A reading is repeated after ten times its own duration, so an open page puts little load on a large cluster. */
const REST_FACTOR = 10;
const MIN_AGE_MS = 3000;
/** A reading that is overdue by more was not being watched, and would mislead whoever comes back. */
const STALE_MS = 10_000;
/** A question that nobody asks any more is dropped, with its requests. */
const IDLE_MS = 60_000;
const MAX_QUESTIONS = 64;

export type Reading<T> = { readonly cluster: string } & (
  | { readonly state: "Loading" }
  | { readonly state: "Read"; readonly time: string; readonly value: T }
  /** `Failed`: the cluster is there, and refused or lacks something. */
  | { readonly state: "Unreachable" | "Failed"; readonly error: string }
);

export type Question<T> = {
  /** Questions with the same id share their readings. */
  readonly id: string;
  readonly sites: readonly Site[];
  readonly minAgeMs?: number;
} & (
  | { read(cluster: SiteCluster, signal: AbortSignal): Promise<T> }
  /** For the archive, which can be read while its cluster is down. */
  | { recall(site: Site): Promise<T> }
);

export interface Readings {
  ask<T>(question: Question<T>): Promise<Reading<T>[]>;
}

export interface ReadingOptions {
  readonly clock: Clock;
  /** Clusters at once, for each question. One that does not answer takes no place. */
  readonly parallel: number;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

interface Slot<T> {
  reading: Reading<T>;
  dueAt: number;
  running?: { readonly since: number; readonly done: Promise<void> };
}

interface Topic<T> {
  readonly slots: Map<Site, Slot<T>>;
  readonly inTurn: LimitFunction;
  readonly dropped: AbortController;
  cancelDrop?: () => void;
}

export function mapReadings<T, U>(readings: readonly Reading<T>[], change: (value: T) => U): Reading<U>[] {
  return readings.map((each) => (each.state === "Read" ? { ...each, value: change(each.value) } : each));
}

export function valuesOf<T>(readings: readonly Reading<T>[]): T[] {
  return readings.flatMap((each) => (each.state === "Read" ? [each.value] : []));
}

export function createReadings({ clock, parallel, timeoutMs, signal: stopped }: ReadingOptions): Readings {
  const topics = new Map<string, Topic<unknown>>();

  function drop(id: string): void {
    topics.get(id)?.cancelDrop?.();
    topics.get(id)?.dropped.abort();
    topics.delete(id);
  }
  stopped.addEventListener("abort", () => [...topics.keys()].forEach(drop));

  function topicOf<T>(id: string): Topic<T> {
    const topic: Topic<unknown> = topics.get(id) ?? {
      slots: new Map(),
      inTurn: pLimit(parallel),
      dropped: new AbortController(),
    };
    // The map keeps its order of insertion, so the first topic is the one that was asked for longest ago.
    topics.delete(id);
    topics.set(id, topic);
    for (const oldest of [...topics.keys()].slice(0, -MAX_QUESTIONS)) drop(oldest);
    topic.cancelDrop?.();
    topic.cancelDrop = clock.after(IDLE_MS, () => drop(id));
    return topic as Topic<T>;
  }

  async function take<T>(
    question: Question<T>,
    site: Site,
    topic: Topic<T>,
  ): Promise<Omit<Slot<T>, "running">> {
    const { minAgeMs = MIN_AGE_MS } = question;
    const cluster = site.name;
    let isReached = !("read" in question);
    let isLate = false;

    function bounded<R>(ms: number, advice: string, work: (signal: AbortSignal) => Promise<R>): Promise<R> {
      const attempt = (signal: AbortSignal): Promise<R> =>
        unlessAborted(work(signal), signal).catch((error: unknown) => {
          isLate = signal.aborted;
          throw isLate ? new Error(`no answer in ${ms / 1000} s. ${advice}`) : error;
        });
      return withDeadline(ms, clock, attempt, topic.dropped.signal);
    }

    async function prepare(): Promise<(signal: AbortSignal) => Promise<T>> {
      if (!("read" in question)) return () => question.recall(site);
      const reached = await bounded(REACH_MS, "Check that it is running and reachable from here", site.reach);
      isReached = true;
      return (signal) => question.read({ ...reached, name: cluster }, signal);
    }

    try {
      const work = await prepare();
      return await topic.inTurn(async () => {
        topic.dropped.signal.throwIfAborted();
        const began = clock.now();
        const value = await bounded(timeoutMs, "Choose a namespace, or raise --timeout", work);
        const now = clock.now();
        return {
          reading: { cluster, state: "Read", time: new Date(now).toISOString(), value } as const,
          dueAt: now + Math.max(minAgeMs, REST_FACTOR * (now - began)),
        };
      });
    } catch (error) {
      const state = !isReached && (isLate || failureOf(error) === "Transient") ? "Unreachable" : "Failed";
      return { reading: { cluster, state, error: messageOf(error) }, dueAt: clock.now() + MIN_AGE_MS };
    }
  }

  function slotOf<T>(question: Question<T>, site: Site, topic: Topic<T>): Slot<T> {
    const slot = topic.slots.get(site) ?? { reading: { cluster: site.name, state: "Loading" }, dueAt: 0 };
    topic.slots.set(site, slot);
    if (slot.running === undefined && clock.now() >= slot.dueAt) {
      if (slot.reading.state === "Read" && clock.now() > slot.dueAt + STALE_MS)
        slot.reading = { cluster: site.name, state: "Loading" };
      const done = take(question, site, topic).then((next) => {
        Object.assign(slot, next, { running: undefined });
      });
      slot.running = { since: clock.now(), done };
    }
    return slot;
  }

  /** Resolves when one of the slots has a value, or all have failed. */
  function firstValue(slots: readonly Slot<unknown>[]): Promise<unknown> {
    const values = slots.map(async (slot) => {
      if (slot.reading.state === "Loading") await slot.running?.done;
      if (slot.reading.state !== "Read") throw new Error(slot.reading.state);
    });
    return Promise.any(values).catch(() => {});
  }

  return {
    async ask<T>(question: Question<T>) {
      const topic = topicOf<T>(question.id);
      const slots = question.sites.map((site) => slotOf(question, site, topic));
      await within(clock, FIRST_MS, firstValue(slots));
      const brief = slots.flatMap(({ reading, running }) =>
        running === undefined || reading.state === "Unreachable"
          ? []
          : within(clock, Math.max(0, running.since + GRACE_MS - clock.now()), running.done),
      );
      await Promise.all(brief);
      return slots.map(({ reading }) => reading);
    },
  };
}
