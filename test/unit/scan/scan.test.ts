import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { suggestionYaml } from "../../../functions/cli/views/scan.js";
import { savedPods } from "../../../shared/commands/scan/pods.js";
import { scan } from "../../../shared/commands/scan/scan.js";
import { sightingsOf } from "../../../shared/commands/scan/sightings.js";
import { meaningOf, spellingsAmong } from "../../../shared/commands/scan/spelling.js";
import { suggestPolicy } from "../../../shared/commands/scan/suggest.js";
import { createTally } from "../../../shared/commands/scan/tally.js";
import { object, reconcile } from "../../support/factories.js";

const shop = (metadata = {}) => object("Namespace", "shop", metadata);
const scanOf = (...objects) => scan(savedPods(objects, undefined));

/** The suggestion as it is printed, and each Pod's label once that text is applied. */
async function suggested(key: string, objects) {
  const suggestion = await suggestPolicy(key, savedPods(objects, undefined), undefined);
  const text = suggestionYaml(suggestion);
  const policy = parse(text, { version: "1.1" });
  expect(policy).toEqual(suggestion.policy);
  const pods = objects.filter(({ kind }) => kind === "Pod");
  return {
    ...suggestion,
    text,
    values: pods.map((pod) => reconcile([policy], pod, { objects }).labels[key]),
  };
}

test.for([
  ["team", "Team", true],
  ["team", "app.kubernetes.io/team", true],
  ["team", "owner", true],
  ["cost-center", "example.com/costCentre", true],
  ["team", "steam", false],
  ["prometheus.io/port", "dapr.io/port", false],
  ["name", "app.kubernetes.io/name", false],
  ["constructor", "toString", false],
])("%s and %s are spellings of one key: %s", ([a, b, same]) => {
  expect(meaningOf(a) === meaningOf(b)).toBe(same);
});

test("values are spellings if only case or punctuation differs, but not between digits", () => {
  const values = ["Payments", "payments", "data-eng", "data_eng", "1.10", "11.0", "search"];
  expect(spellingsAmong(values)).toEqual([
    ["Payments", "payments"],
    ["data-eng", "data_eng"],
  ]);
});

test("a Pod counts once for a key and once for its spellings, and reserved keys and long values stay out", async () => {
  const annotations = { note: "a secret, perhaps", "meta.helm.sh/release-name": "web" };
  const web = object("Deployment", "web", { labels: { team: "a", Team: "a" }, annotations });
  const set = object("ReplicaSet", "web-1", { owner: web, labels: { "only-on-the-set": "x" } });
  const result = await scanOf(
    shop({ labels: { team: "b" } }),
    web,
    set,
    object("Pod", "a", { owner: set, labels: { "pod-template-hash": "1" } }),
    object("Pod", "b", { labels: { team: "c" } }),
  );
  expect(result.keys).toMatchObject([
    { key: "team", couldCover: 2, places: { pod: 1, owner: 1, template: 0, namespace: 2 } },
    { key: "Team", couldCover: 1 },
    { key: "note", map: "annotations", values: [] },
  ]);
  expect(result.spellings).toMatchObject([{ key: "team", couldCover: 2 }]);
  expect(result.missing.map(({ key, pods }) => `${key} ${pods}`)).toEqual(["Team 1", "team 1", "note 1"]);
});

test.for([
  [
    "podTemplateSpec",
    { podTemplateSpec: { metadata: { labels: { k: "v" } } } },
    [{}, { k: "old" }, { k: "v" }],
    2,
  ],
  ["a component's podLabels", { feSpec: { podLabels: { k: "v" } } }, [{}, {}], 2],
  ["one that some Pod has", { feSpec: { podLabels: { k: "v" } } }, [{ k: "v" }, {}], undefined],
  ["template.pod", { kafka: { template: { pod: { metadata: { labels: { k: "v" } } } } } }, [{}], 1],
  ["a list's podTemplate", { nodeSets: [{ podTemplate: { metadata: { labels: { k: "v" } } } }] }, [{}], 1],
  ["a Service's template", { template: { service: { metadata: { labels: { k: "v" } } } } }, [{}], undefined],
] as const)("Pods that lack a key of %s", async ([, spec, labelSets, missing]) => {
  const owner = object("Database", "db", { spec });
  const pods = labelSets.map((labels, index) => object("Pod", `db-${index}`, { owner, labels }));
  expect((await scanOf(shop(), owner, ...pods)).missing[0]?.pods).toBe(missing);
});

test("it warns about an owner that it cannot see, and stops counting keys at its limit", async () => {
  const labels = Object.fromEntries(Array.from({ length: 5001 }, (_, index) => [`k${index}`, "v"]));
  const { keys, warnings } = await scanOf(
    shop(),
    object("Pod", "a", { labels, owner: object("Database", "gone") }),
  );
  expect(keys).toHaveLength(5000);
  expect(warnings).toEqual([
    expect.stringMatching(/1 of 1 Pods.*gone/),
    expect.stringContaining("first 5000 keys"),
  ]);
});

test("a suggestion has plain sources while no value needs lower-casing, and quotes a key such as `on`", async () => {
  const owner = object("Database", "db", { annotations: { On: "a@b.com" } });
  const { policy, values, text } = await suggested("on", [
    shop({ labels: { on: "DBA" } }),
    owner,
    object("Pod", "a", { owner }),
    object("Pod", "b"),
  ]);
  expect(policy.spec).toEqual({
    derive: [
      {
        label: "on",
        from: [{ owner: { annotation: "On" } }, { namespace: { label: "on" } }],
        sanitize: true,
      },
    ],
  });
  expect(values).toEqual(["a-b.com", "DBA"]);
  expect(text).toContain("# Of 2 Pods, 0 (0%) have the label on now, and 2 (100%) would with this policy.");
});

test("it corrects the case of a Pod's own label, unless a Service selects by that key", async () => {
  const objects = [
    shop(),
    object("Pod", "a", { labels: { team: "DBA" } }),
    object("Pod", "b", { labels: { Team: "dba" } }),
  ];
  expect(await suggested("team", objects)).toMatchObject({ values: ["dba", "dba"], coverage: { kept: 0 } });
  const service = object("Service", "db", { spec: { selector: { team: "DBA" } } });
  expect(await suggested("team", [...objects, service])).toMatchObject({
    values: ["DBA", "dba"],
    coverage: { before: 1, after: 2, kept: 1 },
    text: expect.stringContaining("Service/db in shop may select by it"),
  });
});

test("it says which values stay apart, and that a reserved key is left out", async () => {
  const objects = [
    shop(),
    ...["Data_Eng", "data_eng", "data-eng"].map((Team) => object("Pod", Team, { labels: { Team } })),
  ];
  expect((await suggested("team", objects)).text).toMatch(/# These stay apart.*: data_eng = data-eng\./);
  await expect(suggested("pod-template-hash", objects)).rejects.toThrow("keeps pod-template-hash for itself");
});

test("a key that exists nowhere gets the nearest one", async () => {
  await expect(suggested("teem", [shop(), object("Pod", "a", { labels: { team: "a" } })])).rejects.toThrow(
    "did you mean team?",
  );
});

test("whatever the spellings and places, each Pod that has one gets the value of its nearest place", async () => {
  const spelling = fc.constantFrom("team", "Team", "owner", "squad", "app.kubernetes.io/team", "a.io/TEAM");
  const mark = fc.option(
    fc.tuple(fc.constantFrom("labels", "annotations"), spelling, fc.constantFrom("dba", "DBA", "web")),
    { freq: 2 },
  );
  const metadataOf = (marked) => (marked ? { [marked[0]]: { [marked[1]]: marked[2] } } : {});
  const site = fc.record({ pod: mark, owner: mark, template: mark, namespace: mark });
  await fc.assert(
    fc.asyncProperty(fc.array(site, { minLength: 1, maxLength: 12, size: "max" }), async (sites) => {
      const nearest = sites.map(
        ({ pod, owner, template, namespace }) => (pod ?? owner ?? template ?? namespace)?.[2],
      );
      fc.pre(nearest.some(Boolean));
      const objects = sites.flatMap((marks, index) => {
        const namespace = `n${index}`;
        const spec = { sets: [{ podTemplate: { metadata: metadataOf(marks.template) } }] };
        const owner = object("Database", namespace, { namespace, spec, ...metadataOf(marks.owner) });
        const pod = object("Pod", namespace, { namespace, owner, ...metadataOf(marks.pod) });
        return [object("Namespace", namespace, metadataOf(marks.namespace)), owner, pod];
      });
      const { values, coverage, mixedCase } = await suggested("team", objects);
      expect(values).toEqual(nearest.map((value) => (mixedCase.length > 0 ? value?.toLowerCase() : value)));
      expect(coverage.after).toBe(nearest.filter(Boolean).length);
    }),
    { seed: 19, numRuns: 60 },
  );
});

test("tallies of some Pods each add up to the tally of all, and stay as they are", async () => {
  const labels = fc.dictionary(fc.constantFrom("team", "Team", "env"), fc.constantFrom("a", "A", "b"));
  const workload = fc.record({ own: labels, owners: labels, isOwnerKnown: fc.boolean(), part: fc.nat(2) });
  const property = fc.asyncProperty(fc.array(workload, { minLength: 1 }), async (workloads) => {
    const objects = workloads.flatMap(({ own, owners, isOwnerKnown }, index) => {
      const owner = object("ReplicaSet", `set-${index}`, { labels: owners });
      return [object("Pod", `${index}`, { labels: own, owner }), ...(isOwnerKnown ? [owner] : [])];
    });
    const [whole, ...parts] = [createTally(), createTally(), createTally(), createTally()];
    await savedPods(
      [shop(), ...objects],
      undefined,
    )({
      look: sightingsOf,
      count(sighted) {
        for (const tally of [whole, parts[workloads[sighted.pod.metadata.name].part]]) tally.add(sighted);
      },
    });
    for (const sum of [createTally(), createTally()]) {
      for (const part of parts) sum.absorb(part);
      expect(sum.result()).toEqual(whole.result());
    }
  });
  await fc.assert(property, { seed: 20, numRuns: 60 });
});
