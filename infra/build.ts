import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type BuildOptions, build } from "esbuild";

const COMMON: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  logLevel: "warning",
};

/** Bundled CommonJS packages still call `require` for Node's own modules. */
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

rmSync("dist", { recursive: true, force: true });

// One bundle, split by command: unbundled, the Kubernetes client alone takes 600 ms and 110 MB to load.
await build({
  ...COMMON,
  entryPoints: { podmark: "functions/cli/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  banner: { js: REQUIRE },
});
chmodSync("dist/podmark.js", 0o755);

await build({ ...COMMON, entryPoints: ["shared/index.ts"], outdir: "dist", packages: "external" });

const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
execFileSync(process.execPath, [tsc, "--project", "infra/tsconfig.types.json"], { stdio: "inherit" });
