import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { manifest, tenant } from "../../support/factories.js";

const accepts = new Ajv().compile(JSON.parse(readFileSync("docs/schema/policy.v1.json", "utf8")));

it.each(["cassandra", "kafka", "starrocks"])("accepts the %s example", (name) => {
  accepts(parse(readFileSync(`examples/${name}/policy.yaml`, "utf8")));
  expect(accepts.errors).toBeNull();
});

it.each([
  [manifest({ target: { selctor: {} } }), "/spec/target"],
  [manifest({ labels: { a: true } }), "/spec/labels/a"],
  [tenant({ target: { namespaceSelector: {} } }), "/spec/target"],
  [{ ...manifest({}), kind: "MetadataPolicys" }, "/kind"],
])("refuses mistake %#, and names its place", (policy, place) => {
  expect(accepts(policy)).toBe(false);
  expect(accepts.errors?.[0]?.instancePath).toBe(place);
});
