import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

/** Bundled CommonJS packages still call `require` for Node's own modules. */
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

/** An `import` of one of Node's modules runs all its lazy getters, which loads web crypto and a WebSocket client. */
const REQUIRE_BUILT_INS: Plugin = {
  name: "require-built-ins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[a-z]/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path) ? { path, namespace: "built-in" } : undefined,
    );
    onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

const SELF_CONTAINED: BuildOptions = {
  plugins: [REQUIRE_BUILT_INS],
  // The AWS SDK's ES modules can be tree-shaken; its CommonJS ones cannot.
  mainFields: ["module", "main"],
  banner: { js: REQUIRE },
  // The SDK is pinned and bundled, so its notice about later versions is not for users, and it is not JSON.
  define: { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' },
};

/** Files are swapped in whole and old chunks stay, so that a build does not break a podmark that is running. */
async function bundle(options: BuildOptions): Promise<void> {
  const common = {
    bundle: true,
    platform: "node",
    target: "node20",
    format: "esm",
    logLevel: "warning",
  } as const;
  const { outputFiles = [] } = await build({ ...common, ...options, write: false });
  for (const { path, contents, text } of outputFiles) {
    const draft = `${path}.${process.pid}`;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, contents, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    renameSync(draft, path);
  }
}

/** Parsing is most of a cold start, so what is imported only on demand goes in chunks. Names stay, for stack traces. */
function bundleHandler(name: string): Promise<void> {
  // Whatever is in this folder is deployed.
  rmSync(`dist/lambda/${name}-chunks`, { recursive: true, force: true });
  return bundle({
    ...SELF_CONTAINED,
    entryPoints: [`functions/lambda/${name}.ts`],
    outdir: "dist/lambda",
    outExtension: { ".js": ".mjs" },
    chunkNames: `${name}-chunks/[name]-[hash]`,
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
  });
}

/** The page of `podmark ui`, which reads these files only when it starts. */
function bundlePage(): Promise<void> {
  return bundle({
    entryPoints: ["main.tsx", "styles/main.css", "index.html", "icon.svg"].map(
      (file) => `functions/ui/page/${file}`,
    ),
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dist/ui",
    entryNames: "[name]",
    platform: "browser",
    target: "es2023",
    // The editor and the charts load with the first view that has them.
    splitting: true,
    minify: true,
  });
}

if (process.argv.includes("--clean")) rmSync("dist", { recursive: true, force: true });

await Promise.all([
  // Split by command. Unbundled, the Kubernetes client alone takes 600 ms and 110 MB to load.
  bundle({
    ...SELF_CONTAINED,
    entryPoints: {
      podmark: "functions/cli/main.ts",
      "kubectl-complete": "functions/cli/kubectl-complete.ts",
    },
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    splitting: true,
    // V8 keeps the source in memory, at two bytes a character if a comment is not ASCII.
    minifyWhitespace: true,
    lineLimit: 200,
    // The client's fetch library brings its own URL parser, whose `punycode` makes Node 22 warn at every start.
    alias: { "whatwg-url": "node:url" },
  }),
  bundlePage(),
  bundleHandler("reconcile"),
  bundleHandler("sweep"),
  bundle({ entryPoints: ["shared/index.ts"], outdir: "dist", packages: "external" }),
]);

const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
execFileSync(process.execPath, [tsc, "--project", "infra/tsconfig.types.json"], { stdio: "inherit" });
