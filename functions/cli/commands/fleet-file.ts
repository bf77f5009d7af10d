// The fleet commands that work on the file, and touch no cluster.

import { readFile, realpath, rename, stat, writeFile } from "node:fs/promises";
import { messageOf, throwUserError, UserError } from "../../../shared/core/errors.js";
import { selects } from "../../../shared/core/object/selector.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { plural } from "../../../shared/core/words.js";
import { addEntry, checkEntry, EMPTY_FLEET } from "../../../shared/files/fleet/add.js";
import { parseFleet, problemsOf, readFleet } from "../../../shared/files/fleet/parse.js";
import { type FleetEntry, hasRoute } from "../../../shared/files/fleet/schema.js";
import { listProblems } from "../../../shared/files/problem.js";
import type { LabelEdits } from "../flags.js";
import { type FleetFlags, loadFleetFile } from "../fleet.js";
import { type OutputFlags, show, warn } from "../output.js";
import { entryLines } from "../views/fleet-file.js";

type Flags = FleetFlags & OutputFlags;

interface AddFlags extends Flags, Pick<FleetEntry, "wave" | "watcherRoleId"> {
  readonly label?: LabelEdits;
  readonly eks?: string;
  readonly server?: string;
  readonly certificateAuthority?: string;
  readonly region?: string;
  readonly roleArn?: string;
  readonly gkeProvider?: string;
  readonly gkeServiceAccount?: string;
  readonly aksTenantId?: string;
  readonly aksClientId?: string;
}

const AWS_OPTIONS = { clock, timeoutMs: 30_000 };

/** The entry's field for a `--server`, which the flags of a cloud choose. */
function serverRoute(flags: AddFlags, address: object): object {
  const { server, region, gkeProvider: provider, gkeServiceAccount: serviceAccount } = flags;
  const { aksTenantId: tenantId, aksClientId: clientId } = flags;
  if (provider || serviceAccount) {
    if (server && provider && serviceAccount) return { gke: { ...address, provider, serviceAccount } };
    throw new UserError("a GKE cluster needs --server, --gke-provider and --gke-service-account");
  }
  if (tenantId || clientId) {
    if (server && tenantId && clientId) return { aks: { ...address, tenantId, clientId } };
    throw new UserError("an AKS cluster needs --server, --aks-tenant-id and --aks-client-id");
  }
  return { webIdentity: server && { ...address, region } };
}

async function entryOf(flags: AddFlags, name: string): Promise<FleetEntry> {
  const { label: labels, wave, context, eks, server, region, roleArn, watcherRoleId } = flags;
  const { certificateAuthority: caFile } = flags;
  if (!(context || eks || server)) throw new UserError("say how to reach it: --context, --eks or --server");
  if (eks && !region) throw new UserError("--eks needs --region");
  if (caFile && !server) throw new UserError("--certificate-authority needs --server");
  if ((region || roleArn) && !(eks || server))
    throw new UserError("--region and --role-arn need --eks or --server");
  if (Object.values(labels ?? {}).includes(null)) throw new UserError("write each --label as KEY=VALUE");
  const certificateAuthorityData = caFile && (await readFile(caFile, "base64").catch(throwUserError));
  return checkEntry({
    name,
    labels,
    wave,
    context,
    eks: eks && { name: eks, region, roleArn },
    ...serverRoute(flags, { server, certificateAuthorityData, roleArn }),
    watcherRoleId,
  });
}

/** With the address in the file, the handlers call `eks:DescribeCluster` only once EKS has rotated the CA. */
async function withEndpoint(entry: FleetEntry): Promise<FleetEntry> {
  const { name: cluster, eks } = entry;
  if (eks === undefined) return entry;
  const { sessionsFor } = await import("../../../shared/runtime/aws/session.js");
  const { describeCluster } = await import("../../../shared/runtime/aws/eks.js");
  // This uses the caller's own credentials, since the entry's role trusts only the handlers.
  const session = await sessionsFor({ cluster, region: eks.region })(AWS_OPTIONS);
  return checkEntry({
    ...entry,
    eks: { ...eks, ...(await describeCluster(session, eks.name, AWS_OPTIONS)) },
  });
}

export async function add(flags: AddFlags, name: string): Promise<void> {
  if (flags.fleet === "-") throw new UserError("fleet add changes the file in place; give --fleet its path");
  const given = await entryOf(flags, name);
  const found = await stat(flags.fleet).catch(() => undefined);
  if (found?.isDirectory())
    throw new UserError(`${flags.fleet} is a folder; give --fleet the Fleet file itself`);
  const bytes = found ? (await loadFleetFile(flags.fleet)).bytes : EMPTY_FLEET;
  const entry = await withEndpoint(given).catch(throwUserError);
  const result = addEntry(flags.fleet, bytes, entry);
  const path = found ? await realpath(flags.fleet) : flags.fleet;
  const draft = `${path}.${process.pid}`;
  await writeFile(draft, result, { mode: found?.mode })
    .then(() => rename(draft, path))
    .catch((error: unknown) => throwUserError(`cannot write ${flags.fleet}: ${messageOf(error)}`));
  show(flags, "FleetEntry", { cluster: entry }, () => [`Added ${name} to ${flags.fleet}.`]);
}

export async function check(flags: Flags): Promise<void> {
  const { file, bytes } = await loadFleetFile(flags.fleet);
  const reading = readFleet(file, bytes);
  const problems = problemsOf(reading);
  const valid = "clusters" in reading ? reading.clusters : [];
  const clusters = valid.filter(({ labels }) => selects(flags.selector ?? [], labels));
  show(flags, "FleetCheck", { clusters, problems }, () =>
    problems.length > 0 ? listProblems(problems) : entryLines(clusters),
  );
  if (problems.length > 0) process.exitCode = 1;
}

export async function publish(flags: Flags, uri: string): Promise<void> {
  const { file, bytes } = await loadFleetFile(flags.fleet);
  const { clusters } = parseFleet(file, bytes);
  const { publishFleet } = await import("../../../shared/runtime/aws/published-fleet.js");
  await publishFleet(uri, bytes, AWS_OPTIONS).catch(throwUserError);
  const leftOut = clusters.filter((entry) => !hasRoute(entry)).map(({ name }) => name);
  show(flags, "FleetPublication", { uri, clusters: clusters.map(({ name }) => name), leftOut }, () => [
    `Published ${plural(clusters.length, "cluster")} to ${uri}. The handlers read it within 30 s.`,
  ]);
  if (leftOut.length > 0)
    warn(`the handlers leave out ${leftOut.join(", ")}: add eks, gke, aks or webIdentity to each`);
}
