import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { defineArchive } from "./definitions/archive.js";
import { defineCompletion } from "./definitions/completion.js";
import { defineCost } from "./definitions/cost.js";
import { defineDaemons } from "./definitions/daemons.js";
import { defineEveryday } from "./definitions/everyday.js";
import { defineFleet } from "./definitions/fleet.js";
import { defineHealth } from "./definitions/health.js";
import { defineMigrate } from "./definitions/migrate.js";
import { definePolicies } from "./definitions/policies.js";
import { defineSetup } from "./definitions/setup.js";
import { defineTemplate } from "./definitions/template.js";
import { defineUi } from "./definitions/ui.js";

/** The headings of `--help` with their commands, both in order. A name with no command is passed over. */
const GROUPS: Readonly<Record<string, readonly string[]>> = {
  "Everyday:": ["scan", "label", "annotate", "plan", "status", "template", "cost", "ui"],
  "Policies in CI:": ["validate", "test", "render", "import"],
  "Fleet:": ["fleet"],
  "Debugging:": ["explain", "doctor", "history", "replay", "redrive", "dead-letters"],
  "Running it:": ["install", "uninstall", "run", "watch", "webhook", "pause", "resume"],
};

const FOR_KUBECTL: Readonly<Record<string, string>> = {
  apply: "kubectl apply -f FILE",
  get: "kubectl get metadatapolicies,clustermetadatapolicies -A",
  delete: "kubectl delete -f FILE",
};

/** Without this, commander suggests the nearest spelling, which for `apply` is `replay`. */
function pointToKubectl(program: Command): void {
  for (const [name, example] of Object.entries(FOR_KUBECTL)) {
    program
      .command(name, { hidden: true })
      .helpOption(false)
      .allowUnknownOption()
      .allowExcessArguments()
      .action(() =>
        program.error(
          `error: podmark has no ${name}; policies are Kubernetes objects, so run \`${example}\``,
        ),
      );
  }
}

function groupCommands(program: Command): void {
  const grouped = Object.entries(GROUPS).flatMap(([heading, names]) =>
    names.flatMap((name) => program.commands.find((one) => one.name() === name)?.helpGroup(heading) ?? []),
  );
  const others = program.commands.filter((command) => !grouped.includes(command));
  for (const command of others) command.helpGroup("Other:");
  program.commandsGroup("Other:").helpCommand(true);
  // Commander prints groups and commands in the order of this list.
  Object.assign(program.commands, [...grouped, ...others]);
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

  defineEveryday(program);
  defineSetup(program);
  definePolicies(program);
  defineTemplate(program);
  defineMigrate(program);
  defineDaemons(program);
  defineHealth(program);
  defineFleet(program);
  defineArchive(program);
  defineCost(program);
  defineUi(program);
  defineCompletion(program);
  pointToKubectl(program);
  groupCommands(program);
  return program;
}
