// The built library's planner, with 100 cluster policies of four sorts. Four of them match each Pod.
import { applyPatch, manifest, object, settings } from "../support/factories.js";
import { median, type Row, whole } from "./support/figures.js";
import { fromRoot } from "./support/programs.js";

const GROUPS = 25;
const PODS = 10_000;

function manifestsFor(group: number) {
  const selector = { matchLabels: { app: `app-${group}` } };
  const specs = [
    { target: { selector }, labels: { tier: "gold" }, annotations: { "prometheus.io/scrape": "true" } },
    { target: { selector }, copy: [{ to: "labels", from: { owner: {} }, include: ["example.com/*"] }] },
    {
      target: { namespaceSelector: { matchLabels: { unit: `unit-${group}` } } },
      derive: [{ label: "unit", from: [{ namespace: { label: "unit" } }] }],
    },
    {
      target: { owner: { kind: "Deployment", name: `app-${group}` } },
      derive: [
        {
          label: "team",
          from: [{ self: { label: "squad" } }, { owner: { label: "team" } }],
          default: "none",
        },
      ],
    },
  ];
  return specs.map((spec, index) => manifest(spec, `policy-${group}-${index}`));
}

function workloadFor(group: number) {
  const [name, namespace] = [`app-${group}`, `team-${group}`];
  const deployment = object("Deployment", name, {
    namespace,
    labels: { team: namespace, "example.com/product": name },
  });
  const spec = { selector: { matchLabels: { app: name } } };
  return [
    object("ReplicaSet", name, { namespace, owner: deployment, spec }),
    deployment,
    object("Namespace", namespace, { labels: { unit: `unit-${group}` } }),
  ];
}

export async function planner(rounds: number): Promise<Row[]> {
  const { parsePolicy, plan, sourcesFrom } = await import(fromRoot("dist/index.js"));
  const groups = Array.from({ length: GROUPS }, (_, group) => group);
  const workloads = groups.map(workloadFor);
  const sources = sourcesFrom(workloads.flat(), settings());
  const policies = groups.flatMap(manifestsFor).map((each) => parsePolicy(each, sources.settings));
  // Half are new, and half already have their five keys.
  const pods = Array.from({ length: PODS }, (_, index) => {
    const [owner] = workloads[index % GROUPS];
    const { name, namespace } = owner.metadata;
    const pod = object("Pod", `pod-${index}`, { namespace, owner, labels: { app: name, shard: `${index}` } });
    return index % 2 ? pod : applyPatch(pod, plan(policies, pod, sources).patch);
  });

  const rates = Array.from({ length: rounds + 2 }, () => {
    const began = performance.now();
    const keys = pods.reduce((sum, pod) => sum + plan(policies, pod, sources).keys.length, 0);
    if (keys !== 5 * PODS) throw new Error(`planned ${keys} keys`);
    return (PODS * 1000) / (performance.now() - began);
  });
  const rate = median(rates);
  return [
    {
      measure: "Planner, 100 policies",
      result: `${whole(rate)} objects a second`,
      target: "20,000",
      met: rate >= 20_000,
    },
  ];
}
