import { expect, it } from "vitest";
import { parseWorkload } from "../../../shared/commands/template/targets.js";
import { isNamed } from "../../../shared/controller/archive/filter.js";
import { isWordFor } from "../../../shared/core/object/kind-words.js";

it.for([
  ["po", "Pod", true],
  ["PODS", "Pod", true],
  ["ingresses", "Ingress", true],
  ["networkpolicies", "NetworkPolicy", true],
  ["rc", "ReplicationController", true],
  ["pv", "PersistentVolumeClaim", false],
  ["", "Kafka", false],
  ["function", "constructor", false],
])("takes %j for %s: %s", ([word, kind, expected]) => {
  expect(isWordFor(word, kind)).toBe(expected);
});

it("gives the archive and `template` the same words", () => {
  expect(isNamed({ kind: "rc", name: "web" }, "ReplicationController/web")).toBe(true);
  expect(isNamed({ kind: "STS.apps", name: "db" }, "StatefulSet.apps/db")).toBe(true);
  expect(parseWorkload("STS.apps/db", "shop").resource.kind).toBe("StatefulSet");
});
