import type { Command } from "commander";
import { parseServiceAccount } from "../flags.js";
import { allNamespacesOption, implement, namespaceOption, outputOption } from "./common.js";

export function defineHealth(program: Command): void {
  implement(
    program
      .command("status")
      .description("sum up how far each policy is carried out")
      .addOption(namespaceOption("only this namespace's policies, and the cluster's (default: all)"))
      .addOption(allNamespacesOption())
      .addOption(outputOption()),
    ["podmark status", "podmark status -n kafka -o json"],
    () => import("../commands/status.js"),
  );

  implement(
    program
      .command("doctor")
      .description("check the cluster, CRDs, rights, admission and the watcher, and say how to fix them")
      .option(
        "--service-account <namespace/name>",
        "check this account's rights (default: found from the bindings)",
        parseServiceAccount,
      )
      .addOption(outputOption()),
    ["podmark doctor", "podmark doctor --service-account podmark-system/podmark"],
    () => import("../commands/doctor.js"),
  );
}
