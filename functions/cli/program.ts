// Commands load their code only when they run, which keeps `--help` quick.
import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { collectLabel, parseClusterName, parseDuration, parseListen, parseServiceAccount } from "./flags.js";

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

function daemonOptions(command: Command, listen?: string): Command {
  return command
    .addOption(
      new Option("--listen <host:port>", "where to serve /healthz, /readyz and /metrics")
        .argParser(parseListen)
        .default(listen && parseListen(listen), listen),
    )
    .addOption(
      new Option("--log-level <level>", "the least severe level to log")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    )
    .addOption(
      new Option("--log-format <format>", "default: text on a terminal, json otherwise").choices([
        "text",
        "json",
      ]),
    );
}

export function createProgram(): Command {
  const program = new Command("podmark")
    .description("Keeps labels and annotations on running Pods in line with policies, with no restart.")
    .version(manifest.version)
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, then the Pod's service account")
    .option("--context <name>", "the kubeconfig context to use")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help for usage.")
    .addHelpText("after", "\nExit codes: 0 fine, 1 differences or findings, 2 an error.")
    .exitOverride();

  program
    .command("install")
    .description("install or upgrade the CRDs, and name the cluster")
    .option(
      "--cluster <name>",
      "the cluster's name (default: as it is, else the context's)",
      parseClusterName,
    )
    .option(
      "--cluster-label <key=value>",
      "set a cluster label, or remove it with KEY-; repeatable",
      collectLabel,
    )
    .addHelpText(
      "after",
      examples("podmark install", "podmark install --cluster prod-eu --cluster-label env=prod"),
    )
    .action(async (_, command) => (await import("./commands/install.js")).default(command.optsWithGlobals()));

  program
    .command("uninstall")
    .description("remove every key that podmark set, then the CRDs and with them all policies")
    .option("--keep-crds", "remove the keys only; `podmark install` puts the policies back in force")
    .addOption(
      new Option("--force", "remove the CRDs even if some keys could not be removed").conflicts("keepCrds"),
    )
    .addHelpText("after", examples("podmark uninstall", "podmark uninstall --keep-crds"))
    .action(async (_, command) =>
      (await import("./commands/uninstall.js")).default(command.optsWithGlobals()),
    );

  daemonOptions(program.command("run"))
    .description("run the whole system in this process, for all namespaces")
    .option(
      "--service-account <namespace/name>",
      "work on ten-minute tokens for this account",
      parseServiceAccount,
    )
    .addOption(
      new Option("--sweep-interval <duration>", "how often to look at every target")
        .argParser(parseDuration)
        .default(parseDuration("15m"), "15m"),
    )
    .addHelpText("after", examples("podmark run", "podmark run --service-account podmark-system/podmark"))
    .action(async (_, command) => (await import("./commands/run.js")).default(command.optsWithGlobals()));

  daemonOptions(program.command("watch"), "127.0.0.1:8080")
    .description("run the watcher alone, sending its events to SQS")
    .requiredOption("--queue-url <url>", "the FIFO queue of the serverless stack")
    .requiredOption("--cluster <name>", "this cluster's name in the Fleet file", parseClusterName)
    .addHelpText(
      "after",
      examples(
        "podmark watch --cluster prod-eu --queue-url https://sqs.eu-west-1.amazonaws.com/111122223333/podmark.fifo",
      ),
    )
    .action(async (_, command) => (await import("./commands/watch.js")).default(command.optsWithGlobals()));

  return program;
}
