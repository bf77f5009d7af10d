// Fills the cache with what only `npm run test:more` needs, so that .ci/run can do that beside `npm test`.
import { provideBinaries, provideHelm } from "../../infra/sandbox/binaries.js";
import { OLDEST } from "./oldest.js";
import { provideAwsTools, provideKustomize, provideMonitoringTools, provideNode24 } from "./tools.js";

const options = { env: { ...process.env, ...OLDEST }, onProgress: console.error };
const tools = [provideAwsTools, provideNode24, provideKustomize, provideMonitoringTools];

// One at a time, to take little from the tests.
for (const provide of [...tools, provideBinaries, provideHelm]) await provide(options);
