import { provideBinaries } from "../../infra/sandbox/binaries.js";

/** Fills the cache before the workers start, so that they do not each install a copy. */
export default async function provision(): Promise<void> {
  await provideBinaries({ onProgress: (message) => console.error(message) });
}
