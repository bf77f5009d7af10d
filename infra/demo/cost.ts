// The cost example: three policies, one after another, and the coverage after each.

import { isDeepStrictEqual } from "node:util";
import type { CostReport } from "../../shared/commands/cost/types.js";
import { UserError } from "../../shared/core/errors.js";
import type { KubeObject } from "../../shared/core/object/object.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Supervised } from "../sandbox/supervisor.js";
import { waitFor } from "../sandbox/wait.js";
import { createInOrder, examplePath, type Kubectl, listPods, readManifests } from "./examples.js";
import { askPodmark, PATIENCE_MS } from "./podmark.js";

const NAMESPACES: readonly string[] = ["shop", "reporting", "edge"];
const PODS_AND_CLAIMS = 14;

/** Each policy, and the cost center that it should give to the Pods and claims of each app. */
const STEPS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "1-owner.yaml": { checkout: "00420" },
  "2-namespace.yaml": { "sales-report": "02750" },
  "3-table.yaml": { search: "00515", orders: "01300", gateway: "09000", "recommender-trial": "unallocated" },
};

export const COST_COMMAND: readonly string[] = [
  "cost",
  "--by",
  "cost-center",
  "--namespace-selector",
  "example=cost",
];

/** Made up for the example. */
const PRICES: readonly string[] = [
  "cpu=0.03/hour",
  "memory=0.004/hour",
  "gpu=0.35/hour",
  "storage=0.08/month",
];
export const PRICE_FLAGS: readonly string[] = PRICES.flatMap((price) => ["--price", price]);

export async function listCostObjects(cluster: Kubectl): Promise<KubeObject[]> {
  const items = await listPods(cluster, "pods,persistentvolumeclaims");
  return items.filter(({ metadata }) => NAMESPACES.includes(metadata.namespace ?? ""));
}

/** Needs the Cassandra example's CRD. Gives the Pods and claims, once the controllers have made them all. */
export async function createCostExample(cluster: Kubectl): Promise<KubeObject[]> {
  await createInOrder(cluster, readManifests(examplePath("cost/objects.yaml")));
  let objects: KubeObject[] = [];
  const complete = async (): Promise<boolean> => {
    objects = await listCostObjects(cluster);
    return objects.length === PODS_AND_CLAIMS;
  };
  await waitFor("the controllers to create the cost example's Pods and claims", complete, {
    timeoutMs: PATIENCE_MS,
  });
  return objects;
}

export function identities(objects: readonly KubeObject[]): unknown[] {
  return objects.map(({ metadata, spec }) => [metadata.uid, spec]);
}

export async function showCost(
  sandbox: Sandbox,
  podmark: Supervised,
  before: readonly KubeObject[],
): Promise<void> {
  async function showCoverage(step: string): Promise<void> {
    const reply = await askPodmark(sandbox, [...COST_COMMAND, "-o", "json"]);
    const { coverage } = JSON.parse(reply) as CostReport;
    console.log(
      `  ${step.padEnd(26)}${`${coverage.objects}%`.padStart(6)} of Pods and claims have a cost center`,
    );
  }

  await showCoverage("with no policy");
  const wanted: Record<string, string> = {};
  let after = before;
  for (const [file, gains] of Object.entries(STEPS)) {
    Object.assign(wanted, gains);
    await sandbox.kubectl(["apply", "-f", examplePath(`cost/policies/${file}`)]);
    const labelled = async (): Promise<boolean> => {
      after = await listCostObjects(sandbox);
      return after.every(({ metadata: { labels } }) => labels?.["cost-center"] === wanted[labels?.app ?? ""]);
    };
    await waitFor(`the labels of ${file}`, labelled, { program: podmark, timeoutMs: PATIENCE_MS });
    await showCoverage(`after ${file}`);
  }
  if (!isDeepStrictEqual(identities(before), identities(after))) {
    throw new UserError(`A Pod or claim of the cost example was replaced. podmark's log:\n${podmark.log()}`);
  }
  console.log(
    `  No Pod was replaced.\n\n$ podmark ${COST_COMMAND.join(" ")} --price ...    # made-up prices`,
  );
  console.log((await askPodmark(sandbox, [...COST_COMMAND, ...PRICE_FLAGS, "--window", "30d"])).trimEnd());
}
