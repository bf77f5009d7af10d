import { describe, expect, it } from "vitest";
import {
  entry,
  LEDGER,
  ledger,
  manifest,
  object,
  ours,
  pod,
  reconcile,
  reference,
  tenant,
} from "../../support/factories.js";

const marked = (name) => ({ labels: { team: `${name}-label` }, annotations: { team: `${name}-note` } });
const spec = (name) => ({ text: `${name}-field`, map: { team: `${name}-map` } });
const parts = (name) => ({ ...marked(name), spec: spec(name) });
const derive = (from, rest = {}) => ({ derive: [{ label: "out", from, ...rest }] });
const OWNER_TEAM = derive([{ owner: { label: "team" } }], { default: "none" });
const RELATED = { kind: "Database", nameFromLabel: "db" };

describe("each source", () => {
  const owner = object("StatefulSet", "web", parts("owner"));
  const objects = [
    owner,
    object("Database", "orders", parts("related")),
    object("Namespace", "shop", parts("namespace")),
    object("Node", "n1", parts("node")),
  ];
  const target = pod({
    owner,
    labels: { team: "self-label", db: "orders" },
    annotations: { team: "self-note" },
    spec: { ...spec("self"), nodeName: "n1" },
  });

  describe.each([
    ["self", {}],
    ["owner", {}],
    ["related", RELATED],
    ["namespace", {}],
    ["node", {}],
  ])("%s", (origin, address) => {
    it.each([
      ["label", "team", "label"],
      ["annotation", "team", "note"],
      ["field", "spec.text", "field"],
    ])("gives derive its %s", (part, name, suffix) => {
      const policy = manifest(derive([{ [origin]: { ...address, [part]: name } }]));
      expect(reconcile([policy], target, { objects }).labels.out).toBe(`${origin}-${suffix}`);
    });

    it.each([
      ["labels", undefined, "label"],
      ["annotations", undefined, "note"],
      ["labels", "spec.map", "map"],
      ["annotations", "spec.map", "map"],
    ])("gives copy %s from field %s", (to, field, suffix) => {
      const policy = manifest({
        copy: [{ to, from: { [origin]: { ...address, field } } }],
        onConflict: "Override",
      });
      expect(reconcile([policy], target, { objects })[to].team).toBe(`${origin}-${suffix}`);
    });
  });

  it.each([
    [{ label: "env" }, "prod"],
    [{ field: "name" }, "east"],
    [{ field: "metadata.name" }, "east"],
  ])("cluster gives derive %j", (cluster, value) => {
    expect(reconcile([manifest(derive([{ cluster }]))], pod()).labels).toEqual({ out: value });
  });

  it.each(["labels", "annotations"])("cluster gives copy its labels as %s", (to) => {
    expect(reconcile([manifest({ copy: [{ to, from: { cluster: {} } }] })], pod())[to]).toEqual({
      env: "prod",
    });
  });

  it.each([
    [["owner", "namespace"], "StatefulSet/web label team"],
    [["namespace", "owner"], "Namespace/shop label team"],
  ])("is tried in the order of from: %j", (origins, source) => {
    const policy = manifest(derive(origins.map((origin) => ({ [origin]: { label: "team" } }))));
    expect(reconcile([policy], target, { objects }).plan.keys).toMatchObject([{ source }]);
  });
});

describe("a derived value", () => {
  it.each([
    ["a number is written out", 0, {}, "0", "Wanted"],
    ["a boolean is written out", false, {}, "false", "Wanted"],
    ["an empty string is a value", "", { default: "d" }, "", "Wanted"],
    ["null takes the default", null, { default: "d" }, "d", "Wanted"],
    ["no value and no default sets nothing", undefined, {}, undefined, undefined],
    ["a map is unknown", { a: "b" }, { default: "d" }, undefined, "SourceUnknown"],
    ["a list is unknown", ["a"], { default: "d" }, undefined, "SourceUnknown"],
    ["an invalid value is reported", "a@b.com", { default: "d" }, undefined, "InvalidValue"],
    ["an invalid value is sanitized on request", "a@b.com", { sanitize: true }, "a-b.com", "Wanted"],
    ["the default is sanitized too", undefined, { default: "n/a", sanitize: true }, "n-a", "Wanted"],
  ])("%s, and other keys arrive", (_, value, rest, label, reason) => {
    const policy = manifest({ labels: { other: "x" }, ...derive([{ self: { field: "spec.value" } }], rest) });
    const { labels, reasons } = reconcile([policy], pod({ spec: { value } }));
    expect(labels).toEqual({ other: "x", out: label });
    expect(reasons.out).toBe(reason);
  });

  it("leaves when its source loses it", () => {
    const owner = object("StatefulSet", "web");
    const policy = manifest(derive([{ owner: { label: "team" } }]));
    expect(reconcile([policy], pod({ owner, ...ours({ out: "a" }) }), { objects: [owner] }).after).toEqual(
      pod({ owner }),
    );
  });

  it("loses to a fixed value and beats a copy", () => {
    const from = [{ cluster: { field: "name" } }];
    const policy = manifest({
      labels: { a: "fixed" },
      derive: [
        { label: "a", from },
        { label: "b", from },
        { label: "c", from: [{ self: { label: "none" } }] },
      ],
      copy: [{ to: "labels", from: { self: { field: "spec" } } }],
    });
    const target = pod({ spec: { a: "copied", b: "copied", c: "copied" } });
    expect(reconcile([policy], target).labels).toEqual({ a: "fixed", b: "east", c: "copied" });
  });
});

describe("copy", () => {
  const copy = (map, rule = {}, install = {}) =>
    reconcile(
      [manifest({ copy: [{ to: "labels", from: { self: { field: "spec.map" } }, ...rule }] })],
      pod({ spec: { map } }),
      { install },
    );

  it.each([
    [{}, ["a.io/x", "a.io/y", "b"]],
    [{ include: ["a*"] }, ["a.io/x", "a.io/y"]],
    [{ include: [] }, []],
    [{ exclude: ["*/y"] }, ["a.io/x", "b"]],
    [{ include: ["b"], exclude: ["b"] }, []],
  ])("with %j takes %j", (rule, keys) => {
    expect(Object.keys(copy({ "a.io/x": "1", "a.io/y": "1", b: "1" }, rule).labels)).toEqual(keys);
  });

  it.each([
    "argocd.argoproj.io/instance",
    "kustomize.toolkit.fluxcd.io/name",
    "helm.sh/chart",
    "meta.helm.sh/release-name",
    "tanka.dev/environment",
    "kubectl.kubernetes.io/last-applied-configuration",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "deployment.kubernetes.io/revision",
    "corp.io/added-by-the-installation",
  ])("takes %s only by its exact name", (key) => {
    const install = { bookkeepingKeys: ["corp.io/*"] };
    const map = { team: "a", [key]: "x" };
    expect(copy(map, {}, install).labels).toEqual({ team: "a" });
    expect(copy(map, { include: [`${key}*`] }, install).labels).toEqual({});
    expect(copy(map, { include: [key] }, install).labels).toEqual({ [key]: "x" });
  });

  it("passes over a protected key silently, unless it is named", () => {
    expect(copy({ "job-name": "x" }).reasons).toEqual({});
    expect(copy({ "job-name": "x" }, { include: ["job-name"] }).reasons).toEqual({
      "job-name": "ProtectedKey",
    });
  });

  it("reports each bad entry and takes the rest", () => {
    const { labels, reasons } = copy({ "a b": "x", bad: "a b", deep: {}, gone: null, count: 2 });
    expect(labels).toEqual({ count: "2" });
    expect(reasons).toEqual({
      "a b": "InvalidKey",
      bad: "InvalidValue",
      deep: "SourceUnknown",
      count: "Wanted",
    });
  });

  it("reports a field that is no map", () => {
    expect(copy("text").plan.problems).toEqual([
      { reason: "SourceUnknown", policy: "p", detail: "self field spec.map does not hold a map" },
    ]);
  });

  it("treats the names of Object.prototype as plain keys", () => {
    const { labels, reasons, after } = copy(JSON.parse('{"constructor":"a","toString":"b","__proto__":"c"}'));
    expect(Object.entries(labels)).toEqual([
      ["constructor", "a"],
      ["toString", "b"],
    ]);
    expect(Object.entries(reasons)[0]).toEqual(["__proto__", "InvalidKey"]);
    expect(reconcile([], after).after.metadata).toEqual(pod().metadata);
    const reading = manifest(derive([{ self: { label: "constructor" } }], { default: "none" }));
    expect(reconcile([reading], pod({ labels: { a: "b" } })).labels.out).toBe("none");
  });
});

describe("the owner chain", () => {
  const database = object("Database", "db", { labels: { team: "db", top: "db" } });
  const deployment = object("Deployment", "web", { owner: database, labels: { team: "deployment" } });
  const replicaSet = object("ReplicaSet", "web-1", { owner: deployment, labels: { team: "rs" } });
  const lone = object("ReplicaSet", "lone", { labels: { team: "lone" } });
  const objects = [database, deployment, replicaSet, lone];
  const COPY = { copy: [{ to: "labels", from: { owner: {} } }] };

  it.each([
    ["passes over a Deployment's ReplicaSet", { label: "team" }, "deployment"],
    ["reads that ReplicaSet when kind names it", { kind: "ReplicaSet", label: "team" }, "rs"],
    ["goes up until it finds a value", { label: "top" }, "db"],
    ["reads a kind with its group", { kind: "Database.example.com", label: "team" }, "db"],
    [
      "does not read a namesake kind of another group",
      { kind: "Database.other.io", label: "team" },
      undefined,
    ],
    ["does not go above the given kind", { kind: "Deployment", label: "top" }, undefined],
  ])("%s", (_, owner, value) => {
    expect(
      reconcile([manifest(derive([{ owner }]))], pod({ owner: replicaSet }), { objects }).labels,
    ).toEqual({ out: value });
  });

  it.each([
    ["reads a ReplicaSet that has no Deployment", [reference(lone)], "lone"],
    ["follows the controller reference", [reference(lone, false), reference(database)], "db"],
    ["else follows the first reference", [reference(lone, false), reference(database, false)], "lone"],
    ["is empty for a bare Pod", [], "none"],
    ["is unknown when the UID differs", [{ ...reference(lone), uid: "earlier" }], undefined],
  ])("%s", (_, ownerReferences, value) => {
    expect(reconcile([manifest(OWNER_TEAM)], pod({ ownerReferences }), { objects }).labels).toEqual({
      out: value,
    });
  });

  it("gives copy each key from the nearest owner that has it", () => {
    expect(reconcile([manifest(COPY)], pod({ owner: replicaSet }), { objects }).labels).toEqual({
      team: "deployment",
      top: "db",
    });
  });

  it("reads no further than it must", () => {
    const { reads } = reconcile([manifest(OWNER_TEAM)], pod({ owner: replicaSet }), { objects });
    expect(new Set(reads.map(({ kind }) => kind))).toEqual(new Set(["ReplicaSet.apps", "Deployment.apps"]));
  });

  it("ends at a cycle", () => {
    const a = object("Database", "a", { owner: object("Database", "b") });
    const b = object("Database", "b", { owner: a });
    expect(reconcile([manifest(OWNER_TEAM)], pod({ owner: a }), { objects: [a, b] }).labels).toEqual({
      out: "none",
    });
  });

  it.each([
    [16, "Wanted"],
    [17, "SourceUnknown"],
  ])("of %i owners gives %s", (length, reason) => {
    const chain = [];
    while (chain.length < length) chain.push(object("Database", `d${chain.length}`, { owner: chain.at(-1) }));
    expect(
      reconcile([manifest(OWNER_TEAM)], pod({ owner: chain.at(-1) }), { objects: chain }).reasons,
    ).toEqual({ out: reason });
  });

  it.each(["Secret", "Secret."])("ends, with no read, at a reference to a %j", (kind) => {
    const secret = object("Secret", "s", { labels: { team: "secret" } });
    const target = pod({ ownerReferences: [{ ...reference(secret), kind }] });
    expect(reconcile([manifest(OWNER_TEAM)], target, { objects: [secret] })).toMatchObject({
      labels: { out: "none" },
      reads: [],
    });
  });

  it("ends at a cluster-scoped owner for a namespaced policy", () => {
    const world = object("Region", "world");
    const region = object("Region", "eu", { owner: world, labels: { team: "eu" } });
    const out = (policy) =>
      reconcile([policy], pod({ owner: region }), { objects: [region, world] }).labels.out;
    const under = (name) => ({ target: { owner: { kind: "Region", name } }, labels: { out: name } });
    expect([out(manifest(OWNER_TEAM)), out(tenant(OWNER_TEAM))]).toEqual(["eu", "none"]);
    expect([out(manifest(under("world"))), out(tenant(under("world")))]).toEqual(["world", undefined]);
    expect(out(tenant(under("eu")))).toBe("eu");
  });

  it("reports an unreadable upper owner while a nearer one supplies every key", () => {
    const target = pod({ owner: replicaSet, ...ours({ team: "deployment" }) });
    const { plan } = reconcile([manifest(COPY)], target, { objects, unreadable: ["Database"] });
    expect(plan.problems).toMatchObject([{ reason: "SourceUnknown", policy: "p" }]);
  });
});

describe("what podmark wrote", () => {
  it("is hidden on an owner, and what it replaced shows", () => {
    const annotations = ledger({ team: entry("ours", "theirs"), added: entry("x") }, "StatefulSet.apps");
    const owner = object("StatefulSet", "web", { labels: { team: "ours", added: "x" }, annotations });
    const policy = manifest({ copy: [{ to: "labels", from: { owner: {} } }] });
    expect(reconcile([policy], pod({ owner }), { objects: [owner] }).labels).toEqual({ team: "theirs" });
  });

  it("is hidden from selectors, so giving team to Pods without team settles", () => {
    const selector = { matchExpressions: [{ key: "team", operator: "DoesNotExist" }] };
    const policies = [manifest({ target: { selector }, labels: { team: "unknown" } })];
    const first = reconcile(policies, pod());
    expect(first.labels).toEqual({ team: "unknown" });
    expect(reconcile(policies, first.after).plan.patch).toBeUndefined();
  });

  it("does not leave an empty map for a field to find", () => {
    const policies = [manifest(derive([{ self: { field: "metadata.labels" } }], { default: "none" }))];
    expect(reconcile(policies, reconcile(policies, pod()).after).reasons).toEqual({ out: "InSync" });
  });

  it("is worked out afresh after the caller edits a target or a source in place", () => {
    const owner = object("StatefulSet", "web", ours({ team: "a" }, "p", "StatefulSet.apps"));
    const target = pod({ owner, ...ours({ out: "none" }) });
    const run = () => reconcile([manifest(OWNER_TEAM)], target, { objects: [owner] });
    expect(run().reasons).toEqual({ out: "InSync" });
    owner.metadata.labels.team = "b";
    expect(run().labels).toEqual({ out: "b" });
    target.metadata.labels.out = "theirs";
    expect(run().reasons).toEqual({ out: "Conflict" });
  });
});

describe("unknown is not empty", () => {
  const owner = object("Database", "db");
  const corrupt = object("Database", "db", { annotations: { [LEDGER]: "{" } });
  const OWNER = { owner: { label: "team" } };
  const BY_LABEL = { related: { ...RELATED, label: "team" } };
  const NODE = { node: { label: "zone" } };
  const run = (source, extra, world) => {
    const policy = manifest(derive([source, { cluster: { label: "env" } }], { default: "d" }));
    const held = ours({ out: "old" });
    return reconcile(
      [policy],
      pod({ ...held, ...extra, labels: { ...held.labels, ...extra.labels } }),
      world,
    );
  };

  it.each([
    [
      "an unreadable owner",
      OWNER,
      { owner },
      { objects: [owner], unreadable: ["Database"] },
      "SourceUnknown",
    ],
    ["an owner that is gone", OWNER, { owner }, {}, "SourceUnknown"],
    ["an owner with a corrupt ledger", OWNER, { owner }, { objects: [corrupt] }, "SourceUnknown"],
    ["a related object that is missing", BY_LABEL, { labels: { db: "db" } }, {}, "SourceUnknown"],
    [
      "a related object in another namespace",
      BY_LABEL,
      { labels: { db: "db" } },
      { objects: [object("Database", "db", { namespace: "bank" })] },
      "SourceUnknown",
    ],
    [
      "a cluster-scoped related object",
      { related: { ...BY_LABEL.related, kind: "Region" } },
      { labels: { db: "eu" } },
      { objects: [object("Region", "eu")] },
      "SourceUnknown",
    ],
    [
      "an unreadable Namespace",
      { namespace: { label: "team" } },
      {},
      { unreadable: ["Namespace"] },
      "SourceUnknown",
    ],
    ["a Node that is gone", NODE, { spec: { nodeName: "n1" } }, {}, "SourceUnknown"],
    ["an unscheduled Pod's Node", NODE, {}, {}, "NotScheduled"],
  ])("%s freezes the key", (_, source, extra, world, reason) => {
    const { plan, reasons } = run(source, extra, world);
    expect(reasons).toEqual({ out: reason });
    expect(plan.patch).toBeUndefined();
  });

  it.each([
    ["an owner without the label", OWNER, { owner }],
    ["a related object that no label names", BY_LABEL, {}],
  ])("%s falls through to the next source", (_, source, extra) => {
    expect(run(source, extra, { objects: [owner] }).labels).toEqual({ out: "prod" });
  });

  it("an unknown copy freezes only the keys it holds or names", () => {
    const policies = [
      manifest({ copy: [{ to: "labels", from: { namespace: {} }, include: ["*", "named"] }] }),
      manifest({ labels: { held: "q", named: "q", free: "q" } }, "q"),
    ];
    expect(reconcile(policies, pod(ours({ held: "old" }))).labels).toEqual({ held: "old", free: "q" });
  });

  it("each unknown copy is reported once", () => {
    const copy = [{ namespace: {} }, { node: {} }, { namespace: {} }].map((from) => ({ to: "labels", from }));
    expect(reconcile([manifest({ copy })], pod()).plan.problems.map(({ reason }) => reason)).toEqual([
      "SourceUnknown",
      "NotScheduled",
    ]);
  });
});
