// Each path under /api/, and the command's function that answers it.

import manifest from "../../package.json" with { type: "json" };
import { type CostRequest, checkCostRequest } from "../../shared/commands/cost/cost.js";
import { history } from "../../shared/commands/history/history.js";
import { readCost, sumOfCosts } from "../../shared/commands/ui/cost.js";
import { readKeys, suggestAcross, sumOfKeys } from "../../shared/commands/ui/keys.js";
import { readObject } from "../../shared/commands/ui/object.js";
import { indexObjects, recordedObjects, search, searchGone } from "../../shared/commands/ui/objects.js";
import { overviewOf, readOverview } from "../../shared/commands/ui/overview.js";
import { readPolicies } from "../../shared/commands/ui/policies.js";
import { mapReadings, type Reading, type Readings, valuesOf } from "../../shared/commands/ui/readings.js";
import type { Site, SiteCluster } from "../../shared/commands/ui/sites.js";
import { tryPolicies } from "../../shared/commands/ui/trial.js";
import { validate } from "../../shared/commands/validate/validate.js";
import type { Filter } from "../../shared/controller/archive/filter.js";
import type { Archive } from "../../shared/controller/archive/read.js";
import { UserError } from "../../shared/core/errors.js";
import { loadEngine } from "../../shared/core/expression/load.js";
import type { Clock } from "../../shared/core/time/clock.js";
import { DAY_MS } from "../../shared/core/time/duration.js";
import type { SavedFile } from "../../shared/files/read.js";
import { proposalIn } from "../cli/files.js";
import { toYaml } from "../cli/output.js";
import { costCsv } from "../cli/views/cost-csv.js";
import { suggestionYaml } from "../cli/views/scan.js";
import { planReply } from "./plan.js";
import { type Query, required } from "./query.js";
import type { Replies } from "./replies.js";

/** How far back the archive is read, unless the request says. */
const DEFAULT_DAYS = 30;
/** OpenCost is asked once for each day of each window, and its figures change slowly. */
const EARLIER_WINDOWS = 3;
const OPENCOST_AGE_MS = 300_000;

export interface RouteContext {
  readonly sites: readonly Site[];
  readonly readings: Readings;
  readonly clock: Clock;
  readonly archive?: Archive;
  /** The one cluster's own name is hidden, so the archive cannot be narrowed to it. */
  readonly isNameless?: boolean;
  readonly money: Pick<CostRequest, "opencost" | "prices" | "currency">;
  readonly by?: string;
}

export interface Call {
  readonly query: Query;
  /** The body of a POST: policies as YAML. */
  readonly draft: string;
  /** Aborts when the page stops waiting. */
  readonly signal: AbortSignal;
}

export type Routes = { readonly [Path in keyof Replies]: (call: Call) => Promise<Replies[Path]> };

/** A draft may hold an expression, and is then checked synchronously. */
async function filesOf(draft: string): Promise<SavedFile[]> {
  await loadEngine();
  return [{ file: "draft.yaml", bytes: Buffer.from(draft) }];
}

export function createRoutes({
  sites,
  readings,
  clock,
  archive,
  isNameless,
  money,
  by,
}: RouteContext): Routes {
  function chosen({ cluster: names }: Query): readonly Site[] {
    const unknown = names?.find((name) => !sites.some((site) => site.name === name));
    if (unknown === undefined) return sites.filter(({ name }) => names?.includes(name) ?? true);
    throw new UserError(`this view has no cluster "${unknown}"; choose another`);
  }

  /** `id` holds all that `read` depends on. */
  function live<T>(
    query: Query,
    id: readonly unknown[],
    read: (cluster: SiteCluster, signal: AbortSignal) => Promise<T>,
    minAgeMs?: number,
  ): Promise<Reading<T>[]> {
    return readings.ask({
      id: JSON.stringify([query.namespace, ...id]),
      sites: chosen(query),
      read,
      minAgeMs,
    });
  }

  function recorded<T>(
    query: Query,
    id: readonly unknown[],
    read: (archive: Archive, filter: Filter) => Promise<T>,
  ): Promise<Reading<T>[]> {
    const { namespace, days = DEFAULT_DAYS } = query;
    if (archive === undefined) return Promise.resolve([]);
    return readings.ask({
      id: JSON.stringify([namespace, days, ...id]),
      sites: chosen(query),
      recall: ({ name }) =>
        read(archive, {
          cluster: isNameless ? undefined : name,
          namespace,
          since: clock.now() - days * DAY_MS,
        }),
    });
  }

  return {
    settings: async () => ({
      version: manifest.version,
      clusters: sites.map(({ name }) => name),
      hasArchive: archive !== undefined,
      money: money.prices ? "Prices" : money.opencost ? "OpenCost" : undefined,
      by,
    }),

    async overview({ query }) {
      const { namespace } = query;
      // A cluster differs from the whole fleet, so all are read whichever is shown.
      const all = await live({ namespace }, ["overview"], (cluster, signal) =>
        readOverview(cluster, { namespace, signal }, clock),
      );
      const names = chosen(query).map(({ name }) => name);
      return { clusters: overviewOf(all).filter(({ cluster }) => names.includes(cluster)) };
    },

    policies: async ({ query }) => ({
      clusters: await live(query, ["policies"], async (cluster, signal) => {
        const { policies, warnings } = await readPolicies(cluster, { namespace: query.namespace, signal });
        return {
          warnings,
          policies: policies.map(({ manifest, ...rest }) => ({ ...rest, yaml: toYaml(manifest) })),
        };
      }),
    }),

    async attention({ query }) {
      const request = {
        policy: required(query, "policy"),
        namespace: query.namespace,
        selector: query.label,
      };
      const clusters = await live(query, ["attention", request], async (cluster, signal) =>
        planReply(await tryPolicies(cluster, { ...request, signal })),
      );
      return { clusters };
    },

    async objects({ query }) {
      const { namespace, q: text, label: selector, state } = query;
      const wantsArchive = state === undefined ? text !== undefined : state === "Recorded";
      const [indexes, past] = await Promise.all([
        live(query, ["objects"], (cluster, signal) => indexObjects(cluster, { namespace, signal })),
        wantsArchive ? recorded(query, ["recorded"], recordedObjects) : [],
      ]);
      const wanted = { text, selector, state };
      return {
        clusters: mapReadings(indexes, (index) => search(index, wanted)),
        // Until its cluster has answered, every recorded object would seem to be gone.
        archive: past.flatMap((each, place) => {
          const now = indexes.slice(place, place + 1);
          if (now[0]?.state === "Loading") return [];
          return mapReadings([each], (objects) => searchGone(objects, valuesOf(now)[0], wanted));
        }),
      };
    },

    async object({ query }) {
      const address = {
        kind: required(query, "kind"),
        name: required(query, "name"),
        namespace: query.namespace,
      };
      return { clusters: await live(query, ["object", address], (cluster) => readObject(cluster, address)) };
    },

    async history({ query }) {
      const object = { kind: required(query, "kind"), name: required(query, "name") };
      const clusters = await recorded(query, ["history", object], (from, filter) =>
        history(from, { ...filter, object }),
      );
      return { clusters };
    },

    validate: async ({ draft }) => validate(await filesOf(draft)),

    async try({ query, draft }) {
      const { namespace, label: selector } = query;
      const files = await filesOf(draft);
      const { policies, tables } = proposalIn(files, "default");
      if (policies.length + tables.length === 0)
        throw new UserError("the draft has no policy; add a MetadataPolicy or a ClusterMetadataPolicy");
      const clusters = await live(query, ["try", selector, draft], async (cluster, signal) => {
        // A policy that names no namespace is in each context's own.
        const proposal = proposalIn(files, namespace ?? cluster.namespace ?? "default");
        return planReply(await tryPolicies(cluster, { ...proposal, namespace, selector, signal }));
      });
      return { clusters };
    },

    async scan({ query }) {
      const { namespace, label: selector } = query;
      const counted = await live(query, ["scan", selector], (cluster, signal) =>
        readKeys(cluster, { namespace, selector, signal }),
      );
      return {
        clusters: mapReadings(counted, ({ warnings }) => ({ warnings })),
        scan: sumOfKeys(valuesOf(counted)),
      };
    },

    async suggest({ query, signal }) {
      const request = { namespace: query.namespace, signal };
      return { yaml: suggestionYaml(await suggestAcross(chosen(query), required(query, "key"), request)) };
    },

    async cost({ query }) {
      const { namespace, label: selector, window, attribute, basis, idle } = query;
      const request: CostRequest = {
        ...money,
        by: required(query, "by"),
        namespace,
        selector,
        window,
        attribute,
        shareIdle: idle === "shared",
        earlier: money.opencost ? EARLIER_WINDOWS : undefined,
      };
      checkCostRequest({ ...request, basis });
      const all = await live(
        query,
        ["cost", request],
        (cluster, signal) => readCost(cluster, request, signal),
        money.opencost ? OPENCOST_AGE_MS : undefined,
      );
      const report = sumOfCosts(all, { ...request, basis }, clock.now());
      const clusters = mapReadings(all, ({ warnings }) => ({ warnings }));
      return { clusters, report, csv: costCsv(report) };
    },
  };
}
