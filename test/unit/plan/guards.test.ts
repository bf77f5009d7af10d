import { describe, expect, it } from "vitest";
import { entry, ledger, manifest, object, ours, pod, reconcile, reference } from "../../support/factories.js";

const set = (labels) => [manifest({ labels, onConflict: "Override" })];
const controller = (selector, kind = "ReplicaSet") => object(kind, "web", { spec: { selector } });
const test = (key, operator, values) => ({ matchExpressions: [{ key, operator, values }] });
const APP = { matchLabels: { app: "web" } };

describe("a protected key", () => {
  it.each([
    "pod-template-hash",
    "controller-revision-hash",
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "strimzi.io/cluster",
    "podmark.dev/anything",
    "corp.io/added-by-the-installation",
  ])("%s is not added, changed, removed or restored", (key) => {
    const labels = { [key]: "a" };
    for (const [policies, target] of [
      [set(labels), pod()],
      [set({ [key]: "b" }), pod({ labels })],
      [[], pod(ours(labels))],
      [[], pod({ labels, annotations: ledger({ [key]: entry("a", "forged") }) })],
    ]) {
      const { plan, reasons } = reconcile(policies, target, { install: { protectedKeys: ["corp.io/*"] } });
      expect([plan.patch, reasons]).toEqual([undefined, { [key]: "ProtectedKey" }]);
    }
  });
});

it("a forged ledger cannot restore an invalid value", () => {
  const { plan, reasons } = reconcile(
    [],
    pod({ labels: { a: "x" }, annotations: ledger({ a: entry("x", "not valid") }) }),
  );
  expect([plan.patch, reasons]).toEqual([undefined, { a: "InvalidValue" }]);
});

describe("a Pod with an owner", () => {
  it.each([
    ["a changed label", controller(APP), { app: "other" }],
    ["a label that must not exist", controller(test("canary", "DoesNotExist")), { canary: "yes" }],
    ["a value that is ruled out", controller(test("tier", "NotIn", ["db"])), { tier: "db" }],
    [
      "a ReplicationController's plain map",
      controller({ app: "web" }, "ReplicationController"),
      { app: "other" },
    ],
    ["a custom controller's selector", controller(APP, "Database"), { app: "other" }],
  ])("stays in its selector, and gets other keys: %s", (_, owner, change) => {
    const { labels, reasons } = reconcile(
      set({ ...change, team: "x" }),
      pod({ owner, labels: { app: "web" } }),
      { objects: [owner] },
    );
    expect(labels).toEqual({ app: "web", team: "x" });
    expect(reasons[Object.keys(change)[0]]).toBe("LeavesSelector");
  });

  it.each([
    ["removal", undefined],
    ["restore", "other"],
  ])("is not orphaned by a forged ledger's %s", (_, was) => {
    const owner = controller(APP);
    const target = pod({ owner, labels: { app: "web" }, annotations: ledger({ app: entry("web", was) }) });
    const { plan } = reconcile([], target, { objects: [owner] });
    expect(plan.patch).toBeUndefined();
    expect(plan.keys[0].detail).toContain("the selector of ReplicaSet/web (app=web)");
  });

  it("may move within its selector, and into a stranger's", () => {
    const owner = controller(test("app", "In", ["web", "api"]));
    const objects = [owner, controller({ matchLabels: { app: "api" } }, "Job")];
    expect(
      reconcile(set({ app: "api" }), pod({ owner, labels: { app: "web" } }), { objects }).labels,
    ).toEqual({ app: "api" });
  });

  it("gets annotations but no labels while the owner cannot be read", () => {
    const policy = manifest({ labels: { team: "x" }, annotations: { note: "x" } });
    const { reasons } = reconcile([policy], pod({ owner: controller(APP) }), { unreadable: ["ReplicaSet"] });
    expect(reasons).toEqual({ team: "SourceUnknown", note: "Wanted" });
  });

  it("is not held by a namesake of an owner that is gone", () => {
    const owner = controller(APP);
    const target = pod({
      ownerReferences: [{ ...reference(owner), uid: "earlier" }],
      labels: { app: "web" },
    });
    expect(reconcile(set({ app: "other" }), target, { objects: [owner] }).labels).toEqual({ app: "other" });
  });
});

describe("a bare Pod", () => {
  it.each(["ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"])(
    "does not join a %s",
    (kind) => {
      const objects = [controller(kind === "ReplicationController" ? APP.matchLabels : APP, kind)];
      expect(reconcile(set({ app: "web", team: "x" }), pod(), { objects }).reasons).toEqual({
        app: "JoinsSelector",
        team: "Wanted",
      });
    },
  );

  it("is still bare with an owner that is no controller", () => {
    const owner = object("Database", "db");
    const target = pod({ ownerReferences: [reference(owner, false)] });
    expect(reconcile(set({ app: "web" }), target, { objects: [owner, controller(APP)] }).reasons).toEqual({
      app: "JoinsSelector",
    });
  });

  it.each([test("a", "DoesNotExist"), test("a", "NotIn", ["x"])])(
    "does not join %j by a removal",
    (selector) => {
      expect(reconcile([], pod(ours({ a: "x" })), { objects: [controller(selector)] }).reasons).toEqual({
        a: "JoinsSelector",
      });
    },
  );

  it("gets all but the last of the keys that only together match, and then settles", () => {
    const world = { objects: [controller({ matchLabels: { a: "1", b: "1" } })] };
    const first = reconcile(set({ a: "1", b: "1" }), pod(), world);
    expect(first.reasons).toEqual({ a: "Wanted", b: "JoinsSelector" });
    expect(reconcile(set({ a: "1", b: "1" }), first.after, world).plan.patch).toBeUndefined();
  });

  it("gets keys that only together avoid a match", () => {
    const objects = [controller({ ...APP, ...test("z", "DoesNotExist") })];
    expect(reconcile(set({ app: "web", z: "1" }), pod(), { objects }).labels).toEqual({ app: "web", z: "1" });
  });

  it("ignores controllers in other namespaces", () => {
    const objects = [object("ReplicaSet", "web", { namespace: "bank", spec: { selector: APP } })];
    expect(reconcile(set({ app: "web" }), pod(), { objects }).labels).toEqual({ app: "web" });
  });

  it("waits while a kind that could adopt it cannot be listed", () => {
    expect(reconcile(set({ a: "1" }), pod(), { unreadable: ["Job"] }).reasons).toEqual({
      a: "SourceUnknown",
    });
  });

  it("costs no read when no label changes", () => {
    expect(reconcile(set({ a: "1" }), pod(ours({ a: "1" }))).reads).toEqual([]);
  });
});

it("a bare ReplicaSet does not join a Deployment", () => {
  const policy = manifest({ target: { kinds: ["ReplicaSet"] }, labels: { app: "web" } });
  const { reasons } = reconcile([policy], object("ReplicaSet", "lone"), {
    objects: [controller(APP, "Deployment")],
  });
  expect(reasons).toEqual({ app: "JoinsSelector" });
});
