// Definitions are loaded by `--help`, so they stay free of heavy modules.
import { type Command, InvalidArgumentError, Option } from "commander";
import { UserError } from "../../../shared/core/errors.js";
import { NAMESPACE_PATTERN } from "../../../shared/core/object/syntax.js";
import { DEFAULT_PARALLEL, parseCount, parseDuration, parseLabelSelector } from "../flags.js";

/** A shell glob after -f leaves every file but the first as an operand. */
function refuseStrayFiles(command: Command): void {
  const advice = command.opts().filename
    ? "-f takes one path, so repeat -f for each file, or give the folder"
    : "name a file with -f";
  if (command.args.length > 0) command.error(`error: unexpected argument '${command.args[0]}'; ${advice}`);
}

/** In kubectl, -l chooses objects, so one that is passed over in silence would mislead. */
function refuseStraySelector(command: Command): void {
  const { selector, fleet } = command.optsWithGlobals();
  if (selector === undefined || fleet !== undefined) return;
  const narrower = ["--namespace", "--namespace-selector"].filter((flag) => hasOption(command, flag));
  const advice = narrower.length > 0 ? `; to look at less, use ${narrower.join(" or ")}` : "";
  throw new UserError(`-l chooses clusters, so it needs --fleet${advice}`);
}

function hasOption(command: Command, flag: string): boolean {
  return command.options.some(({ long }) => long === flag);
}

/** Adds the examples, and an action that loads the command's code only when it runs. */
export function implement<Flags>(
  command: Command,
  examples: readonly string[],
  load: () => Promise<{ default: (flags: Flags, ...operands: string[]) => Promise<void> }>,
): void {
  if (command.registeredArguments.length === 0 && hasOption(command, "--filename"))
    command.allowExcessArguments().hook("preAction", refuseStrayFiles);
  if (hasOption(command, "--fleet")) command.hook("preAction", refuseStraySelector);
  command
    .addHelpText("after", `\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`)
    .action(async () => (await load()).default(command.optsWithGlobals() as Flags, ...command.args));
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "print data instead of text").choices(["json", "yaml"]);
}

export function filesOption(description: string, flags = "-f, --filename <file|dir|->"): Option {
  return new Option(flags, `${description}; repeatable`).argParser(
    (path: string, paths: readonly string[] = []) => [...paths, path],
  );
}

export function objectsOption(): Option {
  return filesOption("use saved manifests in place of a cluster", "--objects <file|dir|->");
}

export function parseNamespace(text: string): string {
  if (NAMESPACE_PATTERN.test(text)) return text;
  throw new InvalidArgumentError("A namespace's name has only lower-case letters, digits and '-'.");
}

export function namespaceOption(description = "default: the kubeconfig context's"): Option {
  return new Option("-n, --namespace <name>", description).argParser(parseNamespace);
}

export function allNamespacesOption(): Option {
  return new Option("-A, --all-namespaces", "look in every namespace").conflicts("namespace");
}

export function fleetOption(description = "the Fleet file"): Option {
  return new Option("--fleet <file>", description);
}

export function clusterSelectorOption(): Option {
  return new Option(
    "-l, --selector <selector>",
    "only clusters with these labels in the Fleet file",
  ).argParser(parseLabelSelector);
}

export function durationOption(flag: string, description: string, fallback: string): Option {
  return new Option(`${flag} <duration>`, description)
    .argParser(parseDuration)
    .default(parseDuration(fallback), fallback);
}

export function parallelOption(): Option {
  return new Option("--parallel <count>", "clusters at once")
    .argParser(parseCount(1))
    .default(DEFAULT_PARALLEL);
}
