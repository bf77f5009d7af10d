// The controller that one would write instead of using podmark: informers, a work queue and 16 workers.
import {
  AppsV1Api,
  CoreV1Api,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from "@kubernetes/client-node";
import pLimit from "p-limit";

const config = new KubeConfig();
config.loadFromFile(process.argv[2]);

// Left alone, the client makes a new TLS connection for each request, which would be no fair rival.
const authenticate = config.applySecurityAuthentication.bind(config);
let agent;
config.applySecurityAuthentication = async (request) => {
  await authenticate(request);
  agent ??= Object.assign(request.getAgent(), { keepAlive: true });
  request.setAgent(agent);
};

const [core, apps] = [config.makeApiClient(CoreV1Api), config.makeApiClient(AppsV1Api)];
const deployments = makeInformer(config, "/apis/apps/v1/deployments", () =>
  apps.listDeploymentForAllNamespaces(),
);
const replicaSets = makeInformer(config, "/apis/apps/v1/replicasets", () =>
  apps.listReplicaSetForAllNamespaces(),
);
const pods = makeInformer(config, "/api/v1/pods", () => core.listPodForAllNamespaces());

const mergePatch = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);
const limit = pLimit(16);
const queued = new Set();
const ownerIn = (informer, { metadata }) =>
  informer.get(metadata.ownerReferences[0].name, metadata.namespace);

function reconcile(pod) {
  const { name, namespace, uid, labels } = pod.metadata;
  const { team } = ownerIn(deployments, ownerIn(replicaSets, pod)).metadata.labels;
  if (labels.team === team || queued.has(uid)) return;
  queued.add(uid);
  limit(async () => {
    await core.patchNamespacedPod({ name, namespace, body: { metadata: { labels: { team } } } }, mergePatch);
    queued.delete(uid);
    console.log("patched", name);
  });
}

await Promise.all([deployments.start(), replicaSets.start(), pods.start()]);
console.log("ready");

// The signal stands for a new policy, which finds every Pod in the cache already.
process.on("SIGUSR2", () => {
  pods.on("add", reconcile);
  pods.on("update", reconcile);
  for (const pod of pods.list()) reconcile(pod);
});
