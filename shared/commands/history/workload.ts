// Tells whether a recorded object is the one asked for, or belongs to it.

import { isNamed, type ObjectName } from "../../controller/archive/filter.js";
import type { DecisionRecord } from "../../controller/archive/records.js";
import type { Reader } from "../../core/input/reader.js";
import { CRON_JOB, DEPLOYMENT, formatKind, JOB, REPLICA_SET } from "../../core/object/kind.js";
import { followedOwner, isKind, type KubeObject, kindOf, own } from "../../core/object/object.js";
import { knownOwners } from "../../core/plan/inputs.js";

/** An owner is recorded only if a policy read it. But Kubernetes names ReplicaSets and scheduled Jobs after theirs. */
function ownerByName({ metadata }: KubeObject): string[] {
  const owner = followedOwner(metadata);
  const [, stem, suffix = ""] = /^(.+)-([^-]+)$/.exec(owner?.name ?? "") ?? [];
  if (owner === undefined || stem === undefined) return [];
  if (isKind(REPLICA_SET, owner) && suffix === own(metadata.labels, "pod-template-hash"))
    return [`${formatKind(DEPLOYMENT)}/${stem}`];
  return isKind(JOB, owner) && /^\d{8,}$/.test(suffix) ? [`${formatKind(CRON_JOB)}/${stem}`] : [];
}

function ownersOf(object: KubeObject, reader: Reader): string[] {
  const chain = knownOwners(object, reader);
  const named = [object, ...chain].flatMap(({ metadata }) => followedOwner(metadata) ?? []);
  return [
    ...named.map((owner) => `${formatKind(kindOf(owner))}/${owner.name}`),
    ...(chain.length > 0 ? [] : ownerByName(object)),
  ];
}

/** Call it with the decisions in the archive's order. */
export function belongingTo(wanted: ObjectName): (decision: DecisionRecord, reader: () => Reader) => boolean {
  // Once the policy that read the owners is deleted, decisions no longer record them.
  const members = new Set<string>();
  return ({ subject, data: { object } }, reader) => {
    if (isNamed(wanted, subject)) return true;
    const uid = followedOwner(object.metadata)?.uid;
    if (uid === undefined) return false;
    if (!members.has(uid) && ownersOf(object, reader()).some((owner) => isNamed(wanted, owner)))
      members.add(uid);
    return members.has(uid);
  };
}
