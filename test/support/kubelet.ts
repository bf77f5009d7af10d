// Stands in for the scheduler and the kubelet, without which no rollout gets past its first Pod.
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll } from "vitest";
import type { TestSandbox } from "./sandbox.js";

const READY = { status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } };

/** Makes the Nodes, then binds every new Pod and marks it Ready. Give Pods no grace period: nothing ends them. */
export function useKubelet(sandbox: TestSandbox, nodes: readonly string[]): void {
  let stopped = false;
  let loop: Promise<void> | undefined;

  // A refusal needs no handling: the Pod is gone, or is still Pending on the next round.
  async function start({ metadata: { name, namespace }, spec }) {
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const [term] =
      spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms ?? [];
    const target = { name: term?.matchFields[0].values[0] ?? nodes[0] };
    if (!spec.nodeName) await sandbox.api("POST", `${path}/binding`, { metadata: { name }, target });
    await sandbox.api("PATCH", `${path}/status`, READY);
  }

  async function run() {
    while (!stopped) {
      const { body } = await sandbox.api(
        "GET",
        "/api/v1/pods?fieldSelector=status.phase%3DPending&resourceVersion=0",
      );
      await Promise.all([...(body.items ?? []).map(start), setTimeout(50)]);
    }
  }

  beforeAll(async () => {
    for (const name of nodes)
      await sandbox.api("POST", "/api/v1/nodes", { metadata: { name, labels: { name } } });
    loop = run();
  });
  afterAll(async () => {
    stopped = true;
    await loop;
  });
}
