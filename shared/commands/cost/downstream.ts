// Warns about labels that cost tools rename or drop when they import them.

import { groupBy } from "../../core/group.js";
import { compareText } from "../../core/object/object.js";
import type { Warning } from "./types.js";

/** Split cost allocation sorts a Pod's labels, and drops the rest. */
const AWS_LABELS = 50;

/** OpenCost reads labels through Prometheus, whose names allow nothing else. */
export function openCostName(key: string): string {
  return key.replace(/[^a-zA-Z0-9_]/g, "_");
}

/** Checks one Pod's label keys. OpenCost mistakes a look-alike for one of `labels` even if the Pod lacks that one. */
function warningsFor(keys: readonly string[], labels: readonly string[]): Warning[] {
  const sorted = [...new Set([...keys, ...labels])].sort(compareText);
  const warnings = groupBy(sorted, openCostName)
    .filter((alike) => alike.length > 1)
    .map(
      (alike): Warning => ({
        reason: "KeysCollide",
        detail: `OpenCost reads the labels ${alike.join(" and ")} as one, ${openCostName(alike[0])}; keep one spelling`,
      }),
    );
  for (const label of labels) {
    if (!keys.includes(label) || sorted.indexOf(label) < AWS_LABELS) continue;
    warnings.push({
      reason: "PastAwsLimit",
      detail: `AWS split cost allocation keeps a Pod's first ${AWS_LABELS} labels in alphabetical order, and drops ${label}; remove labels that sort before it`,
    });
  }
  return warnings;
}

export interface LabelCheck {
  see(pod: string, keys: readonly string[]): void;
  /** Each warning once, with the number of Pods that it applies to and the first of them. */
  warnings(): Warning[];
}

export function createLabelCheck(...labels: readonly string[]): LabelCheck {
  const found = new Map<string, { warning: Warning; pod: string; others: number }>();
  return {
    see(pod, keys) {
      for (const warning of warningsFor(keys, labels)) {
        const known = found.get(warning.detail);
        if (known === undefined) found.set(warning.detail, { warning, pod, others: 0 });
        else known.others++;
      }
    },
    warnings: () =>
      [...found.values()].map(({ warning: { reason, detail }, pod, others }) => ({
        reason,
        detail: `Pod ${pod}${others > 0 ? ` and ${others.toLocaleString("en-US")} more` : ""}: ${detail}`,
      })),
  };
}
