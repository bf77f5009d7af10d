import type { Command } from "commander";
import { filesOption, implement, namespaceOption, outputOption } from "./common.js";

export function defineExplain(program: Command): void {
  implement(
    program
      .command("explain")
      .description("say why an object has, or lacks, each label and annotation")
      .argument("<kind/name>", "the object, with its kind as kubectl takes it: pod, sts, Kind.group")
      .argument("[name]", "the name, if the first argument is only the kind")
      .addOption(namespaceOption())
      .addOption(filesOption("explain as if these policies were applied"))
      .addOption(outputOption()),
    [
      "podmark explain pod/web-0 -n shop",
      "podmark explain sts web -o json",
      "podmark explain pod/web-0 -f policy.yaml",
    ],
    () => import("../commands/explain.js"),
  );
}
