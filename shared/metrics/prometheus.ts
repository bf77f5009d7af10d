import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { findingsOf } from "../reconcile/report.js";
import type { Decision } from "../reconcile/target.js";
import type { Publisher } from "../watcher/publisher.js";

export function createRegistry(): Registry {
  const register = new Registry();
  collectDefaultMetrics({ register });
  return register;
}

export function measureWatcher(registry: Registry, { watches, outbox }: Publisher): void {
  const registers = [registry];
  new Gauge({
    name: "podmark_watch_up",
    help: "1 while the watch of this kind is working.",
    labelNames: ["kind"],
    registers,
    collect() {
      this.reset();
      for (const { name, state } of watches()) this.set({ kind: name }, Number(state === "Watching"));
    },
  });
  new Gauge({
    name: "podmark_events_waiting",
    help: "Events that the queue has not taken yet.",
    registers,
    collect() {
      this.set(outbox().waiting);
    },
  });
  for (const [name, help, stat] of [
    ["podmark_events_sent_total", "Events that the queue has taken.", "sent"],
    ["podmark_send_failures_total", "Attempts to send that failed.", "failures"],
  ] as const) {
    new Counter({
      name,
      help,
      registers,
      collect() {
        this.reset();
        this.inc(outbox()[stat]);
      },
    });
  }
}

/** Returns the function to call with each decision. */
export function measureDecisions(registry: Registry): (decision: Decision) => void {
  const registers = [registry];
  const outcomes = new Counter({
    name: "podmark_decisions_total",
    help: "Objects looked at, by outcome.",
    labelNames: ["outcome"],
    registers,
  });
  const findings = new Counter({
    name: "podmark_findings_total",
    help: "Conflicts, refusals and waits met, by reason. Each pass counts them again.",
    labelNames: ["reason"],
    registers,
  });
  return (decision) => {
    outcomes.inc({ outcome: decision.outcome });
    for (const { reason } of findingsOf(decision)) findings.inc({ reason });
  };
}

/** Returns the function to call with each failure. */
export function measureArchive(registry: Registry): () => void {
  const failures = new Counter({
    name: "podmark_archive_failures_total",
    help: "Writes to the archive that failed, and batches that were dropped.",
    registers: [registry],
  });
  return () => failures.inc();
}
