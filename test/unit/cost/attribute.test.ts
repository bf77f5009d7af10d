import { describe, expect, it } from "vitest";
import { attribute, labelKeys } from "../../../shared/commands/cost/attribute.js";
import { createLabelCheck } from "../../../shared/commands/cost/downstream.js";
import { createMatcher } from "../../../shared/commands/cost/matcher.js";
import { readerOf } from "../../../shared/core/library.js";
import { parsePolicy, plan, sourcesFrom } from "../../../shared/index.js";
import { unowned } from "../../support/cost.js";
import { manifest, object, ours, pod, settings } from "../../support/factories.js";

const table = {
  ...object("ConfigMap", "teams"),
  data: { "teams.csv": "Team,CC\nweb,00420\nops,shared\nbad,<b>x</b>\n" },
};
const lookup = { configMap: "teams", namespace: "shop", keyColumn: "Team", valueColumn: "CC" };
const rule = { label: "cc", from: [{ self: { label: "team" } }], lookup };
const plain = { derive: [rule] };
const withDefault = { derive: [{ ...rule, default: "shared" }] };
const noTable = { derive: [{ ...rule, default: "shared", lookup: { ...lookup, configMap: "gone" } }] };
const team = (name, metadata = {}) => ({ ...metadata, labels: { team: name, ...metadata.labels } });
const why = (reason, detail = "") => ({ reason, detail: expect.stringContaining(detail) });

function ask(spec, metadata, preview) {
  const sources = sourcesFrom([table], settings());
  const policies = spec ? [parsePolicy(manifest(spec), sources.settings)] : [];
  const target = pod(metadata);
  return [
    { object: target, plan: plan(policies, target, sources), reader: readerOf(sources) },
    { label: "cc", preview, policies },
  ];
}

it.each([
  ["anyone's label, with no policy", undefined, { labels: { cc: "x" } }, { value: "x" }],
  ["another value than the policy's", plain, team("web", { labels: { cc: "x" } }), { value: "x" }],
  ["a fixed value", { labels: { cc: "x" } }, ours({ cc: "x" }), { value: "x" }],
  [
    "a real value that equals the default",
    withDefault,
    team("ops", ours({ cc: "shared" })),
    { value: "shared" },
  ],
  ["no policy", undefined, {}, why("NoPolicy")],
  [
    "a policy for other Pods",
    { ...plain, target: { selector: { matchLabels: { a: "b" } } } },
    {},
    why("NoPolicy"),
  ],
  ["no source", plain, {}, why("NoValue", "self label team")],
  ["no row", plain, team("new"), why("NoValue", 'no value for "new"')],
  ["the default", withDefault, team("new", ours({ cc: "shared" })), why("Default", 'no value for "new"')],
  ["the default, set by someone else", withDefault, { labels: { cc: "shared" } }, why("Default")],
  [
    "a default that is frozen",
    noTable,
    team("web", ours({ cc: "shared" })),
    why("SourceUnknown", "shop/gone"),
  ],
  ["a value that cannot be a label", plain, team("bad"), why("InvalidValue", "<b>x</b>")],
  ["an empty label", undefined, { labels: { cc: "" } }, why("EmptyValue")],
  ["an empty label in a policy's way", plain, team("web", { labels: { cc: "" } }), why("Conflict")],
  ["a suspended policy", { ...plain, suspend: true }, team("web"), why("Suspended", "00420")],
  ["a Pod that is being deleted", plain, team("web", { deletionTimestamp: "now" }), why("Terminating")],
])("now and in a preview: %s", (_, spec, metadata, expected) => {
  for (const preview of [false, true])
    expect(attribute(...ask(spec, metadata, preview))).toMatchObject(expected);
});

it.each([
  [
    "a label that is frozen",
    noTable,
    team("web", ours({ cc: "00420" })),
    { value: "00420" },
    why("SourceUnknown"),
  ],
  ["a label to come", withDefault, team("web"), why("NotWritten", "00420"), { value: "00420" }],
  [
    "a default to go",
    withDefault,
    team("web", ours({ cc: "shared" })),
    why("NotWritten"),
    { value: "00420" },
  ],
  ["a label to go", plain, ours({ cc: "00420" }), { value: "00420" }, why("NoValue")],
])("only a preview sees %s", (_, spec, metadata, now, then) => {
  expect(attribute(...ask(spec, metadata, false))).toMatchObject(now);
  expect(attribute(...ask(spec, metadata, true))).toMatchObject(then);
});

describe("what breaks downstream", () => {
  const fillers = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
  function warnings(...pods) {
    const check = createLabelCheck("cost-center");
    for (const [index, keys] of pods.entries()) check.see(`shop/p${index}`, keys);
    return check.warnings();
  }

  it.each([
    [["cost-center", "app"], []],
    [["cost-center", "cost.center"], ["KeysCollide"]],
    [["cost_center"], ["KeysCollide"]],
    [["a.io/b", "a-io-b"], ["KeysCollide"]],
    [["cost-center", ...fillers(49, "a"), ...fillers(20, "z")], []],
    [["cost-center", ...fillers(50, "a")], ["PastAwsLimit"]],
    [fillers(60, "a"), []],
  ])("case %#", (keys, reasons) => expect(warnings(keys).map(({ reason }) => reason)).toEqual(reasons));

  it("is told once for all the Pods", () => {
    expect(warnings([], ["cost_center"], ["cost_center"])).toEqual([
      why(
        "KeysCollide",
        "Pod shop/p1 and 1 more: OpenCost reads the labels cost-center and cost_center as one",
      ),
    ]);
  });

  it("is judged, in a preview, by the labels to come", () => {
    const metadata = team("web", ours({ old: "x" }));
    expect(labelKeys(...ask(plain, metadata, false))).toEqual(["team", "old"]);
    expect(labelKeys(...ask(plain, metadata, true))).toEqual(["team", "cc"]);
  });
});

describe("a cost from OpenCost", () => {
  const matcher = createMatcher(new Map([["cc", new Set(["shared"])]]));
  const see = (name, owners, account) => matcher.see({ namespace: "shop", name, owners, account });
  see("web-1", ["ReplicaSet/web-a", "Deployment/web", "Database/main"], { value: "a" });
  see("report-1", ["Job/report-29000001", "CronJob/report"], { value: "b" });
  see("mixed-0", ["StatefulSet/mixed"], { value: "a" });
  see("mixed-1", ["StatefulSet/mixed"], { value: "b" });
  see("trial-1", ["Deployment/trial"], unowned("Deployment/trial"));
  const of = (kind, name) => ({ controller: { kind, name } });
  const gone = (workload) => ({ reason: "Gone", workload });

  it.each([
    ["of a live Pod goes by today's label", { pod: "web-1", recorded: { cc: "old" } }, { value: "a" }],
    [
      "of a gone Pod keeps the label it had",
      { recorded: { cc: "old" }, ...of("deployment", "web") },
      { value: "old" },
    ],
    ["with no label follows its controller", of("deployment", "web"), { value: "a" }],
    [
      "with a default follows its controller",
      { recorded: { cc: "shared" }, ...of("deployment", "web") },
      { value: "a" },
    ],
    ["of an earlier run follows the CronJob", of("job", "report-29000000"), { value: "b" }],
    ["of a run with no time follows the CronJob", of("job", "report"), { value: "b" }],
    ["joins an unattributed workload", of("deployment", "trial"), { reason: "NoPolicy" }],
    ["is not guessed where Pods differ", of("statefulset", "mixed"), gone("StatefulSet/mixed")],
    ["is not taken for a namesake elsewhere", { namespace: "bank", pod: "web-1" }, gone("Pod/web-1")],
    ["with only a default is unattributed", { recorded: { cc: "shared" } }, gone("Pod/x")],
    ["with no Pod is named by its namespace", { pod: undefined }, gone("Namespace/shop")],
  ])("%s", (_, cost, account) => {
    expect(matcher.accountOf({ namespace: "shop", pod: "x", cost: 1, ...cost })).toMatchObject(account);
  });
});
