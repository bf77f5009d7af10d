import { type Command, Option } from "commander";
import { parseLabelSelector } from "../flags.js";
import { allNamespacesOption, filesOption, implement, namespaceOption, outputOption } from "./common.js";

export function definePlan(program: Command): void {
  implement(
    program
      .command("plan")
      .description("show what podmark would change, and what that would reach; writes nothing")
      .addOption(filesOption("policies to take as applied"))
      .addOption(
        new Option(
          "--objects <file|dir|->",
          "plan against saved manifests, with no cluster; repeatable",
        ).argParser((path: string, paths: readonly string[] = []) => [...paths, path]),
      )
      .addOption(namespaceOption("look only here (default: everywhere the policies reach)"))
      .addOption(allNamespacesOption())
      .option("-l, --selector <selector>", "look only at objects with these labels", parseLabelSelector)
      .addOption(outputOption()),
    [
      "podmark plan",
      "podmark plan -f policies/",
      "podmark plan -f team.yaml -n shop -l app=web -o json",
      "helm template ./chart | podmark plan -f policies/ --objects - --objects namespace.yaml",
    ],
    () => import("../commands/plan.js"),
  );
}
