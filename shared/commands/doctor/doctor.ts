import { type Cluster, openWholeView, type View } from "../../controller/read/cluster.js";
import { readHeartbeat } from "../../controller/watcher/heartbeat.js";
import { messageOf, UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { formatKind, type KindName } from "../../core/object/kind.js";
import { dependenciesOf } from "../../core/policy/dependencies.js";
import { isPaused } from "../../core/policy/installation.js";
import { filtersOf, type ValidPolicy } from "../../core/policy/policy.js";
import type { Clock } from "../../core/time/clock.js";
import type { Connection } from "../../kube/api.js";
import type { ServiceAccountName } from "../../kube/credentials/token-request.js";
import { failureOf } from "../../kube/errors.js";
import { inspectDefinitions } from "../install/crds.js";
import { checkGuard, checkMutation } from "./admission.js";
import { type Check, type CheckName, failed, passed, warning } from "./check.js";
import { checkHolds } from "./holds.js";
import { needsOf } from "./needs.js";
import { checkAccount, checkRights, findActors } from "./rights.js";
import { checkWebhook } from "./webhook.js";

const OLDEST_MINOR = 30;

export interface DoctorOptions {
  readonly clock: Clock;
  /** Whose rights to check. */
  readonly account?: ServiceAccountName;
  onProgress(objects: number): void;
}

async function checkReachable(connection: Connection): Promise<Check> {
  // /version answers anyone, so /api is what proves the credentials.
  await connection.request({ method: "GET", path: "/api" });
  const version = String(
    readPath((await connection.request({ method: "GET", path: "/version" })).body, ["gitVersion"]),
  );
  const message = `${connection.server} runs Kubernetes ${version}`;
  const old = Number(/^v1\.(\d+)/.exec(version)?.[1]) < OLDEST_MINOR;
  return old
    ? failed("Reachable", message, `Upgrade it to 1.${OLDEST_MINOR} or later.`)
    : passed("Reachable", message);
}

async function checkDefinitions(connection: Connection): Promise<Check> {
  const { missing, different } = await inspectDefinitions(connection);
  if (missing.length > 0) return failed("CRDs", `missing: ${missing.join(", ")}`, "Run `podmark install`.");
  if (different.length === 0) return passed("CRDs", "installed, and as this version defines them");
  return warning(
    "CRDs",
    `from another version of podmark: ${different.join(", ")}`,
    "Run `podmark install` with the newest version in use.",
  );
}

function checkInstallation({ installation }: View): Check {
  const { settings, uninstalling } = installation;
  if (uninstalling)
    return failed(
      "Installation",
      "no policy is in force since `podmark uninstall`",
      "Run `podmark install` to resume.",
    );
  if (isPaused(installation)) return warning("Installation", "podmark is paused", "Run `podmark resume`.");
  const check = passed("Installation", `this is cluster ${settings.cluster.name}`);
  const fix =
    "Set guardSelectors: [Service, NetworkPolicy, PodDisruptionBudget], so that no policy can take Pods out of one.";
  return settings.guardSelectors === undefined ? { ...check, fix } : check;
}

/** By how the policy uses each, in words. */
function namedKinds(policy: ValidPolicy): Map<string, KindName> {
  const uses = (verb: string, kind?: KindName): [string, KindName][] =>
    kind ? [[`${verb} ${formatKind(kind)}`, kind]] : [];
  return new Map([
    ...policy.target.kinds.flatMap((kind) => uses("targets", kind)),
    ...filtersOf(policy).flatMap(([{ owner }]) => uses("names the owner kind", owner?.kind)),
    ...dependenciesOf(policy)
      .fields.filter(({ origin }) => origin === "owner" || origin === "related")
      .flatMap(({ origin, kind }) => uses(`names the ${origin} kind`, kind)),
  ]);
}

async function checkPolicies({ policies, catalog }: View): Promise<Check[]> {
  const checks: Check[] = [];
  for (const policy of policies) {
    if (!policy.valid)
      checks.push(
        failed("Policies", `${policy.id} is invalid: ${policy.problems.join("; ")}`, "Fix it, or delete it."),
      );
    for (const [use, kind] of policy.valid ? namedKinds(policy) : []) {
      if ((await catalog.resolve(kind)).found !== "none") continue;
      const message = `${policy.id} ${use}, which the cluster does not serve`;
      checks.push(warning("Policies", message, "Check the spelling, or install that CRD."));
    }
  }
  return checks.length > 0 ? checks : [passed("Policies", `${policies.length} in force, none invalid`)];
}

async function checkWatcher(connection: Connection, clock: Clock): Promise<Check> {
  const heartbeat = await readHeartbeat(connection, clock);
  if (heartbeat === undefined) {
    return failed(
      "Watcher",
      "no watcher has left a sign of life",
      "Start `podmark run`, or install the chart. If one is running, see its log.",
    );
  }
  const { holder, namespace, renewedAt, alive, problem } = heartbeat;
  const fix = `Check that it is running, and read its log. Its Lease is in ${namespace}.`;
  if (!alive) return failed("Watcher", `${holder} was last seen at ${renewedAt.replace(/\.\d+/, "")}`, fix);
  return problem === undefined
    ? passed("Watcher", `${holder} is alive`)
    : failed("Watcher", `${holder} is alive, but ${problem}`, fix);
}

/** Runs the checks in order, and stops where the rest could only repeat a failure. It writes nothing. */
export async function diagnose(
  cluster: Omit<Cluster, "name">,
  { clock, account, onProgress }: DoctorOptions,
): Promise<Check[]> {
  const { connection } = cluster;
  const checks: Check[] = [];

  /** Returns whether it is worth going on. */
  async function attempt(
    name: CheckName,
    check: () => Promise<Check | Check[]>,
    fix = "Run this again.",
  ): Promise<boolean> {
    const results = await check().catch((error: unknown) => {
      if (failureOf(error) === undefined && !(error instanceof UserError)) throw error;
      const hidden = failureOf(error) === "Forbidden" && name !== "Reachable";
      return hidden
        ? warning(name, `not checked: ${messageOf(error)}`, "Run this as an administrator.")
        : failed(name, messageOf(error), fix);
    });
    checks.push(...[results].flat());
    return checks.at(-1)?.result !== "Failed";
  }

  if (!(await attempt("Reachable", () => checkReachable(connection), "Check --kubeconfig and --context.")))
    return checks;
  // Before the CRDs, since `podmark template` works without them.
  await attempt("Holds", () => checkHolds(connection));
  if (!(await attempt("CRDs", () => checkDefinitions(connection)))) return checks;
  const opening = openWholeView(cluster, undefined);
  await attempt("Installation", () => opening.then(checkInstallation), "Run `podmark install`.");
  const view = await opening.catch(() => undefined);
  if (view === undefined) return checks;

  const actors = await findActors(connection, account);
  await attempt("Policies", () => checkPolicies(view));
  await attempt(
    "Rights",
    async () =>
      (account && (await checkAccount(connection, account))) ??
      checkRights(connection, actors, await needsOf(view, onProgress)),
  );
  await attempt("Admission", () => checkGuard(view, actors.fromChart));
  await attempt("Admission", () => checkMutation(view));
  await attempt("Admission", () => checkWebhook(view));
  await attempt("Watcher", () => checkWatcher(connection, clock));
  return checks;
}
