import { systemClock } from "../../../shared/clock.js";
import { deleteDefinitions } from "../../../shared/install/crds.js";
import { withdraw } from "../../../shared/install/withdraw.js";
import { type ClusterFlags, withSession } from "../session.js";
import { print } from "../terminal.js";

interface UninstallFlags extends ClusterFlags {
  readonly keepCrds?: boolean;
  readonly force?: boolean;
}

export default function uninstall(flags: UninstallFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const { cleaned, left } = await withdraw(session, systemClock);
    print(`podmark's keys removed from ${cleaned} ${cleaned === 1 ? "object" : "objects"}`);
    if (left.length > 0) {
      print("Left in place:", ...left.map((line) => `  ${line}`));
      process.exitCode = 1;
    }
    if (flags.keepCrds) {
      print("The policies are kept, and not in force until `podmark install`.");
    } else if (left.length > 0 && !flags.force) {
      print("The CRDs are kept. Deal with the above and run this again, or add --force to leave it behind.");
    } else {
      const deleted = await deleteDefinitions(session.connection, systemClock);
      print(...deleted.map((name) => `customresourcedefinition/${name} deleted`));
    }
  });
}
