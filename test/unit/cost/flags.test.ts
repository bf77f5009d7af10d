import { expect, it } from "vitest";
import { createProgram } from "../../../functions/cli/program.js";

it.each([
  ["--by a,", "A label's key is"],
  ["--by env,team", "names team twice"],
  ["--attribute as-billed --price cpu=1/hour", "so it needs --opencost"],
  ["--attribute as-billed --opencost http://127.0.0.1:1 -f p.yaml", "no draft can change"],
  ["--attribute as-billed --opencost http://127.0.0.1:1 --basis cpu", "measures today's objects"],
  ["--attribute billed", "as-today, as-billed"],
  ["--compare --price cpu=1/hour", "--compare needs --opencost"],
  ["--share-idle --price cpu=1/hour", "--share-idle needs --opencost"],
  ["--window 2999-01 --opencost http://127.0.0.1:1", "has not begun"],
  ["--price cpu=0.03", "like cpu=0.03/hour"],
  ["--price cpu=0,03/hour", "like cpu=0.03/hour"],
  ["--price disk=1/month", "cpu, memory, gpu or storage"],
  ["--price cpu=1/hour --price cpu=2/hour", "Give cpu one price"],
  ["--price cpu=1/hour --opencost http://127.0.0.1:1", "cannot be used with"],
  ["--price cpu=1/hour --window lastmonth", "give --window a length"],
  ["--price cpu=1/hour --window 2026-11-01T00:00:00Z,2026-12-01T00:00:00Z", "give --window a length"],
  ["--window 2026-11-01T00:00:00Z", "Write it like 12h"],
  ["--window 7d", "--window needs costs"],
  ["--basis cost", "--basis cost needs costs"],
  ["--currency €", "three-letter code"],
  ["--min-coverage 0.95", "a percentage from 1 to 100"],
  ["--min-coverage 101", "a percentage from 1 to 100"],
  ["-l app=web", "needs --fleet"],
  ["--opencost http://127.0.0.1:1/{cluster}", "needs --fleet"],
  ["--opencost 127.0.0.1:1", "not an http:// or https:// URL"],
  ["--fleet - -f -", "both name standard input"],
])("cost %s is refused before any cluster is read", async (flags, words) => {
  const program = createProgram();
  for (const command of program.commands) command.configureOutput({ writeErr: () => {} });
  const args = ["cost", "--by", "team", "--kubeconfig", "/nonexistent", ...flags.split(" ")];
  await expect(program.parseAsync(args, { from: "user" })).rejects.toThrow(words);
});
