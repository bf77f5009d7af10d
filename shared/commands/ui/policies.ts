// What each policy does, in words, beside its status.

import { PROBED } from "../../controller/status/tally.js";
import { formatKind } from "../../core/object/kind.js";
import type { KubeObject, MapName } from "../../core/object/object.js";
import { describeWindow } from "../../core/policy/active.js";
import { policyId } from "../../core/policy/parse.js";
import { removalsOf, type Source, type ValidPolicy } from "../../core/policy/policy.js";
import { formatFilter } from "../explain/verdicts.js";
import { openPreview } from "../plan/live.js";
import { type Asked, scopeOf } from "../plan/scope.js";
import { leftOut, type PolicySummary, summaryOf } from "../status/summary.js";
import type { SiteCluster } from "./sites.js";

export interface RuleWords {
  readonly verb: "Sets" | "Copies" | "Removes";
  readonly map: MapName;
  /** A key, or globs. */
  readonly key: string;
  /** The first with a value wins. */
  readonly from: readonly string[];
  /** The table that the value is looked up in. */
  readonly table?: string;
  /** The fixed value, or the default. */
  readonly value?: string;
}

export interface PolicyWords {
  readonly kinds: readonly string[];
  /** Empty: all of those kinds. */
  readonly filter: string;
  readonly exclude: readonly string[];
  readonly rules: readonly RuleWords[];
  /** The settings that differ from the defaults. */
  readonly traits: readonly string[];
}

export interface DescribedPolicy extends PolicySummary {
  readonly id: string;
  /** Absent if it is invalid or not in force. */
  readonly does?: PolicyWords;
  /** The examples that only a write shows, and so no plan. */
  readonly refusals: PolicySummary["examples"];
  /** Without what the server sets. */
  readonly manifest: KubeObject;
}

export interface ClusterPolicies {
  readonly policies: readonly DescribedPolicy[];
  readonly warnings: readonly string[];
}

function sourceWords({ origin, kind, text, expression }: Source): string {
  if (expression) return `expression ${expression.text.trim()}`;
  return [origin === "self" ? "own" : origin, kind && formatKind(kind), text].filter(Boolean).join(" ");
}

function rulesOf(policy: ValidPolicy): RuleWords[] {
  return [
    ...policy.keys.map(
      ({ map, key, from, lookup, default: value }): RuleWords => ({
        verb: "Sets",
        map,
        key,
        from: from.map(sourceWords),
        table: lookup && [lookup.namespace, lookup.configMap].filter(Boolean).join("/"),
        value,
      }),
    ),
    ...policy.copies.map(({ map, from, include, exclude }): RuleWords => {
      const key = include.join(", ") + (exclude.length > 0 ? ` but ${exclude.join(", ")}` : "");
      return { verb: "Copies", map, key, from: [sourceWords(from)] };
    }),
    ...removalsOf(policy).map(
      ([{ map, glob }]): RuleWords => ({ verb: "Removes", map, key: glob, from: [] }),
    ),
  ];
}

export function describePolicy(policy: ValidPolicy, now: number): PolicyWords {
  const { target, exclude, priority, override, when, maxChanges, active } = policy;
  const traits = [
    priority !== 0 && `priority ${priority}`,
    override && "overrides other values",
    when !== "Running" && (when === "Always" ? "also at creation" : "only at creation"),
    maxChanges !== undefined && `maxChanges ${maxChanges}`,
    describeWindow(active, now),
  ];
  return {
    kinds: target.kinds.map(formatKind),
    filter: formatFilter({ ...target, kinds: undefined }),
    exclude: exclude.map(formatFilter),
    rules: rulesOf(policy),
    traits: traits.filter((trait) => typeof trait === "string"),
  };
}

export async function readPolicies(cluster: SiteCluster, asked: Asked): Promise<ClusterPolicies> {
  const { namespace, warnings } = await scopeOf(cluster, asked, "policies");
  const request = { allowHidden: true, mustBeInstalled: true, signal: asked.signal };
  const { view } = await openPreview(cluster, request, [namespace]);
  const compiled = new Map(view.policies.map((policy) => [policy.id, policy]));
  const summaries = summaryOf(view, "Unknown", namespace).policies;
  const policies = view.manifests.flatMap((stored, index): DescribedPolicy[] => {
    const { apiVersion, kind, metadata, spec } = stored;
    const [id, summary] = [policyId(stored), summaries[index]];
    const policy = compiled.get(id);
    const manifest = {
      apiVersion,
      kind,
      metadata: { name: metadata.name, namespace: metadata.namespace },
      spec,
    };
    const does = policy?.valid ? describePolicy(policy, view.now) : undefined;
    const refusals = summary?.examples.filter(({ reason }) => PROBED.has(reason)) ?? [];
    return summary ? [{ ...summary, id, does, refusals, manifest }] : [];
  });
  return { policies, warnings: [...warnings, ...leftOut(view)] };
}
