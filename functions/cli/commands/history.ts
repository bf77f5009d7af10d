import { history } from "../../../shared/commands/history/history.js";
import { UserError } from "../../../shared/core/errors.js";
import { plural } from "../../../shared/core/words.js";
import { type ArchiveFlags, filterOf, objectName, withStore } from "../archive.js";
import { show, warn } from "../output.js";
import { historyLines } from "../views/archive.js";

export default async function showHistory(flags: ArchiveFlags, operand?: string): Promise<void> {
  if (operand === undefined && flags.policy === undefined)
    throw new UserError(
      "history needs something to look for; give KIND/NAME, such as deploy/web, or --policy",
    );
  const filter = { ...filterOf(flags), object: operand === undefined ? undefined : objectName(operand) };
  const result = await withStore(flags, (archive) => history(archive, filter));
  show(flags, "History", result, () => historyLines(result));
  if (result.omitted > 0) warn(`${plural(result.omitted, "older decision")} left out; see them with --until`);
  if (result.objects.length > 0) return;
  warn(
    `no decision about ${operand ?? `policy ${flags.policy}`} matches; one is recorded only if a policy or a ledger led podmark to look`,
  );
  process.exitCode = 1;
}
