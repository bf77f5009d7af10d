import { previewCluster } from "../../../shared/commands/plan/live.js";
import { isClean, type PreviewRequest } from "../../../shared/commands/plan/preview.js";
import { previewSaved } from "../../../shared/commands/plan/saved.js";
import type { Preview } from "../../../shared/commands/plan/types.js";
import { NAMESPACE } from "../../../shared/core/object/kind.js";
import type { Requirement } from "../../../shared/core/object/selector.js";
import { plural } from "../../../shared/core/words.js";
import type { Connection } from "../../../shared/kube/api.js";
import { isMissing, requireNamespace } from "../../../shared/kube/missing.js";
import { readOffline, readProposal } from "../files.js";
import { show, startProgress, warn } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";
import { filesFirstLines } from "../views/plan.js";

interface PlanFlags extends CommandFlags {
  readonly objects?: readonly string[];
  readonly allNamespaces?: boolean;
  readonly selector?: readonly Requirement[];
  readonly at?: number;
  readonly policy?: string;
}

function scopeOf({ namespace, allNamespaces, selector, at, policy }: PlanFlags): PreviewRequest {
  return { namespace, allNamespaces, selector, at, policy };
}

async function offline(flags: PlanFlags, paths: readonly string[]): Promise<Preview> {
  const { saved, ...proposal } = await readOffline(paths, flags);
  return previewSaved(saved, { ...proposal, ...scopeOf(flags) });
}

/** Only a warning, since the same change may be about to create the namespace. */
async function missingNamespaces(
  connection: Connection,
  { policies = [] }: PreviewRequest,
): Promise<string[]> {
  const warnings: string[] = [];
  for (const name of new Set(policies.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    if (await isMissing(connection, { resource: NAMESPACE }, name))
      warnings.push(
        `the namespace ${name} does not exist, so its policies match nothing; check metadata.namespace, or create it`,
      );
  }
  return warnings;
}

function live(flags: PlanFlags): Promise<Preview> {
  return withSession(flags, async (session) => {
    const proposal =
      flags.filename && (await readProposal(flags.filename, flags.namespace ?? session.namespace));
    const request = { ...proposal, ...scopeOf(flags) };
    await requireNamespace(session.connection, flags.namespace);
    const missing = await missingNamespaces(session.connection, request);
    const progress = startProgress();
    const preview = await previewCluster(session, {
      ...request,
      allowHidden: true,
      fallbackNamespace: session.namespace,
      clusterName: session.context,
      onProgress: (planned) => progress.update(`planned ${plural(planned, "object")}`),
    }).finally(progress.done);
    return { ...preview, warnings: [...preview.warnings, ...missing] };
  });
}

export default async function plan(flags: PlanFlags): Promise<void> {
  const preview = await (flags.objects ? offline(flags, flags.objects) : live(flags));
  show(flags, "Plan", preview, () => filesFirstLines(preview));
  // Warnings come last, so that a long plan does not push them off the screen.
  for (const warning of preview.warnings) warn(warning);
  if (!isClean(preview)) process.exitCode = 1;
}
