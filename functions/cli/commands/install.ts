import { systemClock } from "../../../shared/clock.js";
import { install } from "../../../shared/install/install.js";
import { sanitize } from "../../../shared/plan/sanitize.js";
import type { LabelEdits } from "../flags.js";
import { type OutputFlags, show } from "../output.js";
import { type ClusterFlags, withSession } from "../session.js";

interface InstallFlags extends ClusterFlags, OutputFlags {
  readonly cluster?: string;
  readonly clusterLabel?: LabelEdits;
}

export default function installCommand(flags: InstallFlags): Promise<void> {
  return withSession(flags, async ({ connection, context }) => {
    // An EKS context is an ARN that ends in the cluster's name.
    const fallbackName = sanitize(context?.split("/").at(-1) || "default");
    const request = { name: flags.cluster, fallbackName, labels: flags.clusterLabel ?? {} };
    const { definitions, cluster } = await install(connection, request, systemClock);
    const labels = Object.entries(cluster.labels).map(([key, value]) => `${key}=${value}`);
    show(flags, "InstallResult", { definitions, cluster }, () => [
      ...definitions.map((name) => `customresourcedefinition/${name} applied`),
      `installation/podmark applied: cluster ${cluster.name}, labels ${labels.join(",") || "none"}`,
      "Next: apply a policy, and start `podmark run`.",
    ]);
  });
}
