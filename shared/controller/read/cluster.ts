import { UserError } from "../../core/errors.js";
import { loadEngineFor } from "../../core/expression/load.js";
import type { HiddenKind } from "../../core/input/reader.js";
import { formatKind, type KindName, POD, parseKind, type Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { targetKind } from "../../core/policy/fields.js";
import {
  INSTALLATION,
  INSTALLATION_NAME,
  type Installation,
  parseInstallation,
} from "../../core/policy/installation.js";
import { policiesInForce } from "../../core/policy/parse.js";
import { invalidate, isValid, type Policy } from "../../core/policy/policy.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import { type Clock, systemClock } from "../../core/time/clock.js";
import { coalesce } from "../../core/time/coalesce.js";
import { unlessAborted } from "../../core/time/deadline.js";
import type { Connection } from "../../kube/api.js";
import type { Catalog, Discovery } from "../../kube/discovery.js";
import { failureOf, onFailure } from "../../kube/errors.js";
import { getObject, listAll } from "../../kube/objects.js";
import { createPolicyCache, type PolicyCache } from "./policy-cache.js";

/** All that stays warm between batches. */
export interface Cluster {
  readonly name: string;
  readonly connection: Connection;
  readonly discovery: Discovery;
  /** If given, events from anyone else are dropped. */
  readonly senders?: readonly string[];
}

/** What one batch reads once, and forgets afterwards. */
export interface View {
  readonly connection: Connection;
  readonly catalog: Catalog;
  readonly installation: Installation;
  /** The time that the whole batch plans for. A window that opens or closes meanwhile brings an event of its own. */
  readonly now: number;
  /** The policies as they are stored, and as the planner takes them. */
  readonly manifests: readonly KubeObject[];
  readonly policies: readonly Policy[];
  /** ConfigMaps to take in place of the cluster's: a preview's drafts, or the versions that `maxChanges` approved. */
  readonly tables?: readonly KubeObject[];
  /** The namespace is known to hold many targets, so their owners are listed from the start. */
  readonly isLarge?: boolean;
  /** In a preview: what its user may not read. Absent if that is nothing. */
  readonly hidden?: readonly HiddenKind[];
  readonly signal: AbortSignal | undefined;
}

function notInstalled({ server }: Connection, what: string): UserError {
  return new UserError(
    `podmark is not installed in the cluster at ${server}: ${what} is missing. Run \`podmark install\`.`,
  );
}

export async function findInstallation(
  connection: Connection,
  signal?: AbortSignal,
): Promise<Installation | undefined> {
  const object = await getObject(connection, { resource: INSTALLATION }, INSTALLATION_NAME, signal).catch(
    // Its CRD is missing too.
    onFailure("NotFound"),
  );
  if (object === undefined) return undefined;
  const installation = parseInstallation(object);
  if (!("problems" in installation)) return installation;
  throw new UserError(
    `Installation/${INSTALLATION_NAME} is invalid: ${installation.problems.join("; ")}. ` +
      `Fix it with \`kubectl edit installations.podmark.dev ${INSTALLATION_NAME}\`.`,
  );
}

export async function readInstallation(connection: Connection, signal?: AbortSignal): Promise<Installation> {
  const installation = await findInstallation(connection, signal);
  if (installation === undefined) throw notInstalled(connection, `Installation/${INSTALLATION_NAME}`);
  return installation;
}

/** A failed read ends the pass: it must never look like "no policies", which would remove every key. */
export async function listPolicies(
  connection: Connection,
  resource: Resource,
  namespace: string | undefined,
  signal?: AbortSignal,
): Promise<KubeObject[]> {
  try {
    return await listAll(connection, { resource, namespace }, signal);
  } catch (error) {
    throw failureOf(error) === "NotFound" ? notInstalled(connection, `the ${resource.kind} CRD`) : error;
  }
}

export function ambiguity(kind: KindName, groups: readonly string[]): string {
  return `${kind.kind} could mean ${groups.map((group) => formatKind({ ...kind, group })).join(" or ")}; write one of them`;
}

/** The planner lets a bare kind match in any group, so one that two groups serve would widen the target. */
async function rejectAmbiguous(policy: Policy, catalog: Catalog): Promise<Policy> {
  for (const kind of policy.valid ? policy.target.kinds : []) {
    const resolved = kind.group === undefined ? await catalog.resolve(kind) : undefined;
    if (resolved?.found === "several") {
      return invalidate(policy, [`spec.target.kinds: ${ambiguity(kind, resolved.groups)}`]);
    }
  }
  return policy;
}

/** The same view with other policies in force, for a preview. */
export async function withPolicies(
  view: Omit<View, "manifests" | "policies">,
  manifests: readonly KubeObject[],
  parse: PolicyCache = policiesInForce,
): Promise<View> {
  await loadEngineFor(manifests);
  const parsed = parse(manifests, view.installation);
  const policies = await Promise.all(parsed.map((policy) => rejectAmbiguous(policy, view.catalog)));
  return { ...view, manifests, policies };
}

/** What the batches of one cluster do together: every namespace has the same cluster policies. */
interface Shared {
  list(): Promise<KubeObject[]>;
  readonly parse: PolicyCache;
}

const shared = new WeakMap<Connection, Shared>();

function sharedOn(connection: Connection): Shared {
  const known = shared.get(connection) ?? {
    list: coalesce(() => listPolicies(connection, CLUSTER_METADATA_POLICY, undefined)),
    parse: createPolicyCache(),
  };
  shared.set(connection, known);
  return known;
}

async function open(
  { connection, discovery }: Omit<Cluster, "name">,
  namespaced: Promise<KubeObject[]> | KubeObject[],
  signal: AbortSignal | undefined,
  clock: Clock,
): Promise<View> {
  const { list, parse } = sharedOn(connection);
  const [installation, ...manifests] = await Promise.all([
    readInstallation(connection, signal),
    unlessAborted(list(), signal),
    namespaced,
  ]);
  return withPolicies(
    { connection, catalog: discovery.catalog(signal), installation, now: clock.now(), signal },
    manifests.flat(),
    parse,
  );
}

/** With a namespace: the policies that can apply in it. Without: those of every namespace. */
export function openWholeView(
  cluster: Omit<Cluster, "name">,
  namespace: string | undefined,
  signal?: AbortSignal,
  clock: Clock = systemClock,
): Promise<View> {
  return open(cluster, listPolicies(cluster.connection, METADATA_POLICY, namespace, signal), signal, clock);
}

/** With a namespace: the policies that can apply in it. Without: the cluster policies only. */
export function openView(
  cluster: Omit<Cluster, "name">,
  namespace: string | undefined,
  signal?: AbortSignal,
  clock: Clock = systemClock,
): Promise<View> {
  return namespace === undefined
    ? open(cluster, [], signal, clock)
    : openWholeView(cluster, namespace, signal, clock);
}

/** The kinds that policies target, and those that may still carry a ledger. */
export function targetKinds(policies: readonly Policy[], installation: Installation): KindName[] {
  const written = installation.writtenKinds.filter((kind) => targetKind.safeParse(kind).success);
  const targeted = policies.filter(isValid).flatMap((policy) => policy.target.kinds.map(formatKind));
  return [...new Set([POD.kind, ...written, ...targeted])].map(parseKind);
}
