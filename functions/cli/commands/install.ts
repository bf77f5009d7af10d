import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { install } from "../../../shared/commands/install/install.js";
import { nameAfter } from "../../../shared/commands/plan/preview.js";
import { hasWebhook, NOT_SERVED } from "../../../shared/controller/status/admission-api.js";
import { messageOf, UserError } from "../../../shared/core/errors.js";
import { decodeText } from "../../../shared/core/text.js";
import { systemClock } from "../../../shared/core/time/clock.js";
import { PEM_CERTIFICATE } from "../../../shared/kube/trust.js";
import type { LabelEdits } from "../flags.js";
import { show } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";

interface InstallFlags extends CommandFlags {
  readonly cluster?: string;
  readonly clusterLabel?: LabelEdits;
  readonly webhookUrl?: string;
  readonly webhookCaFile?: string;
}

/** Only the certificates, so that a key kept in the same file never reaches the cluster. */
async function readAuthorities(file: string): Promise<string> {
  try {
    const { text } = decodeText(await readFile(file));
    const blocks = text.match(PEM_CERTIFICATE);
    if (blocks === null) throw new Error("it holds no PEM certificate");
    return blocks.map((block) => new X509Certificate(block).toString()).join("");
  } catch (error) {
    throw new UserError(
      `cannot use ${file}: ${messageOf(error)}. Give --webhook-ca-file the certificate that signed the webhook's.`,
    );
  }
}

export default async function installCommand(flags: InstallFlags): Promise<void> {
  const { webhookUrl: url, webhookCaFile } = flags;
  if (url === undefined && webhookCaFile !== undefined)
    throw new UserError("--webhook-ca-file needs --webhook-url");
  const ca = webhookCaFile === undefined ? undefined : await readAuthorities(webhookCaFile);
  const webhook = url === undefined ? undefined : { url, ca };
  return withSession(flags, async (session) => {
    const fallbackName = nameAfter(session.context);
    const request = { name: flags.cluster, fallbackName, labels: flags.clusterLabel ?? {}, webhook };
    const { definitions, admission, cluster } = await install(session, request, systemClock);
    const admits = admission.length > 0 || (await hasWebhook(session.connection));
    const labels = Object.entries(cluster.labels).map(([key, value]) => `${key}=${value}`);
    show(flags, "InstallResult", { definitions, admission, cluster }, () => [
      ...definitions.map((name) => `customresourcedefinition/${name} applied`),
      ...(admits ? admission.map((name) => `${name} applied`) : [`Note: ${NOT_SERVED}.`]),
      `installation/podmark applied: cluster ${cluster.name}, labels ${labels.join(",") || "none"}`,
      "Next: apply a policy, and start `podmark run`.",
    ]);
  });
}
