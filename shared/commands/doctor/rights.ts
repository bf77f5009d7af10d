import * as z from "zod";
import { type Resource, v1Resource } from "../../core/object/kind.js";
import { keyListOf } from "../../core/plan/allowed-keys.js";
import type { Connection } from "../../kube/api.js";
import { SERVICE_ACCOUNT, type ServiceAccountName } from "../../kube/credentials/token-request.js";
import { onFailure } from "../../kube/errors.js";
import { isMissing } from "../../kube/missing.js";
import { getObject } from "../../kube/objects.js";
import { formatRight, type Identity, missingRights, type Right } from "../../kube/rights.js";
import { type Check, failed, passed } from "./check.js";
import type { Needs } from "./needs.js";

const CLUSTER_ROLE_BINDING: Resource = v1Resource(
  "ClusterRoleBinding",
  "rbac.authorization.k8s.io",
  "clusterrolebindings",
  false,
);

const subjectsSchema = z.array(
  z.object({ kind: z.string(), name: z.string(), namespace: z.string().default("") }),
);

interface Actor {
  readonly title: string;
  /** Absent: whoever runs the doctor. */
  readonly identity?: Identity;
}

/** Who podmark runs as. */
export interface Actors {
  readonly watcher: readonly Actor[];
  readonly handlers: readonly Actor[];
  readonly fromChart: boolean;
}

function accountActor({ namespace, name }: ServiceAccountName): Actor {
  const groups = ["system:serviceaccounts", `system:serviceaccounts:${namespace}`];
  return {
    title: `service account ${namespace}/${name}`,
    identity: { user: `system:serviceaccount:${namespace}:${name}`, groups },
  };
}

async function boundActors(connection: Connection, binding: string): Promise<Actor[]> {
  const object = await getObject(connection, { resource: CLUSTER_ROLE_BINDING }, binding).catch(
    onFailure("Forbidden"),
  );
  return (subjectsSchema.safeParse(object?.subjects).data ?? []).map((subject) => {
    const { kind, name } = subject;
    if (kind === "ServiceAccount") return accountActor(subject);
    return {
      title: `${kind.toLowerCase()} ${name}`,
      identity: kind === "Group" ? { groups: [name] } : { user: name },
    };
  });
}

/** The account given; else those that the chart binds, or examples/rbac.yaml; else the caller. */
export async function findActors(
  connection: Connection,
  account: ServiceAccountName | undefined,
): Promise<Actors> {
  if (account === undefined) {
    const [watcher, handlers] = [
      await boundActors(connection, "podmark-watcher"),
      await boundActors(connection, "podmark-reconciler"),
    ];
    if (watcher.length + handlers.length > 0) return { watcher, handlers, fromChart: true };
  }
  const bound = account === undefined ? await boundActors(connection, "podmark") : [accountActor(account)];
  const both = bound.length > 0 ? bound : [{ title: "your user" }];
  return { watcher: both, handlers: both, fromChart: false };
}

/** A failure if it does not exist. It would lack every right, and listing them would hide the cause. */
export async function checkAccount(
  connection: Connection,
  { namespace, name }: ServiceAccountName,
): Promise<Check | undefined> {
  if (!(await isMissing(connection, { resource: SERVICE_ACCOUNT, namespace }, name))) return undefined;
  return failed(
    "Rights",
    `service account ${namespace}/${name} does not exist`,
    "Check --service-account, or create it.",
  );
}

function fixFor(missing: readonly Right[], fromChart: boolean): string {
  if (!fromChart) return "Add them to its ClusterRole; the package's examples/rbac.yaml is one.";
  const names = (rights: readonly Right[]): Set<string> =>
    new Set(rights.map(({ resource: { plural, group } }) => (group === "" ? plural : `${plural}.${group}`)));
  const patches = missing.filter(({ verb, subresource }) => verb === "patch" && subresource === undefined);
  const targets = names(patches.filter(({ resource }) => !keyListOf(resource)));
  const keyLists = patches.flatMap(({ resource }) => keyListOf(resource) ?? []);
  const sources = [
    ...names(missing.filter(({ verb, name }) => !name && ["get", "list", "watch"].includes(verb))),
  ].filter((name) => !targets.has(name));
  const tables = new Set(missing.flatMap(({ name }) => name ?? []));
  const values = [
    ...(tables.size > 0 ? [`${[...tables].join(", ")} in tables`] : []),
    ...(targets.size > 0 ? [`${[...targets].join(", ")} in extraTargets`] : []),
    ...keyLists.map((list) => `the Installation's keys in ${list}`),
    ...(sources.length > 0 ? [`${sources.join(", ")} in extraSources`] : []),
  ];
  return `Run helm upgrade with the current chart${values.length > 0 ? `, and ${values.join(" and ")}` : ""}.`;
}

export async function checkRights(connection: Connection, actors: Actors, needs: Needs): Promise<Check[]> {
  const wanted = new Map<string, { actor: Actor; rights: Right[] }>();
  const checks: Check[] = [];
  for (const part of ["watcher", "handlers"] as const) {
    if (actors[part].length === 0)
      checks.push(failed("Rights", `no one is bound to the role of the ${part}`, "Run helm upgrade."));
    for (const actor of actors[part]) {
      wanted.set(actor.title, {
        actor,
        rights: [...(wanted.get(actor.title)?.rights ?? []), ...needs[part]],
      });
    }
  }
  for (const { actor, rights } of wanted.values()) {
    const distinct = [...new Map(rights.map((right) => [formatRight(right), right])).values()];
    const missing = await missingRights(connection, distinct, actor.identity);
    checks.push(
      missing.length === 0
        ? passed("Rights", `${actor.title} has all ${distinct.length} rights that the policies need`)
        : failed(
            "Rights",
            `${actor.title} may not ${missing.map(formatRight).join(", ")}`,
            fixFor(missing, actors.fromChart),
          ),
    );
  }
  return checks;
}
