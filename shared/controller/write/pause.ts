import { isPaused } from "../../core/policy/installation.js";
import type { Clock } from "../../core/time/clock.js";
import { readInstallation, type View } from "../read/cluster.js";

/** A pause must stop the writes within two seconds, however long a batch runs. */
const RECHECK_MS = 1000;

/** Gives whether the cluster is paused, from a read of the Installation that is at most a second old. */
export function watchPause({ connection, installation, signal }: View, clock: Clock): () => Promise<boolean> {
  let readAt = clock.now();
  let paused = Promise.resolve(isPaused(installation));
  return () => {
    if (!installation.uninstalling && clock.now() - readAt >= RECHECK_MS) {
      readAt = clock.now();
      paused = readInstallation(connection, signal).then(isPaused);
    }
    return paused;
  };
}
