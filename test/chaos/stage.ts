// A control plane with podmark installed, for any number of runs.
import { installPodmark } from "../../infra/demo/podmark.js";
import { type SandboxOptions, startSandbox } from "../../infra/sandbox/sandbox.js";
import { rawClient, type TestSandbox } from "../support/sandbox.js";
import { followHistory, type History, STORE_JSON } from "./history.js";

export interface Stage {
  readonly sandbox: TestSandbox;
  readonly history: History;
  stop(): Promise<void>;
}

const FLAGS = [
  STORE_JSON,
  // Only the test compacts, once it has read what goes.
  "--etcd-compaction-interval=0",
  // These are watched straight from etcd, so a compaction ends their history; a restart ends the others'.
  "--watch-cache-sizes=pods#0,statefulsets.apps#0,configmaps#0",
];

export async function startStage({ audit }: Pick<SandboxOptions, "audit"> = {}): Promise<Stage> {
  const sandbox = await startSandbox({ audit, apiServerArgs: FLAGS });
  try {
    await installPodmark(sandbox);
    const history = await followHistory(sandbox.etcd);
    return {
      sandbox: { ...sandbox, api: rawClient(sandbox) },
      history,
      stop() {
        history.close();
        return sandbox.stop();
      },
    };
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}
