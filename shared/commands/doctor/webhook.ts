import type { View } from "../../controller/read/cluster.js";
import { hasWebhook } from "../../controller/status/admission-api.js";
import { PROBE_NAME, PROBE_REPLY, WEBHOOK_NAME } from "../../core/admission/registration.js";
import { messageOf } from "../../core/errors.js";
import { POD } from "../../core/object/kind.js";
import { failureOf } from "../../kube/errors.js";
import { resourcePath } from "../../kube/objects.js";
import { type Check, failed, passed } from "./check.js";

/** The webhook fails open, so only a request through the API server shows that it is reached and trusted. */
export async function checkWebhook({ connection }: View): Promise<Check[]> {
  if (!(await hasWebhook(connection))) return [];
  const reply = await connection
    .request({
      method: "POST",
      path: resourcePath(POD, { namespace: "default", name: PROBE_NAME, subresource: "binding" }),
      query: { dryRun: "All" },
      body: { metadata: { name: PROBE_NAME }, target: { name: PROBE_NAME } },
    })
    .then(
      () => undefined,
      (error: unknown) => {
        const [, state] = messageOf(error).split(PROBE_REPLY);
        if (state === undefined && failureOf(error) !== "NotFound") throw error;
        return state;
      },
    );
  if (reply?.startsWith("ready")) return [passed("Admission", "the webhook answers the API server")];
  return [
    reply === undefined
      ? failed(
          "Admission",
          `the webhook ${WEBHOOK_NAME} is registered, but does not answer the API server`,
          "Check that it is running, that the API server can reach it, and that caBundle fits its certificate.",
        )
      : failed("Admission", `the webhook is ${reply}`, "Read its log."),
  ];
}
