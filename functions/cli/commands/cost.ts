import { writeFile } from "node:fs/promises";
import {
  type CostRequest,
  checkCostRequest,
  checkFleetSize,
  costReport,
  measureCluster,
  measureSaved,
} from "../../../shared/commands/cost/cost.js";
import { CLUSTER_PLACEHOLDER } from "../../../shared/commands/cost/opencost.js";
import type { Measured } from "../../../shared/commands/cost/report.js";
import type { CostReport, Prices } from "../../../shared/commands/cost/types.js";
import { openSaved } from "../../../shared/commands/plan/saved-cluster.js";
import { type Scope, scopeOf } from "../../../shared/commands/plan/scope.js";
import { messageOf, UserError } from "../../../shared/core/errors.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { withDeadline } from "../../../shared/core/time/deadline.js";
import { plural } from "../../../shared/core/words.js";
import { requireNamespace } from "../../../shared/kube/missing.js";
import { eachCluster } from "../../../shared/runtime/clusters/reach.js";
import { readOffline, readProposal } from "../files.js";
import { type FleetFlags, openFleet } from "../fleet.js";
import { type OutputFlags, renderLines, show, startProgress, warn } from "../output.js";
import { type Session, withSession } from "../session.js";
import { costLines } from "../views/cost.js";
import { costCsv } from "../views/cost-csv.js";
import { costPage } from "../views/cost-page.js";
import { BASIS_NOUNS } from "../views/cost-words.js";

interface CostFlags
  extends Partial<FleetFlags>,
    Omit<CostRequest, "selector" | "preview" | "prices" | "earlier"> {
  readonly compare?: boolean;
  readonly filename?: readonly string[];
  readonly objects?: readonly string[];
  readonly price?: Prices;
  readonly allNamespaces?: boolean;
  readonly minCoverage?: number;
  readonly limit: number;
  readonly html?: string;
  readonly timeout: number;
  readonly output?: OutputFlags["output"] | "csv";
}

interface Results extends Pick<CostReport, "failures"> {
  readonly measured: readonly Measured[];
  readonly scope?: Scope;
}

function requestOf(flags: CostFlags): CostRequest {
  const { price: prices, filename, compare } = flags;
  // The flag `--selector` chooses clusters, not objects.
  return { ...flags, prices, earlier: compare ? 1 : 0, preview: filename !== undefined, selector: undefined };
}

function checkFlags({ opencost, fleet, filename, compare }: CostFlags): void {
  if (compare && opencost === undefined)
    throw new UserError("--compare needs --opencost, since only OpenCost knows the window before");
  if (fleet === "-" && filename?.includes("-"))
    throw new UserError("-f and --fleet both name standard input; give one of them a file");
  if (opencost?.includes(CLUSTER_PLACEHOLDER) && fleet === undefined)
    throw new UserError(
      `${CLUSTER_PLACEHOLDER} in --opencost needs --fleet; write the cluster's own address`,
    );
}

async function savedManifests(flags: CostFlags, paths: readonly string[]): Promise<Results> {
  const { namespace, timeout } = flags;
  const { saved, ...proposal } = await readOffline(paths, flags);
  const cluster = openSaved(saved, {
    ...proposal,
    namespace,
    namespaces: namespace ? [namespace] : undefined,
  });
  const measured = await withDeadline(timeout, clock, (signal) =>
    measureSaved(cluster, requestOf(flags), { signal }),
  );
  return { measured: [measured], failures: [] };
}

/** A gate must not pass on less than it was meant to cover. */
async function gatedScope(session: Session, flags: CostFlags, signal: AbortSignal): Promise<Scope> {
  const scope = await scopeOf(session, { ...flags, signal }, "Pods and policies");
  const isGate = flags.namespaceSelector !== undefined || flags.minCoverage !== undefined;
  if (!isGate || scope.namespace === flags.namespace) return scope;
  throw new UserError("you may not list Pods and policies in all namespaces; choose one of yours with -n");
}

function oneCluster(flags: CostFlags): Promise<Results> {
  const progress = startProgress();
  const work = (signal: AbortSignal): Promise<Results> =>
    withSession(
      flags,
      async (session) => {
        const proposal =
          flags.filename && (await readProposal(flags.filename, flags.namespace ?? session.namespace));
        // A namespace that was billed may have been deleted since.
        if (flags.attribute !== "as-billed") await requireNamespace(session.connection, flags.namespace);
        const scope = await gatedScope(session, flags, signal);
        const measured = await measureCluster(
          session,
          { ...requestOf(flags), namespace: scope.namespace },
          {
            ...proposal,
            clusterName: session.context,
            signal,
            onProgress: (count) => progress.update(`counted ${plural(count, "object")}`),
          },
        );
        return { measured: [measured], failures: [], scope };
      },
      signal,
    ).catch((error: unknown) => {
      if (!signal.aborted || error instanceof UserError) throw error;
      throw new UserError(
        `the cluster was not read in ${flags.timeout / 1000} s. Check that it is reachable, or raise --timeout`,
      );
    });
  return withDeadline(flags.timeout, clock, work).finally(progress.done);
}

async function wholeFleet(flags: CostFlags, fleet: string): Promise<Results> {
  const { selected, reach } = await openFleet({ ...flags, fleet });
  checkFleetSize(flags, selected.length);
  const proposal = flags.filename && (await readProposal(flags.filename, flags.namespace ?? "default"));
  // One time for all, so that their windows agree.
  const at = clock.now();
  const visits = await eachCluster(selected, reach, (cluster, signal) => {
    const { name, labels } = cluster.entry;
    // `fleet apply` would deliver the entry's labels with the policies.
    const drafts = proposal && { ...proposal, cluster: { name, labels } };
    return measureCluster(cluster, requestOf(flags), { ...drafts, clusterName: name, signal, at });
  });
  return {
    measured: visits.flatMap((visit) => ("value" in visit ? { ...visit.value, name: visit.entry.name } : [])),
    failures: visits.flatMap((visit) =>
      "error" in visit ? { name: visit.entry.name, error: visit.error } : [],
    ),
  };
}

function measureAll(flags: CostFlags): Promise<Results> {
  if (flags.objects) return savedManifests(flags, flags.objects);
  return flags.fleet === undefined ? oneCluster(flags) : wholeFleet(flags, flags.fleet);
}

/** An empty report fails the gate, or a wrong context or selector would keep CI green. */
function shortfall({ coverage, basis }: CostReport, minimum: number | undefined): string[] {
  const percent = coverage[basis];
  if (minimum === undefined || (percent !== undefined && percent >= minimum)) return [];
  return [
    `coverage of ${BASIS_NOUNS[basis]} is ${percent === undefined ? "unknown" : `${percent}%`}, and --min-coverage asks for ${minimum}%`,
  ];
}

export default async function cost(flags: CostFlags): Promise<void> {
  const request = requestOf(flags);
  checkCostRequest(request);
  checkFlags(flags);
  const { namespace, fleet, output, html, limit } = flags;
  const { measured, failures, scope } = await measureAll(flags);
  const report = costReport(
    { ...request, namespace: namespace ?? scope?.namespace },
    measured,
    failures,
    clock.now(),
  );
  if (html !== undefined) {
    await writeFile(html, costPage(report, limit)).catch((error: unknown) => {
      throw new UserError(`cannot write the page: ${messageOf(error)}; check the path in --html`);
    });
  }
  if (output === "csv") process.stdout.write(costCsv(report));
  else show({ output }, "CostReport", report, () => costLines(report, limit));

  for (const warning of scope?.warnings ?? []) warn(warning);
  for (const { name, warnings } of report.clusters)
    for (const { detail } of warnings) warn(fleet === undefined ? detail : `${name}: ${detail}`);
  const missed = shortfall(report, flags.minCoverage);
  const errors = failures.map(({ name, error }) => `error: ${name}: ${error}`);
  process.stderr.write(renderLines([...missed, ...errors], false));
  process.exitCode = errors.length > 0 ? 2 : missed.length;
}
