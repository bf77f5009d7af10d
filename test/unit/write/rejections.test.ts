import { expect, test } from "vitest";
import { planObject } from "../../../shared/controller/reconcile/target.js";
import { findRejections } from "../../../shared/controller/write/rejections.js";
import { readerOf } from "../../../shared/core/library.js";
import { parsePolicy, sourcesFrom } from "../../../shared/index.js";
import { ApiError } from "../../../shared/kube/errors.js";
import { computing, manifest, pod, settings } from "../../support/factories.js";

const refusal = new ApiError("no", { status: 422 });

const THIRTY = Array.from({ length: 30 }, (_, index) => `k${index}`);

/** `refuses` gives true, or the server's message. A key that starts with `cluster` is a cluster policy's. */
async function rejectedAmong(keys: string[], refuses: (sent: string[]) => boolean | string | undefined) {
  let trials = 0;
  const changes = keys.map((key) => ({
    map: "labels",
    key,
    action: "Add",
    policy: key.startsWith("cluster") ? "p" : "shop/p",
  }));
  const errorFor = (said) => (typeof said === "string" ? new ApiError(said, { status: 422 }) : refusal);
  const found = await findRejections(changes, errorFor(refuses(keys)), async (without) => {
    trials++;
    const said = refuses(keys.filter((key) => !without.some((entry) => entry.key === key)));
    if (said) throw errorFor(said);
  });
  const rejected = new Set(found.flatMap((each) => each.keys.map(({ key }) => key)));
  return { rejected: keys.filter((key) => rejected.has(key)), trials };
}

const silently = (bad: string[]) => (sent: string[]) => sent.some((key) => bad.includes(key));
const byName = (bad: string[]) => (sent: string[]) =>
  sent.filter((key) => bad.includes(key)).map((key) => `label ${key} is denied.`)[0];

test("a lone key needs no trial", async () => {
  expect(await rejectedAmong(["a"], () => true)).toEqual({ rejected: ["a"], trials: 0 });
});

test.each([
  ["does not name", silently, 10, 16],
  ["names", byName, 2, 12],
])("any one or two bad keys in 30 are found when the server %s them", async (_, rule, forOne, forTwo) => {
  for (const [index, first] of THIRTY.entries()) {
    for (const bad of [[first], ...THIRTY.slice(index + 1).map((second) => [first, second])]) {
      const { rejected, trials } = await rejectedAmong(THIRTY, rule(bad));
      expect(rejected).toEqual(bad);
      expect(trials).toBeLessThanOrEqual(bad.length === 1 ? forOne : forTwo);
    }
  }
});

test.each([
  ["does not name", silently],
  ["names", byName],
])("30 bad keys take 8 trials when the server %s them", async (_, rule) => {
  expect(await rejectedAmong(THIRTY, rule(THIRTY))).toEqual({ rejected: THIRTY, trials: 8 });
});

test("a tenant's bad keys do not hide a cluster policy's good one", async () => {
  const keys = THIRTY.toSpliced(20, 0, "cluster");
  expect((await rejectedAmong(keys, silently(THIRTY))).rejected).toEqual(THIRTY);
});

test("no key is blamed if only the whole patch was refused", async () => {
  let calls = 0;
  expect((await rejectedAmong(THIRTY, () => calls++ === 0)).rejected).toEqual([]);
});

test("of keys that fail only together, the later ones go", async () => {
  expect((await rejectedAmong([..."abcd"], (sent) => sent.length > 2)).rejected).toEqual(["c", "d"]);
});

test("an outage during the search blames no key", async () => {
  const outage = new ApiError("down", { status: 503 });
  const search = rejectedAmong([..."ab"], (sent) => {
    if (sent.length === 2) return true;
    throw outage;
  });
  await expect(search).rejects.toBe(outage);
});

test("a refusal does not pass on a value that is derived from a redacted annotation", async () => {
  const installation = { settings: settings({ archive: { redact: ["secret/*"] } }) };
  const spec = { ...computing("object.metadata.annotations['secret/a']"), labels: { team: "a" } };
  const view = { installation, policies: [parsePolicy(manifest(spec), installation.settings)] };
  const sources = readerOf(sourcesFrom([], installation.settings));
  const reader = { compute: async (work) => ({ result: work(sources) }) };
  const { plan, rejections } = await planObject(
    { view, reader },
    pod({ annotations: { "secret/a": "hush" } }),
    [
      { map: "annotations", key: "out", message: 'Invalid value: "hush"' },
      { map: "labels", key: "team", message: "no such team" },
    ],
  );
  expect(plan.keys.map(({ detail }) => detail)).toEqual([
    "no such team",
    expect.stringContaining("left out"),
  ]);
  expect(JSON.stringify(rejections)).not.toContain("hush");
});
