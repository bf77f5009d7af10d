import { scopeOf } from "../../../shared/commands/plan/scope.js";
import { leftOut, needsAttention, summarize } from "../../../shared/commands/status/summary.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { requireNamespace } from "../../../shared/kube/missing.js";
import { show, warn } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";
import { viewStatus } from "../views/status.js";

interface StatusFlags extends CommandFlags {
  readonly allNamespaces?: boolean;
}

export default function status(flags: StatusFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const { connection } = session;
    await requireNamespace(connection, flags.namespace);
    const { namespace, warnings } = await scopeOf(session, flags, "policies");
    const summary = await summarize(connection, namespace, clock);
    show(flags, "StatusReport", summary, () => viewStatus(summary, clock.now()));
    for (const warning of [...warnings, ...leftOut(summary)]) warn(warning);
    if (needsAttention(summary)) process.exitCode = 1;
  });
}
