// Promises 4 to 8 and 10: it settles, one winner, it kills no Pod, unknown is not empty, tenants stay home.
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { defineKind, freshNamespace, ownedBy, useCluster, workloadSpec } from "../support/cluster.js";
import { statusReply } from "../support/proxy.js";
import { startSystem } from "../support/system.js";

const sandbox = useCluster();
beforeAll(() => defineKind(sandbox, "Widget"));

const fromOwner = { label: "team", from: [{ owner: { label: "team" } }] };

describe("it never reads what it wrote", () => {
  test("a policy that gives team to Pods without team writes once", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    const selector = { matchExpressions: [{ key: "team", operator: "DoesNotExist" }] };
    await ns.policy("p", { target: { selector }, labels: { team: "unknown" } });
    await (await startSystem(sandbox)).sweep();

    expect(await ns.labels("a")).toEqual({ team: "unknown" });
    expect(await ns.writes()).toEqual(["a 200"]);
  });

  test("a key that podmark put on an owner is no source", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.create("StatefulSet", "db", {}, workloadSpec({ app: "db" }));
    await ns.podsOnce(1);
    await ns.clusterPolicy("owners", { target: { kinds: ["StatefulSet"] }, labels: { team: "a" } });
    await ns.policy("p", { derive: [{ ...fromOwner, default: "none" }] });
    await (await startSystem(sandbox)).sweep();

    expect(await ns.labels("db", "StatefulSet")).toEqual({ team: "a" });
    expect(await ns.labels("db-0")).toHaveProperty("team", "none");
  });
});

describe("one winner a key", () => {
  test.for([
    ["first", "second"],
    ["second", "first"],
  ])(
    "created as %s then %s, the name that sorts first wins, and a second pass writes nothing",
    async (order) => {
      const ns = await freshNamespace(sandbox);
      await ns.pod("a");
      const system = await startSystem(sandbox);
      for (const name of order)
        await system.after(`MetadataPolicy/${name}`, () => ns.policy(name, { labels: { team: name } }));
      expect(await ns.labels("a")).toEqual({ team: "first" });

      const writes = await ns.writes();
      await system.sweep();
      expect(await ns.writes()).toEqual(writes);
      expect(system.reported(ns, "Outranked").at(-1)).toBe(
        `Pod/a: label team: policy ${ns.name}/first wins it`,
      );
    },
  );

  test("a cluster policy beats a namespaced one of any priority, which takes over when it goes", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    await ns.policy("a", { labels: { team: "tenant" }, priority: 1000, onConflict: "Override" });
    await ns.clusterPolicy("z", { labels: { team: "platform" } });
    await startSystem(sandbox);
    expect(await ns.labels("a")).toEqual({ team: "platform" });

    await ns.remove("ClusterMetadataPolicy", "z");
    await expect.poll(() => ns.labels("a")).toEqual({ team: "tenant" });
  });
});

describe("it cannot orphan or kill a Pod", () => {
  test("Override on a key that the ReplicaSet selects on is refused, and no second Pod appears", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.create("ReplicaSet", "db", {}, workloadSpec({ app: "db" }));
    const [{ metadata }] = await ns.podsOnce(1);
    await ns.policy("p", { labels: { app: "other", team: "a" }, onConflict: "Override" });
    const system = await startSystem(sandbox);

    expect((await ns.pods()).map((pod) => [pod.metadata.uid, pod.metadata.labels])).toEqual([
      [metadata.uid, { app: "db", team: "a" }],
    ]);
    expect(system.reported(ns, "LeavesSelector")[0]).toContain("the selector of ReplicaSet/db (app=db)");
  });

  test("a new label that the owner selects against is refused", async () => {
    const ns = await freshNamespace(sandbox);
    const selector = {
      matchLabels: { app: "db" },
      matchExpressions: [{ key: "team", operator: "DoesNotExist" }],
    };
    await ns.create("ReplicaSet", "db", {}, workloadSpec({ app: "db" }, 1, selector));
    await ns.podsOnce(1);
    await ns.policy("p", { labels: { team: "a" } });
    const system = await startSystem(sandbox);

    expect(await ns.writes()).toEqual([]);
    expect(system.reported(ns, "LeavesSelector")[0]).toContain("(app=db,!team)");
  });

  test("a label that would make a bare Pod match a ReplicaSet is refused, so it is not adopted", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.create("ReplicaSet", "db", {}, workloadSpec({ app: "db" }, 0));
    await ns.pod("bare");
    await ns.policy("p", { labels: { app: "db", team: "a" } });
    const system = await startSystem(sandbox);

    const { metadata } = await ns.get("Pod", "bare");
    expect([metadata.labels, metadata.ownerReferences]).toEqual([{ team: "a" }, undefined]);
    expect(system.reported(ns, "JoinsSelector")[0]).toContain("ReplicaSet/db (app=db)");
  });

  test("a key of ours stays once a ReplicaSet has adopted the Pod by it", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("bare");
    await ns.policy("p", { labels: { app: "db" } });
    const system = await startSystem(sandbox);
    await ns.create("ReplicaSet", "db", {}, workloadSpec({ app: "db" }));
    await expect.poll(async () => (await ns.get("Pod", "bare")).metadata.ownerReferences).toHaveLength(1);

    await system.after("MetadataPolicy/p", () => ns.remove("MetadataPolicy", "p"));
    expect(await ns.labels("bare")).toEqual({ app: "db" });
    expect(system.reported(ns, "LeavesSelector")).not.toEqual([]);
  });

  test("a revision hash is never changed", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.create("StatefulSet", "db", {}, workloadSpec({ app: "db" }));
    await ns.podsOnce(1);
    await ns.policy("p", { labels: { "controller-revision-hash": "x" }, onConflict: "Override" });
    const system = await startSystem(sandbox);

    expect(await ns.writes()).toEqual([]);
    expect(system.reported(ns, "ProtectedKey")[0]).toContain("label controller-revision-hash");
  });
});

test("a wildcard copy brings team and not Argo CD's tracking label, and follows the Deployment", async () => {
  const ns = await freshNamespace(sandbox);
  await ns.create(
    "Deployment",
    "db",
    { labels: { team: "a", "argocd.argoproj.io/instance": "db" } },
    workloadSpec({ app: "db" }),
  );
  const [{ metadata }] = await ns.podsOnce(1);
  await ns.policy("p", { copy: [{ to: "labels", from: { owner: {} } }] });
  await startSystem(sandbox);
  expect(await ns.labels(metadata.name)).toEqual({ ...metadata.labels, team: "a" });

  await ns.label("Deployment", "db", { team: null, tier: "gold" });
  await expect.poll(() => ns.labels(metadata.name)).toEqual({ ...metadata.labels, tier: "gold" });
});

describe("unknown is not empty", () => {
  test.for([
    ["gives 403", statusReply(403, "Forbidden")],
    ["never answers in full", "cut"],
  ] as const)("when reading an owner %s, its keys stay and the others still change", async ([, fault]) => {
    const ns = await freshNamespace(sandbox);
    await ns.create("Deployment", "db", { labels: { team: "a" } }, workloadSpec({ app: "db" }));
    const [{ metadata }] = await ns.podsOnce(1);
    await ns.policy("p", { derive: [{ ...fromOwner, default: "none" }] });
    const system = await startSystem(sandbox);

    system.proxy.hook = ({ path }) => (path === ns.path("Deployment", "db") ? fault : undefined);
    await ns.patch("MetadataPolicy", "p", { spec: { labels: { tier: "db" } } });
    await expect
      .poll(() => system.reported(ns, "SourceUnknown")[0])
      .toContain("cannot read Deployment.apps/db");
    expect(await ns.labels(metadata.name)).toEqual({ ...metadata.labels, team: "a", tier: "db" });
    system.proxy.hook = undefined;
  });

  test("an owner kind that RBAC hides freezes its keys, and granting the right is enough to thaw them", async () => {
    const ns = await freshNamespace(sandbox);
    const owner = await ns.create("Widget", "w", { labels: { team: "a" } });
    await ns.pod("a", { ownerReferences: ownedBy(owner) });
    await ns.policy("p", { derive: [{ ...fromOwner, default: "none" }], annotations: { note: "x" } });
    const system = await startSystem(sandbox);
    expect([await ns.labels("a"), (await ns.annotations("a")).note]).toEqual([{}, "x"]);
    expect(system.reported(ns, "SourceUnknown")[0]).toMatch(
      /cannot get resource "widgets".*grant podmark get, list and watch/,
    );

    await sandbox.kubectl([
      "create",
      "clusterrole",
      "widgets",
      "--verb=get,list,watch",
      "--resource=widgets.example.com",
    ]);
    await sandbox.kubectl([
      "create",
      "clusterrolebinding",
      "widgets",
      "--clusterrole=widgets",
      "--serviceaccount=podmark-system:podmark",
    ]);
    await expect.poll(() => ns.labels("a")).toEqual({ team: "a" });
  });

  test("an invalid policy keeps its keys and is reported, until it is deleted", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    await ns.policy("p", { labels: { team: "a" } });
    const system = await startSystem(sandbox);

    await system.after("MetadataPolicy/p", () =>
      ns.patch("MetadataPolicy", "p", { spec: { labels: { team: null, "not a key": "x" } } }),
    );
    expect(await ns.labels("a")).toEqual({ team: "a" });
    expect(system.reported(ns, "PolicyInvalid")[0]).toMatch(
      /MetadataPolicy test-\d+\/p is invalid.*spec.labels\["not a key"\]: not a valid key/,
    );

    await ns.remove("MetadataPolicy", "p");
    await expect.poll(() => ns.labels("a")).toEqual({});
  });

  test("when the policies cannot be listed, no key is removed", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    await ns.policy("p", { labels: { team: "a" } });
    const system = await startSystem(sandbox);

    system.proxy.inject(
      { status: 404, body: "404 page not found" },
      { when: ({ path }) => path === ns.path("MetadataPolicy") },
    );
    await system.sweep();
    expect(await ns.labels("a")).toEqual({ team: "a" });
    expect(system.queue.deadLetters().map((letter) => letter.cause)).toEqual([
      expect.stringMatching(/the MetadataPolicy CRD is missing. Run `podmark install`/),
    ]);
  });

  test("a source that gives a@b.com is reported or sanitized, the other keys arrive, and nothing is retried", async () => {
    const ns = await freshNamespace(sandbox, { annotations: { contact: "a@b.com" } });
    await ns.pod("a");
    const from = [{ namespace: { annotation: "contact" } }];
    await ns.policy("p", {
      labels: { team: "a" },
      derive: [
        { label: "raw", from },
        { label: "clean", from, sanitize: true },
      ],
    });
    const system = await startSystem(sandbox);

    expect(await ns.labels("a")).toEqual({ team: "a", clean: "a-b.com" });
    expect(await ns.writes()).toEqual(["a 200"]);
    expect(system.reported(ns, "InvalidValue")).toEqual([
      expect.stringMatching(/label raw: not a valid label value.*sanitize/),
    ]);
  });

  test("an annotation that only the API server rejects is reported, and the other keys arrive in one write", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.pod("a");
    const apparmor = "container.apparmor.security.beta.kubernetes.io/main";
    await ns.policy("p", { labels: { team: "a" }, annotations: { [apparmor]: "unconfined", note: "x" } });
    const system = await startSystem(sandbox);

    expect(await ns.labels("a")).toEqual({ team: "a" });
    expect(Object.keys(await ns.annotations("a"))).toEqual(["note", "podmark.dev/managed"]);
    expect((await ns.writes()).filter((write) => !write.endsWith("dry run"))).toEqual(["a 422", "a 200"]);
    expect(system.reported(ns, "Rejected")).toEqual([
      expect.stringMatching(/annotation container.apparmor.*AppArmor/),
    ]);
  });

  test("a Pod whose writes keep failing holds up no other, and its message is set aside in the end", async () => {
    const ns = await freshNamespace(sandbox);
    await Promise.all([ns.pod("bad"), ns.pod("good")]);
    const system = await startSystem(sandbox);
    system.proxy.hook = ({ method, path }) =>
      method === "PATCH" && path === ns.path("Pod", "bad") ? statusReply(500, "InternalError") : undefined;

    await ns.policy("p", { labels: { team: "a" } });
    await ns.pod("late");
    await expect
      .poll(async () => [await ns.labels("good"), await ns.labels("late")])
      .toEqual([{ team: "a" }, { team: "a" }]);
    await expect
      .poll(() => system.queue.deadLetters().map((letter) => letter.cause))
      .toEqual([expect.stringMatching(/^Failed: .*500/)]);

    // It waited in a group of its own, so its namespace never did.
    expect(system.lines.filter((line) => String(line.msg).startsWith("trying again"))).toEqual([]);
    expect(
      system
        .eventsIn(ns)
        .filter(({ type }) => type.includes("deferred"))
        .map(({ data }) => data.tries),
    ).toEqual([1, 2, 3, 4]);

    system.proxy.hook = undefined;
    await system.sweep();
    expect(await ns.labels("bad")).toEqual({ team: "a" });
  });
});

describe("tenants stay home", () => {
  test("a namespaced policy reaches no other namespace", async () => {
    const [home, away] = [await freshNamespace(sandbox), await freshNamespace(sandbox)];
    await Promise.all([home.pod("a"), away.pod("a")]);
    await home.policy("p", { labels: { team: "a" } });
    await startSystem(sandbox);

    expect([await home.labels("a"), await away.labels("a")]).toEqual([{ team: "a" }, {}]);
  });

  test("a namespaced policy targets a Service only once the Installation allows it", async () => {
    const ns = await freshNamespace(sandbox);
    await ns.create("Service", "db", {}, { ports: [{ port: 80 }] });
    await ns.policy("p", { target: { kinds: ["Service"] }, labels: { team: "a" } });
    const system = await startSystem(sandbox);
    expect(await ns.writes()).toEqual([]);
    expect(system.reported(ns, "PolicyInvalid")[0]).toContain("may not target Service (allowed: Pod)");

    onTestFinished(async () => void (await ns.patch("Installation", "podmark", { spec: { tenants: null } })));
    await ns.patch("Installation", "podmark", { spec: { tenants: { kinds: ["Pod", "Service"] } } });
    await expect.poll(() => ns.labels("db", "Service")).toEqual({ team: "a" });
  });

  test("no Secret is ever asked for, whatever a policy, an owner reference or an event says", async () => {
    const ns = await freshNamespace(sandbox);
    const secret = await ns.create("Secret", "s", { labels: { team: "hidden" } });
    await ns.pod("a", { labels: { name: "s" }, ownerReferences: ownedBy(secret) });
    await ns.clusterPolicy("by-owner", { derive: [{ ...fromOwner, default: "none" }] });
    await ns.clusterPolicy("by-target", { target: { kinds: ["Secret"] }, labels: { x: "y" } });
    await ns.clusterPolicy("by-related", {
      copy: [{ to: "labels", from: { related: { kind: "Secret", nameFromLabel: "name" } } }],
    });
    const system = await startSystem(sandbox, { admin: true });
    await system.enqueue({ scope: "target", namespace: ns.name, kind: "Secret", name: "s" });
    await system.settled();

    expect(await ns.labels("a")).toEqual({ name: "s", team: "none" });
    expect(system.proxy.requests.filter(({ path }) => path.includes("secrets"))).toEqual([]);
  });
});
