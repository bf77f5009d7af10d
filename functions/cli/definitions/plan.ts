import { type Command, InvalidArgumentError, Option } from "commander";
import { parseSelector } from "../../../shared/object/label-selector-text.js";
import type { Requirement } from "../../../shared/object/selector.js";
import { allNamespacesOption, filesOption, implement, namespaceOption, outputOption } from "./common.js";

function selector(text: string): Requirement[] {
  const requirements = parseSelector(text);
  if (requirements !== undefined) return requirements;
  throw new InvalidArgumentError("Write it like app=web,tier!=db,env in (prod,staging),team,!legacy.");
}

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
      .option("-l, --selector <selector>", "look only at objects with these labels", selector)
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
