import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { chmod, readFile, rename, rm, symlink } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import { messageOf, UserError } from "../../shared/core/errors.js";
import { run } from "./run.js";
import { logTail, type Supervisor } from "./supervisor.js";
import type { Release, Toolset } from "./toolsets.js";

const NEXT_STEP =
  "Try again, install micromamba, or set PODMARK_SANDBOX_BIN to a folder that holds the programs.";

/** Leaves each release's program in `into`. Nothing is unpacked or made executable before its checksum holds. */
export async function downloadReleases(
  releases: readonly Release[],
  into: string,
  scratch: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
  });
  try {
    for (const release of releases) {
      const file = join(scratch, basename(release.url));
      await save(release.checksumUrl, `${file}.sum`, dispatcher);
      const published = publishedChecksum(await readFile(`${file}.sum`, "utf8"), release);
      await save(release.url, file, dispatcher);
      const actual = createHash("sha256")
        .update(await readFile(file))
        .digest("hex");
      if (actual !== published) {
        throw new UserError(
          `${release.url} has SHA-256 ${actual}, not the published ${published}. ${NEXT_STEP}`,
        );
      }
      if (release.member !== undefined) await run("tar", ["-xzf", file, "-C", scratch, release.member]);
      const program = join(into, release.program);
      await rename(release.member === undefined ? file : join(scratch, release.member), program);
      await chmod(program, 0o755);
    }
  } finally {
    await dispatcher.destroy();
  }
}

async function save(url: string, file: string, dispatcher: Dispatcher): Promise<void> {
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok || response.body === null) throw new Error(`HTTP ${response.status}`);
    await pipeline(response.body, createWriteStream(file));
  } catch (error) {
    // fetch's own message is only "fetch failed" or "terminated".
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    throw new UserError(`Cannot download ${url}: ${messageOf(cause)}. ${NEXT_STEP}`);
  }
}

/** Reads a bare digest, as Kubernetes publishes it, or the lines of `sha256sum`, as etcd and Helm do. */
function publishedChecksum(text: string, { url, checksumUrl }: Release): string {
  for (const line of text.split("\n")) {
    const [, digest, name] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/.exec(line.trim()) ?? [];
    if (digest !== undefined && (name === undefined || basename(name) === basename(url))) return digest;
  }
  throw new UserError(`${checksumUrl} holds no checksum for ${basename(url)}. ${NEXT_STEP}`);
}

export const CONDA_CLIENTS: readonly string[] = ["micromamba", "mamba", "conda"];

/** Leaves the toolset's programs in `into`. */
export async function installFromConda(
  toolset: Toolset,
  client: string,
  into: string,
  scratch: Supervisor,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const prefix = join(scratch.dir, "prefix");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const installer = scratch.spawn(
    basename(client),
    client,
    ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...toolset.condaPackages],
    {
      ...env,
      // With a package cache of its own, an install shares nothing with another that runs at the same time.
      CONDA_PKGS_DIRS: join(scratch.dir, "packages"),
      CONDA_REGISTER_ENVS: "false",
      // Compiling every Python file takes longer than the install, and Python compiles what it imports anyway.
      MAMBA_COMPILE_PYC: "false",
    },
  );
  const exit = await installer.exited;
  if (exit.code !== 0) {
    throw new UserError(
      `${installer.name} could not install ${toolset.condaPackages.join(", ")} (${exit.cause}):\n` +
        `${logTail(installer)}\n` +
        "Set PODMARK_SANDBOX_DOWNLOAD=1 to download the makers' releases instead, " +
        "or PODMARK_SANDBOX_BIN to a folder that holds the programs.",
    );
  }
  for (const program of Object.keys(toolset.programs)) {
    // Relative links, since `into` is moved once more.
    if (toolset.keepsEnvironment) await symlink(join("environment", "bin", program), join(into, program));
    else await rename(join(prefix, "bin", program), join(into, program));
  }
  if (toolset.keepsEnvironment) return rename(prefix, join(into, "environment"));
  // Gone before the programs are tried, so that one which does need it fails now and not later.
  await rm(prefix, { recursive: true });
}
