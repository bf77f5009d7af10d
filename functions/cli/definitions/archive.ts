import { type Command, Option } from "commander";
import { parseClusterName, parseCount, parseTime } from "../flags.js";
import { filesOption, implement, outputOption } from "./common.js";

const parseLimit = parseCount(0, 999_999);

function reading(command: Command): Command {
  return command
    .requiredOption("--archive <dir|s3://bucket>", "the folder of `run --archive`, or the stack's ArchiveUri")
    .option("--since <time>", "from this time (UTC), or this long ago: 2026-12-01T09:30, 7d", parseTime)
    .option("--until <time>", "up to this time, not including it", parseTime)
    .option("--cluster <name>", "only this cluster", parseClusterName)
    .option("-n, --namespace <name>", "only this namespace (default: all)")
    .option("--event <id>", "only this event")
    .addOption(outputOption());
}

const policy = (): Option =>
  new Option("--policy <[namespace/]name>", "only decisions that this policy had a part in");
const object = (): Option => new Option("--object <kind/name>", "only this object");
const queue = (): Option => new Option("--queue-url <url>", "the stack's QueueUrl").makeOptionMandatory();

function defineDeadLetters(program: Command): void {
  const parent = program
    .command("dead-letters")
    .description("list or resend the messages that were set aside");
  const subcommand = (name: string, description: string): Command =>
    parent
      .command(name)
      .description(description)
      .requiredOption("--dead-letter-queue-url <url>", "the stack's DeadLetterQueueUrl")
      .option("--limit <count>", "look at no more than this many", parseLimit, 1000)
      .addOption(outputOption());

  implement(
    subcommand("list", "show each dead letter with its cause, and keep it"),
    ['podmark dead-letters list --dead-letter-queue-url "$DEAD_LETTER_QUEUE_URL"'],
    () => import("../commands/dead-letters.js"),
  );
  implement(
    subcommand("redrive", "send dead letters through the queue again, and delete them")
      .addOption(queue())
      .option("--cluster <name>", "only this cluster's", parseClusterName)
      .option("--event <id>", "only this event"),
    [
      'podmark dead-letters redrive --dead-letter-queue-url "$DEAD_LETTER_QUEUE_URL" --queue-url "$QUEUE_URL"',
    ],
    () => import("../commands/dead-letters.js"),
  );
}

export function defineArchive(program: Command): void {
  implement(
    reading(program.command("history"))
      .description("show what happened to an object's keys and why, even after it is gone")
      .argument("[kind/name]", "an object, or a workload with its Pods; * in the name matches anything")
      .addOption(policy()),
    [
      "podmark history pod/web-0 -n shop --archive ./archive --since 7d",
      "podmark history deploy/web --archive ./archive",
      "podmark history 'pod/web-*' --archive ./archive",
      "podmark history --policy shop/teams --archive ./archive",
    ],
    () => import("../commands/history.js"),
  );

  implement(
    reading(program.command("replay"))
      .description("plan recorded decisions again, with no cluster, and compare")
      .addOption(filesOption("what these policies would have done"))
      .addOption(object())
      .addOption(policy())
      .option("--decision <id>", "only this decision")
      .option("--limit <count>", "list this many that differ, and as many unknown", parseLimit, 20)
      .addOption(
        new Option("--export <dir>", "write one decision as files for `plan --objects`").conflicts(
          "filename",
        ),
      ),
    [
      "podmark replay --archive s3://podmark-archive --since 24h",
      "podmark replay --archive ./archive -f team.yaml -n shop",
      "podmark replay --archive ./archive --decision 5f0c1d2e3a4b6978.1 --export case/",
    ],
    () => import("../commands/replay.js"),
  );

  implement(
    reading(program.command("redrive"))
      .description("send recorded events through the queue again")
      .addOption(queue())
      .addOption(object()),
    ['podmark redrive --archive s3://podmark-archive --queue-url "$QUEUE_URL" --cluster prod-eu --since 2h'],
    () => import("../commands/redrive.js"),
  );

  defineDeadLetters(program);
}
