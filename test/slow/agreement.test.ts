// A live plan, `plan --objects`, `render` and admission each work out a Pod's keys from different inputs.
// The live plan reads the Pods that the real controllers made, so it is the oracle for the other three.
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { waitFor } from "../../infra/sandbox/wait.js";
import { previewSaved } from "../../shared/commands/plan/saved.js";
import { planTemplates } from "../../shared/commands/render/templates.js";
import { withPolicies } from "../../shared/controller/read/cluster.js";
import { createReader } from "../../shared/controller/read/reader.js";
import { planObject } from "../../shared/controller/reconcile/target.js";
import { keyOf } from "../../shared/core/admission/controllers.js";
import { rulesFor } from "../../shared/core/admission/rules.js";
import { systemClock as clock } from "../../shared/core/time/clock.js";
import { connect } from "../../shared/kube/connection.js";
import { loadAccess } from "../../shared/kube/credentials/kubeconfig.js";
import { createDiscovery } from "../../shared/kube/discovery.js";
import { SEED } from "../support/arbitraries.js";
import { POD_SPEC } from "../support/cluster.js";
import { manifest, settings } from "../support/factories.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ audit: false });
const UNKNOWN = Symbol("unknown");
const namespace = "shop";

function workload(kind, name, labelled) {
  const keys = (team) => (labelled ? { labels: { team }, annotations: { note: team } } : {});
  const labels = { app: name, team: "template", table: "teams" };
  const restartPolicy = kind.endsWith("Job") ? "Never" : undefined;
  const template = {
    metadata: { labels, annotations: { note: "template" } },
    spec: { ...POD_SPEC, restartPolicy },
  };
  const [apiVersion, spec] = {
    CronJob: [
      "batch/v1",
      { schedule: "0 0 1 1 *", jobTemplate: { metadata: keys("job"), spec: { template } } },
    ],
    Job: ["batch/v1", { template }],
    ReplicationController: ["v1", { template }],
  }[kind] ?? ["apps/v1", { selector: { matchLabels: { app: name } }, template }];
  return JSON.parse(
    JSON.stringify({ apiVersion, kind, metadata: { name, namespace, ...keys("owner") }, spec }),
  );
}

const workloads = [
  "Deployment",
  "StatefulSet",
  "ReplicaSet",
  "ReplicationController",
  "Job",
  "CronJob",
].flatMap((kind) =>
  ["bare", "labelled"].map((sort) => workload(kind, `${sort}-${kind.toLowerCase()}`, sort === "labelled")),
);
const context = [
  { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels: { team: "namespace" } } },
  {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "teams", namespace, labels: { team: "related" } },
    data: { "teams.csv": "team,cc\ntemplate,1\nowner,2\n" },
  },
];

const one = fc.constantFrom;
const reading = one(
  { label: "team" },
  { label: "team" },
  { annotation: "note" },
  ...["missing", "job-name", "pod-template-hash"].map((label) => ({ label })),
  ...["metadata.name", "metadata.uid", "spec.schedule", "spec.containers[0].image"].map((field) => ({
    field,
  })),
);
const place = one(
  ...[{}, {}, {}, ...["Job", "ReplicaSet", "Deployment", "CronJob"].map((kind) => ({ kind }))].map((at) => [
    "owner",
    at,
  ]),
  ["self", {}],
  ["namespace", {}],
  ["related", { kind: "ConfigMap", nameFromLabel: "table" }],
  ["related", { kind: "Job", nameFromLabel: "job-name" }],
);
const source = fc.oneof(
  {
    weight: 9,
    arbitrary: fc.tuple(place, reading).map(([[origin, at], what]) => ({ [origin]: { ...at, ...what } })),
  },
  {
    weight: 3,
    arbitrary: one(
      "object.metadata.?labels.team",
      "has(object.spec.dnsPolicy)",
      "object.spec.?volumes.orValue([]).size()",
      "image(object.spec.containers[0].image).tag()",
      "owners.last().metadata.labels.team",
      "owners[0].metadata.name",
      "namespaceObject.metadata.name.size()",
    ).map((expression) => ({ expression })),
  },
  { weight: 1, arbitrary: one({ self: { field: "spec.dnsPolicy" } }, { node: { label: "zone" } }) },
);
const rule = fc.record({
  annotation: one("a", "b"),
  from: fc.array(source, { minLength: 1, maxLength: 2 }),
  lookup: one(undefined, undefined, { configMap: "teams", keyColumn: "team", valueColumn: "cc" }),
  default: one(undefined, "unallocated"),
});
const target = one(
  undefined,
  undefined,
  { owner: { kind: "Job" } },
  { selector: { matchLabels: { team: "template" } } },
  { namespaceSelector: { matchLabels: { team: "other" } } },
  { exclude: [{ owner: { kind: "Deployment" } }] },
);
const policySets = fc
  .array(fc.record({ target, derive: fc.array(rule, { minLength: 1, maxLength: 2 }) }), {
    minLength: 1,
    maxLength: 2,
  })
  .map((specs) =>
    specs.map((spec, index) =>
      JSON.parse(JSON.stringify(manifest({ ...spec, when: "Always" }, `p${index}`))),
    ),
  );

let view: object;
let stored: object[];
let pods: object[];

beforeAll(async () => {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: [...context, ...workloads] });
  stored = JSON.parse(
    await sandbox
      .kubectl(["create", "-f", "-", "-o", "json"], { input })
      .then((text) => `[${text.replaceAll("}\n{", "},{")}]`),
  ).slice(context.length);
  for (const { metadata } of workloads.filter(({ kind }) => kind === "CronJob"))
    await sandbox.kubectl([
      "create",
      "job",
      `${metadata.name}-29000000`,
      `--from=cronjob/${metadata.name}`,
      "-n",
      namespace,
    ]);
  const list = async () => (await sandbox.api("GET", `/api/v1/namespaces/${namespace}/pods`)).body.items;
  await waitFor("a Pod of each workload", async () => (await list()).length === workloads.length);
  const items = await list();
  pods = workloads.map(({ metadata }) => ({
    apiVersion: "v1",
    kind: "Pod",
    ...items.find((pod) => pod.metadata.labels.app === metadata.name),
  }));
  const connection = connect(loadAccess({ kubeconfig: sandbox.kubeconfig, env: {} }), { clock });
  const installation = { settings: settings(), writtenKinds: [], uninstalling: false };
  view = { connection, catalog: createDiscovery(connection).catalog(), installation };
  return () => connection.close();
}, 90_000);

function planned(keys, key) {
  const found = keys.find((each) => each.key === key);
  return found && (found.wanted ?? found.new ?? UNKNOWN);
}

/** What the admission policy makes of a rule set. It sets nothing where it does not know. */
function admitted(ruleSet, key, { labels }) {
  const holds = ({ key, values, is }) =>
    (key in labels && (values.length === 0 || values.includes(labels[key]))) === is;
  const rules = ruleSet.find((each) => each.some(({ set }) => set?.key === key)) ?? [];
  return (
    rules.find(({ when, unless }) => when.every(holds) && !unless.some((all) => all.every(holds)))?.set
      ?.value ?? UNKNOWN
  );
}

/** For each workload, how each of the four answers for a key. Undefined means that it knows there is no value. */
async function answers(manifests) {
  const live = await withPolicies(view, manifests);
  const { policies } = live;
  const reader = createReader(live);
  const request = { namespace, policies, generations: new Map(), kinds: [] };
  const { spec } = (await reader.compute((from) => rulesFor(request, from))).result;
  const previews = previewSaved([...context, ...workloads], { policies: manifests }).objects;
  const world = { settings: settings(), hasInstallation: true, policies, context, namespace };
  const rendered = planTemplates(
    workloads.map((object) => ({ object })),
    world,
  );

  return Promise.all(
    workloads.map(async ({ metadata: { name } }, index) => {
      const { plan } = await planObject({ view: live, reader }, pods[index]);
      const { changes = [], findings = [] } =
        previews.find((each) => each.workload.endsWith(`/${name}`)) ?? {};
      const ruleSet = spec?.ruleSets[spec.owners[keyOf(stored[index])]] ?? [];
      const of = (key) => ({
        live: planned(plan.keys, key),
        files: planned([...changes, ...findings.filter(({ reason }) => reason !== "Outranked")], key),
        render: planned(rendered[index].keys, key),
        admission: admitted(ruleSet, key, pods[index].metadata),
      });
      return { name, of };
    }),
  );
}

test("the four agree wherever they know a value", async () => {
  const compared = { files: 0, render: 0, admission: 0 };
  const property = fc.asyncProperty(policySets, async (manifests) => {
    for (const { name, of } of await answers(manifests)) {
      for (const key of ["a", "b"]) {
        const { live, ...others } = of(key);
        for (const [way, value] of Object.entries(others)) {
          if (value === UNKNOWN || live === UNKNOWN) continue;
          expect(value, `${key} of ${name}, by ${way}`).toBe(live);
          if (value !== undefined) compared[way]++;
        }
      }
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
  for (const count of Object.values(compared)) expect(count).toBeGreaterThan(300);
}, 240_000);

test("an unlabelled Job or ReplicationController has its template's labels, all four ways", async () => {
  const derive = [{ annotation: "a", from: [{ owner: { label: "team" } }], default: "unallocated" }];
  const bare = (await answers([manifest({ derive, when: "Always" })])).filter(({ name }) =>
    /^bare-(.*job|replicationcontroller)$/.test(name),
  );
  const everywhere = { live: "template", files: "template", render: "template", admission: "template" };
  expect(bare.map(({ of }) => of("a"))).toEqual([everywhere, everywhere, everywhere]);
});
