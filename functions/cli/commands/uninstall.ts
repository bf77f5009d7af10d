import { systemClock } from "../../../shared/clock.js";
import { deleteAdmission } from "../../../shared/install/admission.js";
import { deleteDefinitions } from "../../../shared/install/crds.js";
import { withdraw } from "../../../shared/install/withdraw.js";
import { type OutputFlags, plural, show } from "../output.js";
import { type ClusterFlags, withSession } from "../session.js";

interface UninstallFlags extends ClusterFlags, OutputFlags {
  readonly keepCrds?: boolean;
  readonly force?: boolean;
}

const KEPT = "The policies are kept, and not in force until `podmark install`.";
const HELD = "The CRDs are kept. Deal with the above and run this again, or add --force to leave it behind.";

export default function uninstall(flags: UninstallFlags): Promise<void> {
  return withSession(flags, async (session) => {
    // First, so that no new Pod arrives with keys behind our back.
    const admission = await deleteAdmission(session.connection, session.discovery.catalog());
    const { cleaned, left } = await withdraw(session, systemClock);
    const kept = flags.keepCrds ? KEPT : left.length > 0 && !flags.force ? HELD : undefined;
    const deleted = kept === undefined ? await deleteDefinitions(session.connection, systemClock) : [];
    show(flags, "UninstallResult", { cleaned, left, admission, deleted }, () => [
      ...admission.map((name) => `${name} deleted`),
      `podmark's keys removed from ${plural(cleaned, "object")}`,
      ...(left.length > 0 ? ["Left in place:", ...left.map((line) => `  ${line}`)] : []),
      ...deleted.map((name) => `customresourcedefinition/${name} deleted`),
      ...(kept === undefined ? [] : [kept]),
    ]);
    if (left.length > 0) process.exitCode = 1;
  });
}
