import { provideBinaries, provideHelm } from "../../infra/sandbox/binaries.js";

/** Fills the cache before the workers start, so that they do not each install a copy. */
export default async function provision(): Promise<void> {
  const options = { onProgress: (message: string) => console.error(message) };
  await provideBinaries(options);
  await provideHelm(options);
}
