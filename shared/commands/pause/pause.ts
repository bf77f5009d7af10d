import { readInstallation } from "../../controller/read/cluster.js";
import { messageOf, UserError } from "../../core/errors.js";
import { INSTALLATION, INSTALLATION_NAME } from "../../core/policy/installation.js";
import type { Connection } from "../../kube/api.js";
import { failureOf } from "../../kube/errors.js";
import { mergePatch } from "../../kube/objects.js";

export interface PauseResult {
  readonly name: string;
  /** False if it was paused, or running, already. */
  readonly changed: boolean;
}

export async function setPaused(connection: Connection, paused: boolean): Promise<PauseResult> {
  const { settings } = await readInstallation(connection);
  const changed = (settings.paused ?? false) !== paused;
  const address = { resource: INSTALLATION, name: INSTALLATION_NAME };
  // Resuming takes the field away, so that an older podmark can read the Installation again.
  if (changed) {
    await mergePatch(connection, address, { spec: { paused: paused || null } }).catch((error: unknown) => {
      if (failureOf(error) !== "Rejected") throw error;
      throw new UserError(
        `${messageOf(error)}. If the CRDs are older than this podmark, run \`podmark install\`.`,
      );
    });
  }
  return { name: settings.cluster.name, changed };
}
