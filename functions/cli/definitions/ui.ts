import { type Command, InvalidArgumentError } from "commander";
import { parseLabelKey } from "../flags.js";
import {
  clusterSelectorOption,
  durationOption,
  fleetOption,
  implement,
  namespaceOption,
  parallelOption,
} from "./common.js";
import { addMoneyOptions } from "./cost.js";

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a number up to 65535. The view always listens on 127.0.0.1.");
}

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
      .option("--port <port>", "the port on 127.0.0.1; 0 takes a free one", parsePort, 0)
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
