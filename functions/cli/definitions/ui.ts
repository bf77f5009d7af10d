import type { Command } from "commander";
import { parseCount, parseLabelKey } from "../flags.js";
import {
  clusterSelectorOption,
  durationOption,
  fleetOption,
  implement,
  namespaceOption,
  parallelOption,
} from "./common.js";
import { addMoneyOptions } from "./cost.js";

export function defineUi(program: Command): void {
  const command = program
    .command("ui")
    .description("serve a web view of a cluster or a fleet on this machine; writes nothing")
    .addOption(namespaceOption("the namespace to start in (default: all)"))
    .addOption(fleetOption("show the clusters of this Fleet file"))
    .addOption(clusterSelectorOption())
    .option("--archive <dir|s3://bucket>", "show each object's timeline from this archive")
    .option("--by <label>", "the label that names who pays (default: one that a policy sets)", parseLabelKey);
  implement(
    addMoneyOptions(command)
      .option("--port <port>", "the port on 127.0.0.1; 0 takes a free one", parseCount(0, 65_535), 0)
      .option("--no-open", "only print the address, and start no browser")
      .addOption(parallelOption())
      .addOption(durationOption("--timeout", "how long to wait for each cluster", "5m")),
    [
      "podmark ui",
      "podmark ui --archive ./archive --opencost http://localhost:9003",
      "podmark ui --fleet fleet.yaml -l env=prod --no-open",
    ],
    () => import("../commands/ui.js"),
  );
}
