import { deadLetters } from "../../../shared/commands/dead-letters/dead-letters.js";
import type { LetterBox } from "../../../shared/controller/queue/queue.js";
import { throwUserError, UserError } from "../../../shared/core/errors.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { plural } from "../../../shared/core/words.js";
import { sqsLetterBox } from "../../../shared/runtime/aws/dead-letters.js";
import { type OutputFlags, show, startProgress, warn } from "../output.js";
import { ABOUT_SENDERS, withSender } from "../sender.js";
import { deadLetterLines } from "../views/archive.js";

interface DeadLetterFlags extends OutputFlags {
  readonly deadLetterQueueUrl: string;
  readonly limit: number;
  /** Only `redrive` has these. */
  readonly queueUrl?: string;
  readonly cluster?: string;
  readonly event?: string;
}

export default async function run(flags: DeadLetterFlags): Promise<void> {
  const { deadLetterQueueUrl, queueUrl, limit, cluster, event } = flags;
  if (queueUrl === deadLetterQueueUrl)
    throw new UserError("--queue-url is the dead-letter queue itself; give it the stack's QueueUrl");
  const progress = startProgress();
  let count = 0;
  const box: LetterBox = (most, visit) =>
    sqsLetterBox({ queueUrl: deadLetterQueueUrl, env: process.env, clock })(most, (letter) => {
      progress.update(`read ${plural(++count, "dead letter")}`);
      return visit(letter);
    }).catch(throwUserError);
  const result = await (queueUrl === undefined
    ? deadLetters(box, limit)
    : withSender(queueUrl, (queue) => deadLetters(box, limit, { queue, clock, cluster, event }))
  ).finally(progress.done);

  const anySent = result.letters.some(({ sent }) => sent);
  show(flags, "DeadLetters", result, () => [...deadLetterLines(result), ...(anySent ? [ABOUT_SENDERS] : [])]);
  if (!result.complete) {
    warn(
      result.letters.length < limit
        ? "the queue counts more dead letters than it handed out; another reader may hold them, so try again in two minutes"
        : `there are more than ${plural(limit, "dead letter")}; raise --limit`,
    );
  }
  if (!result.complete || result.letters.some(({ sent }) => !sent)) process.exitCode = 1;
}
