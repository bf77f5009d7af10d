// Definitions are loaded by `--help`, so they stay free of heavy modules.
import { type Command, Option } from "commander";

/** Adds the examples, and an action that loads the command's code only when it runs. */
export function implement<Flags>(
  command: Command,
  examples: readonly string[],
  load: () => Promise<{ default: (flags: Flags, ...operands: string[]) => Promise<void> }>,
): void {
  command
    .addHelpText("after", `\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`)
    .action(async () => (await load()).default(command.optsWithGlobals() as Flags, ...command.args));
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "print data instead of text").choices(["json", "yaml"]);
}

export function filesOption(description: string): Option {
  return new Option("-f, --filename <file|dir|->", `${description}; repeatable`).argParser(
    (path: string, paths: readonly string[] = []) => [...paths, path],
  );
}

export function namespaceOption(): Option {
  return new Option("-n, --namespace <name>", "default: the kubeconfig context's");
}

export function allNamespacesOption(): Option {
  return new Option("-A, --all-namespaces", "look in every namespace").conflicts("namespace");
}
