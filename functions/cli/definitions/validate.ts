import type { Command } from "commander";
import { filesOption, implement, outputOption } from "./common.js";

export function defineValidate(program: Command): void {
  implement(
    program
      .command("validate")
      .description("check policies, their tables, Installations and Fleet files, with no cluster")
      .addOption(filesOption("the files to check").makeOptionMandatory())
      .option("--strict", "exit 1 for warnings too")
      .addOption(outputOption()),
    [
      "podmark validate -f policy.yaml",
      "podmark validate --strict -f policies/",
      "podmark validate -f policy.yaml -f teams.csv",
      "kustomize build overlays/prod | podmark validate -f - -o json",
    ],
    () => import("../commands/validate.js"),
  );
}
