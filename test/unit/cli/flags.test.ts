import { expect, test } from "vitest";
import { collectLabel, namespaceLast, parseCount, parseDuration } from "../../../functions/cli/flags.js";
import { createProgram } from "../../../functions/cli/program.js";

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

test("a list of labels is told to repeat the flag", () => {
  expect(() => collectLabel("a=b,c=d")).toThrow("repeat the flag");
});

test.for([
  ["-n shop status", "status -n shop"],
  [
    "--context c --namespace=shop template set deploy web",
    "--context c template set deploy web --namespace=shop",
  ],
  ["-nshop explain -- pod/a", "explain -nshop -- pod/a"],
  ["plan -n shop -f a", "plan -n shop -f a"],
] as const)("%s is read as %s", ([typed, read]) =>
  expect(namespaceLast(typed.split(" ")).join(" ")).toBe(read),
);

test.for([
  ["apply -f x", "kubectl apply -f"],
  ["validate -f a.yaml b.yaml", "repeat -f"],
  ["plan a.yaml", "name a file with -f"],
  ["label sts/db a=b --for 2w", "1d12h, from 1s to 366d"],
] as const)("%s points to %s", async ([typed, hint]) => {
  const program = createProgram();
  for (const command of [program, ...program.commands]) command.configureOutput({ writeErr() {} });
  await expect(program.parseAsync(typed.split(" "), { from: "user" })).rejects.toThrow(hint);
});

test("a count stays within its bounds", () => {
  const parse = parseCount(0, 999_999);
  expect(["0", "999999"].map(parse)).toEqual([0, 999_999]);
  for (const text of ["1000000", "-1", "1e3"]) expect(() => parse(text)).toThrow("from 0 to 999999");
});
