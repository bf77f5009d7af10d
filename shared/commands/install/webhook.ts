import { admissionObjectName } from "../../controller/status/admission-api.js";
import {
  WEBHOOK_CONFIGURATION as resource,
  WEBHOOK_NAME,
  WEBHOOK_PATH,
  webhookEntry,
} from "../../core/admission/registration.js";
import { UserError } from "../../core/errors.js";
import { apiVersionOf } from "../../core/object/kind.js";
import { isFromHelm } from "../../core/object/object.js";
import type { Connection } from "../../kube/api.js";
import { applyObject, getObject } from "../../kube/objects.js";

export interface WebhookAddress {
  /** With no trailing slash. */
  readonly url: string;
  /** PEM. Without it, the API server trusts its system's roots. */
  readonly ca?: string;
}

/** Returns the name of what it applied. */
export async function registerWebhook(connection: Connection, { url, ca }: WebhookAddress): Promise<string> {
  const name = admissionObjectName(resource);
  const stored = await getObject(connection, { resource, metadataOnly: true }, WEBHOOK_NAME);
  if (isFromHelm(stored))
    throw new UserError(`${name} belongs to the chart; upgrade that with webhook.enabled=false first`);
  const clientConfig = { url: url + WEBHOOK_PATH, caBundle: ca && Buffer.from(ca).toString("base64") };
  await applyObject(connection, resource, {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: { name: WEBHOOK_NAME },
    webhooks: [{ ...webhookEntry(), clientConfig }],
  });
  return name;
}
