import { expect, test } from "vitest";
import { describePolicy } from "../../../shared/commands/ui/policies.js";
import { countCoverage } from "../../../shared/commands/ui/trial.js";
import { parsePolicy, plan, sourcesFrom } from "../../../shared/index.js";
import { manifest, object, settings } from "../../support/factories.js";

const compile = (spec) => parsePolicy(manifest(spec), settings());

test("each part of a policy is put into words", () => {
  const policy = compile({
    priority: 5,
    onConflict: "Override",
    when: "Always",
    target: { namespaces: ["team-*"], exclude: [{ selector: { matchLabels: { app: "db" } } }] },
    derive: [
      {
        annotation: "image",
        from: [{ self: { label: "a" } }, { expression: "object.kind" }],
        default: "none",
      },
    ],
    copy: [{ to: "labels", from: { owner: { kind: "Deployment" } }, include: ["app*"], exclude: ["apple"] }],
    remove: { labels: ["old-*"] },
  });
  expect(describePolicy(policy, 0)).toEqual({
    kinds: ["Pod"],
    filter: "namespaces team-*",
    exclude: ["selector app=db"],
    rules: [
      {
        verb: "Sets",
        map: "annotations",
        key: "image",
        from: ["own label a", "expression object.kind"],
        value: "none",
      },
      { verb: "Copies", map: "labels", key: "app* but apple", from: ["owner Deployment.apps labels"] },
      { verb: "Removes", map: "labels", key: "old-*", from: [] },
    ],
    traits: ["priority 5", "overrides other values", "also at creation"],
  });
});

test("coverage counts a draft's keys on every object, matched or not, and no other policy's", () => {
  const target = { selector: { matchLabels: { app: "web" } } };
  const derive = [{ label: "unfound", from: [{ self: { label: "nowhere" } }] }];
  const draft = manifest({ target, derive, labels: { team: "a" }, remove: { labels: ["old"] } }, "draft");
  const policies = [parsePolicy(draft, settings()), compile({ labels: { other: "x" } })];
  const coverage = countCoverage([draft]);
  for (const labels of [
    { app: "web", old: "1" },
    { app: "web", team: "theirs" },
    { team: "b", old: "1" },
    {},
  ]) {
    const pod = object("Pod", "p", { labels });
    coverage.add({ object: pod, plan: plan(policies, pod, sourcesFrom([], settings())) });
  }
  expect(coverage.result()).toEqual([
    { kind: "Pod", map: "labels", key: "old", objects: 4, before: 2, after: 1 },
    { kind: "Pod", map: "labels", key: "team", objects: 4, before: 2, after: 3 },
    { kind: "Pod", map: "labels", key: "unfound", objects: 4, before: 0, after: 0 },
  ]);
});
