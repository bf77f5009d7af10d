import { expect, test } from "vitest";
import { collectLabel, parseDuration } from "../../../functions/cli/flags.js";

test.for([
  ["90s", 90_000],
  ["1h30m", 5_400_000],
] as const)("%s is %i ms", ([text, ms]) => expect(parseDuration(text)).toBe(ms));

test.for(["10", "0s", "1.5h", "-1m", "25h", "5 m"])("%s is no duration", (text) => {
  expect(() => parseDuration(text)).toThrow("Write it like");
});

test("labels are set, emptied and removed as with kubectl", () => {
  const edits = ["a=1", "example.com/b=", "c-d-"].reduce((sum, text) => collectLabel(text, sum), {});
  expect(edits).toEqual({ a: "1", "example.com/b": "", "c-d": null });
});
