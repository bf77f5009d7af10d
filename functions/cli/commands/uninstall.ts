import { deleteAdmission } from "../../../shared/commands/install/admission.js";
import { deleteDefinitions } from "../../../shared/commands/install/crds.js";
import { readVisible } from "../../../shared/commands/plan/visible.js";
import { withdraw } from "../../../shared/commands/uninstall/withdraw.js";
import { policyId } from "../../../shared/core/policy/parse.js";
import { systemClock } from "../../../shared/core/time/clock.js";
import { plural } from "../../../shared/core/words.js";
import { show } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";

interface UninstallFlags extends CommandFlags {
  readonly keepCrds?: boolean;
  readonly force?: boolean;
  readonly dryRun?: boolean;
}

const KEPT = "The policies are kept, and not in force until `podmark install`.";
const HELD = "The CRDs are kept. Deal with the above and run this again, or add --force to leave it behind.";

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export default function uninstall(flags: UninstallFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const { connection, discovery } = session;
    const { dryRun = false } = flags;
    // Admission goes first, so that no new Pod gets keys while the others lose theirs.
    const admission = await deleteAdmission(connection, discovery.catalog(), dryRun);
    const { cleaned, left } = await withdraw(session, systemClock, dryRun);
    const kept = flags.keepCrds ? KEPT : left.length > 0 && !flags.force ? HELD : undefined;
    const policies =
      kept === undefined ? (await readVisible(connection, [undefined])).manifests.map(policyId) : [];
    const deleted = kept === undefined ? await deleteDefinitions(connection, systemClock, dryRun) : [];
    const result = {
      dryRun,
      cleaned: cleaned.length,
      ...(dryRun && { objects: cleaned }),
      left,
      admission,
      policies,
      deleted,
    };
    const would = dryRun ? "would be " : "";
    show(flags, "UninstallResult", result, () => [
      ...admission.map((name) => `${name} ${would}deleted`),
      `podmark's keys ${would}removed from ${plural(cleaned.length, "object")}`,
      ...(dryRun ? indented(cleaned) : []),
      ...(left.length > 0 ? [dryRun ? "Would be left in place:" : "Left in place:", ...indented(left)] : []),
      ...(policies.length > 0
        ? [`${plural(policies.length, "policy", "policies")} ${would}deleted`, ...indented(policies)]
        : []),
      ...deleted.map((name) => `customresourcedefinition/${name} ${would}deleted`),
      ...(dryRun
        ? [`Dry run: nothing was changed.${kept ? " The policies and CRDs would be kept." : ""}`]
        : kept
          ? [kept]
          : []),
    ]);
    if (left.length > 0) process.exitCode = 1;
  });
}
