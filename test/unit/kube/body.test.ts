import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { readLines } from "../../../shared/kube/body.js";

it("reads the same lines wherever the chunks are cut", async () => {
  const bytes = Buffer.from("é☃\n\n🙂 two\nlast");
  for (let size = 1; size <= bytes.length; size++) {
    const chunks = [];
    for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
    const lines = [];
    for await (const line of readLines(Readable.from(chunks))) lines.push(line);
    expect(lines).toEqual(["é☃", "🙂 two", "last"]);
  }
});
