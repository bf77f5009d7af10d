import { loadEngine, needsEngine } from "../../core/expression/load.js";
import type { Resource } from "../../core/object/kind.js";
import type { KubeObject } from "../../core/object/object.js";
import { isFromHelm } from "../../core/object/object.js";
import {
  INSTALLATION,
  INSTALLATION_NAME,
  type Installation,
  parseInstallation,
  UNINSTALLING,
} from "../../core/policy/installation.js";
import { parsePolicy } from "../../core/policy/parse.js";
import type { Policy } from "../../core/policy/policy.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import { readyCondition, reviewOf, statusOf } from "../../core/policy/status-schema.js";
import type { Reach } from "../events/reach.js";
import { createPolicyCache } from "../read/policy-cache.js";
import type { Edits } from "./edits.js";
import { extend, type Footprint, reachesOf } from "./footprint.js";
import { type Interest, interestOf } from "./interest.js";
import type { StatusTimer } from "./status-timer.js";
import type { Throttle } from "./throttle.js";
import type { Listener } from "./tracker.js";

/** The only kinds that the watcher reads whole. */
export const CONFIGURATION_KINDS: readonly Resource[] = [
  INSTALLATION,
  CLUSTER_METADATA_POLICY,
  METADATA_POLICY,
];

/** What the cluster holds now, valid or not. */
export interface Stored {
  readonly policies: readonly KubeObject[];
  /** Absent if it is missing or invalid, and then `problem` says so. */
  readonly installation?: Installation;
  readonly problem?: string;
  /** Whether the chart made the Installation. */
  readonly fromChart?: boolean;
}

/** The cluster's policies and Installation, as the watcher last saw them. */
export interface Configuration {
  track(resource: Resource): Listener;
  /** Undefined until a valid Installation has been seen. Afterwards, the last valid one is used. */
  interest(): Interest | undefined;
  /** Loads what the policies need. Until then, `interest` stays as it was. */
  prepare(): Promise<void>;
  /** Where these versions of cluster policies can have targets. Undefined: anywhere. */
  narrow(versions: readonly KubeObject[]): Reach[] | undefined;
  stored(): Stored;
}

/** Of the status, only an approval under `maxChanges` counts, so that writing the rest causes no event. */
export function revisionOf(object: KubeObject | undefined): string {
  const { generation, deletionTimestamp, annotations } = object?.metadata ?? {};
  return JSON.stringify([
    generation,
    deletionTimestamp,
    annotations?.[UNINSTALLING],
    reviewOf(object).approved,
  ]);
}

function readStored(manifest: KubeObject | undefined): Omit<Stored, "policies"> {
  const name = `${INSTALLATION.kind}/${INSTALLATION_NAME}`;
  if (manifest === undefined) return { problem: `${name} is missing; install podmark again` };
  const fromChart = isFromHelm(manifest);
  const installation = parseInstallation(manifest);
  return "problems" in installation
    ? { fromChart, problem: `${name} is invalid: ${installation.problems.join("; ")}` }
    : { fromChart, installation };
}

export function createConfiguration(
  throttle: Throttle,
  onEdit: Edits["add"],
  expedite: StatusTimer["expedite"],
  onChange: () => void,
): Configuration {
  const stores = new Map<Resource, Map<string | undefined, KubeObject>>();
  const objectsOf = (resource: Resource): KubeObject[] => [...(stores.get(resource)?.values() ?? [])];
  const policies = (): KubeObject[] => [...objectsOf(CLUSTER_METADATA_POLICY), ...objectsOf(METADATA_POLICY)];
  const parse = createPolicyCache();
  /** The Namespace labels that cluster policies have ever selected by. See `interestOf`. */
  const selectedBy = new Set<string>();
  let interest: Interest | undefined;
  let inForce: readonly Policy[] = [];
  let stale = false;

  function invalidate(): void {
    stale = true;
    onChange();
  }

  function track(resource: Resource): Listener {
    let incoming = new Map<string | undefined, KubeObject>();
    const footprints = new Map<string | undefined, Footprint>();

    /** Gives the versions that this event concerns, with those that it shows to be over. */
    function follow(policy: KubeObject, deleted: boolean): Footprint {
      const { uid } = policy.metadata;
      const before = footprints.has(uid) ? footprints.get(uid) : extend(undefined, policy);
      if (deleted) footprints.delete(uid);
      else footprints.set(uid, extend(before, policy));
      return before && [...before, policy];
    }

    function update(object: KubeObject, deleted: boolean): void {
      const { uid, namespace, name } = object.metadata;
      const changed = deleted || revisionOf(incoming.get(uid)) !== revisionOf(object);
      if (deleted) incoming.delete(uid);
      else incoming.set(uid, object);
      if (changed || resource === INSTALLATION) invalidate();
      const status = statusOf(object);
      if (!deleted && (changed || readyCondition(status)?.reason === "Progressing"))
        expedite(namespace, changed, status?.waiting);
      const footprint = resource === CLUSTER_METADATA_POLICY ? follow(object, deleted) : undefined;
      if (changed && resource !== INSTALLATION) onEdit(object, footprint);
      else if (changed)
        throttle.submit(`policy/${uid}`, { scope: "cluster", cause: `${resource.kind}/${name}` });
    }

    return (event) => {
      switch (event.type) {
        case "listing":
          incoming = new Map();
          footprints.clear();
          break;
        case "page":
          for (const object of event.items) {
            incoming.set(object.metadata.uid, object);
            if (resource === CLUSTER_METADATA_POLICY) follow(object, false);
          }
          break;
        case "added":
        case "modified":
        case "deleted":
          update(event.object, event.type === "deleted");
          break;
        case "listed":
          stores.set(resource, incoming);
          invalidate();
          // A policy may have come and gone unseen.
          throttle.submit("list/:policies", { scope: "cluster", cause: "resync" });
          break;
        case "recovered":
          // Handlers were probably cut off too, and will have dead-lettered messages.
          if (resource === INSTALLATION)
            throttle.submit("list/:policies", { scope: "cluster", cause: "resync" });
          break;
      }
    };
  }

  return {
    track,
    stored: () => ({ policies: policies(), ...readStored(objectsOf(INSTALLATION)[0]) }),
    narrow(versions) {
      if (stale || interest === undefined || needsEngine(versions)) return undefined;
      const { settings } = interest;
      return reachesOf(
        versions.map((version) => parsePolicy(version, settings)),
        inForce,
        settings,
      );
    },
    async prepare() {
      if (!stale || !needsEngine(policies())) return;
      await loadEngine();
      invalidate();
      // Meanwhile, changes were judged without the new policy.
      throttle.submit("list/:policies", { scope: "cluster", cause: "resync" });
    },
    interest() {
      if (!stale || stores.size < CONFIGURATION_KINDS.length || needsEngine(policies())) return interest;
      stale = false;
      const installation = parseInstallation(objectsOf(INSTALLATION)[0]);
      if ("problems" in installation) return interest;
      inForce = parse(policies(), installation);
      for (const policy of inForce)
        for (const { key } of (policy.valid && policy.target.namespaceSelector) || []) selectedBy.add(key);
      interest = interestOf(inForce, installation, selectedBy);
      return interest;
    },
  };
}
