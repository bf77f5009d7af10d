import { type Command, InvalidArgumentError } from "commander";
import { collectAnnotation, collectLabel } from "../flags.js";
import { durationOption, filesOption, implement, namespaceOption, outputOption } from "./common.js";

function collectGlob(text: string, globs: readonly string[] = []): string[] {
  if (!/^[\w./*-]+$/.test(text))
    throw new InvalidArgumentError("Give one key, or a glob with *, and repeat the flag for each other.");
  return [...globs, text];
}

function fromFiles(command: Command): Command {
  return command
    .addOption(filesOption("manifests; other kinds are passed over").makeOptionMandatory())
    .option(
      "--field-manager <name>",
      "compare as this manager's server-side apply (default: as last applied)",
    );
}

function writing(command: Command): Command {
  return command
    .option("--dry-run", "check everything, and write nothing")
    .option("-y, --yes", "do not ask before taking Pods out of a Service")
    .addOption(durationOption("--timeout", "how long to wait for each workload", "2m"));
}

export function defineTemplate(program: Command): void {
  const template = program
    .command("template")
    .description("change the labels and annotations in a Pod template, with no Pod replaced");
  const subcommand = (name: string, description: string): Command =>
    template
      .command(name)
      .description(description)
      .addOption(namespaceOption())
      .addOption(outputOption())
      .option("--restart-key <glob>", "a key whose change needs a restart; repeatable", collectGlob)
      .option("--in-place-key <glob>", "a key that needs none, whatever it seems; repeatable", collectGlob);

  implement(
    fromFiles(subcommand("diff", "say whether applying a manifest needs a restart, and why; writes nothing")),
    ["podmark template diff -f web.yaml", "helm template web ./chart | podmark template diff -n shop -f -"],
    async () => ({ default: (await import("../commands/template.js")).diff }),
  );
  implement(
    writing(
      fromFiles(subcommand("apply", "give a workload and its Pods the template metadata of a manifest")),
    ),
    ["podmark template apply -f web.yaml && kubectl apply -f web.yaml"],
    async () => ({ default: (await import("../commands/template.js")).apply }),
  );
  implement(
    writing(subcommand("set", "set or remove keys in a workload's template and on its Pods"))
      .argument("<kind/name>", "a Deployment, StatefulSet or DaemonSet; with no keys, only end a hold on it")
      .argument("[name]", "the name, if it is given apart from the kind")
      .option("--label <key=value>", "set a label, or remove it with KEY-; repeatable", collectLabel)
      .option("--annotation <key=value>", "the same for an annotation", collectAnnotation),
    [
      "podmark template set deploy/web --label team=payments --annotation example.com/old-",
      "podmark template set sts/db -n shop --label tier=gold --dry-run",
    ],
    async () => ({ default: (await import("../commands/template.js")).set }),
  );
}
