// The Pods and claims that saved manifests hold, or that their workloads would create.

import * as z from "zod";
import { UserError } from "../../core/errors.js";
import { readPath } from "../../core/object/field-path.js";
import { CRON_JOB, DAEMON_SET, NAMESPACE, POD, STATEFUL_SET } from "../../core/object/kind.js";
import { isAnyOf, isKind, type KubeObject, nameOf } from "../../core/object/object.js";
import { plan } from "../../core/plan/plan.js";
import { describeIssues } from "../../core/policy/fields.js";
import { controllerSpec } from "../../core/template/pod.js";
import { someOf } from "../../core/words.js";
import { strings } from "../../files/manifests.js";
import { ofKinds, type SavedCluster, type SavedSubject } from "../plan/saved-cluster.js";
import { CLAIM, type Counted, type Inventory } from "./measure.js";

// No API server has checked these files. It would also have taken `cpu: 1` as text, and a limit as the missing request.
const quantities = z.record(z.string(), z.union([z.string(), z.number().transform(String)])).nullish();
const resources = z.object({ requests: quantities, limits: quantities }).nullish();
const requested = resources.transform((given) => ({ requests: { ...given?.limits, ...given?.requests } }));
const containers = z.array(z.looseObject({ resources: requested })).nullish();
const statuses = z.array(z.looseObject({ allocatedResources: quantities, resources })).nullish();
const count = z.int().min(0).nullish();

const usageFields = z.object({
  spec: z.looseObject({ containers, initContainers: containers, resources, overhead: quantities }).nullish(),
  status: z
    .looseObject({
      capacity: quantities,
      conditions: z.array(z.looseObject({})).nullish(),
      containerStatuses: statuses,
      initContainerStatuses: statuses,
    })
    .nullish(),
});

const workloadFields = z.object({
  replicas: count,
  parallelism: count,
  selector: z.object({ matchLabels: strings }).nullish(),
  volumeClaimTemplates: z
    .array(
      z.object({
        metadata: z.object({ name: z.string(), labels: strings, annotations: strings }),
        spec: z.unknown(),
      }),
    )
    .nullish(),
});

function checked<T>(schema: z.ZodType<T>, value: unknown, source: KubeObject): T {
  const { data, error } = schema.safeParse(value);
  if (error === undefined) return data;
  const problems = describeIssues(error).join("; ");
  throw new UserError(`${nameOf(source)} in ${source.metadata.namespace}: ${problems}. Correct its manifest`);
}

type Copies = SavedSubject & Pick<Counted, "copies">;

/** A workload's built Pod, and a StatefulSet's claims, each with the number that there would be. */
function wouldCreate(pod: SavedSubject, workload: KubeObject, claims: readonly KubeObject[]): Copies[] {
  const spec = checked(workloadFields, controllerSpec(workload), workload);
  const replicas = spec.replicas ?? spec.parallelism ?? 1;
  const { name, namespace } = workload.metadata;
  const templates = isKind(STATEFUL_SET, workload) ? (spec.volumeClaimTemplates ?? []) : [];
  const owned =
    readPath(workload, ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]) === "Delete";
  const built = templates.map((template): Copies => {
    const prefix = `${template.metadata.name}-${name}-`;
    const held = claims.filter(
      ({ metadata }) => metadata.namespace === namespace && metadata.name.replace(/\d+$/, "") === prefix,
    );
    const metadata = {
      name: `${prefix}0`,
      namespace,
      labels: { ...template.metadata.labels, ...spec.selector?.matchLabels },
      annotations: { ...template.metadata.annotations },
      ownerReferences: owned ? pod.object.metadata.ownerReferences : undefined,
    };
    const object = { apiVersion: "v1", kind: CLAIM.kind, metadata, spec: template.spec };
    return { ...pod, object, copies: replicas - held.length };
  });
  return [{ ...pod, copies: replicas }, ...built].filter(({ copies = 0 }) => copies > 0);
}

export function savedInventory({ policies, objects, subjects }: SavedCluster): Inventory {
  const claims = ofKinds(objects, [CLAIM]);
  const counted = subjects
    .filter(({ object }) => isAnyOf([POD, CLAIM], object))
    .flatMap((subject): Copies[] =>
      subject.workload ? wouldCreate(subject, subject.workload, claims) : [subject],
    )
    .map(
      ({ object, reader, workload, copies }): Counted => ({
        object: { ...object, ...checked(usageFields, object, workload ?? object) },
        plan: plan(policies, object, reader),
        copies,
        withReader: (work) => work(reader),
      }),
    );
  return { policies, pages: [counted], namespaces: () => ofKinds(objects, [NAMESPACE]) };
}

export function guessedCounts({ subjects }: SavedCluster): string[] {
  const workloads = ofKinds(
    subjects.flatMap(({ workload }) => workload ?? []),
    [DAEMON_SET, CRON_JOB],
  );
  if (workloads.length === 0) return [];
  const names = someOf(workloads.map(nameOf));
  return [`a DaemonSet counts as one Pod, and a CronJob as one running Job: ${names}`];
}
