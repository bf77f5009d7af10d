import { redriveArchive } from "../../../shared/commands/redrive/redrive.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { plural } from "../../../shared/core/words.js";
import { type ArchiveFlags, filterOf, withStore } from "../archive.js";
import { show, warn } from "../output.js";
import { ABOUT_SENDERS, withSender } from "../sender.js";

export default async function redrive(flags: ArchiveFlags & { readonly queueUrl: string }): Promise<void> {
  const filter = filterOf(flags);
  const result = await withSender(flags.queueUrl, (queue) =>
    withStore(flags, (archive) => redriveArchive(archive, filter, queue, clock)),
  );
  const { events, sent, skipped } = result;
  show(flags, "Redrive", result, () => [
    `Sent ${plural(sent, "event")} for ${events.toLocaleString("en-US")} recorded.`,
    ...(sent > 0 ? [ABOUT_SENDERS] : []),
  ]);
  if (skipped > 0) warn(`${plural(skipped, "event")} could not be read; a newer podmark may know them`);
  if (skipped > 0 || events === 0) process.exitCode = 1;
}
