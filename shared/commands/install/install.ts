import { type Cluster, readInstallation } from "../../controller/read/cluster.js";
import {
  INSTALLATION,
  INSTALLATION_NAME,
  type Settings,
  UNINSTALLING,
} from "../../core/policy/installation.js";
import type { Clock } from "../../core/time/clock.js";
import { createObject, getObject, mergePatch } from "../../kube/objects.js";
import { applyAdmission } from "./admission.js";
import { applyDefinitions } from "./crds.js";
import { registerWebhook, type WebhookAddress } from "./webhook.js";

export interface InstallRequest {
  /** Without it, an installed cluster keeps its name, and a new one takes `fallbackName`. */
  readonly name?: string;
  readonly fallbackName: string;
  /** Null removes a label. Labels not named stay. */
  readonly labels: Readonly<Record<string, string | null>>;
  /** Without it, a registered webhook stays as it is. */
  readonly webhook?: WebhookAddress;
}

export interface Installed {
  readonly definitions: readonly string[];
  /** Empty where the cluster does not serve MutatingAdmissionPolicy, unless a webhook was given. */
  readonly admission: readonly string[];
  readonly cluster: Settings["cluster"];
}

/** Installs or upgrades. Settings that the request does not name are kept. */
export async function install(
  { connection, discovery }: Omit<Cluster, "name">,
  request: InstallRequest,
  clock: Clock,
): Promise<Installed> {
  const definitions = await applyDefinitions(connection, clock);
  const { name, fallbackName, labels } = request;
  if (await getObject(connection, { resource: INSTALLATION }, INSTALLATION_NAME)) {
    const patch = {
      metadata: { annotations: { [UNINSTALLING]: null } },
      spec: { cluster: { name, labels } },
    };
    await mergePatch(connection, { resource: INSTALLATION, name: INSTALLATION_NAME }, patch);
  } else {
    const set = Object.fromEntries(Object.entries(labels).filter(([, value]) => value !== null));
    await createObject(connection, INSTALLATION, {
      metadata: { name: INSTALLATION_NAME },
      spec: { cluster: { name: name ?? fallbackName, labels: set } },
    });
  }
  const admission = await applyAdmission(connection, discovery.catalog());
  if (request.webhook) admission.push(await registerWebhook(connection, request.webhook));
  return { definitions, admission, cluster: (await readInstallation(connection)).settings.cluster };
}
