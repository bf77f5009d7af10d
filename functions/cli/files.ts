// Reads what `-f` names.
import { createReadStream, type Stats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { neededToPlan, savedObjects } from "../../shared/commands/plan/read.js";
import { checkPolicies } from "../../shared/commands/validate/policies.js";
import { checkConfigMaps, isSheet, TABLE_KINDS } from "../../shared/commands/validate/tables.js";
import { messageOf, UserError } from "../../shared/core/errors.js";
import { loadEngine } from "../../shared/core/expression/load.js";
import { compareText, type KubeObject, nameOf } from "../../shared/core/object/object.js";
import { NAMESPACE_PATTERN } from "../../shared/core/object/syntax.js";
import { decodeVerbatim } from "../../shared/core/text.js";
import { plural } from "../../shared/core/words.js";
import { INPUT_TOO_LARGE, TOTAL_LIMITS } from "../../shared/files/limits.js";
import { entriesOf } from "../../shared/files/manifests.js";
import { thatMatter } from "../../shared/files/needed.js";
import { formatProblem, listProblems, type Problem } from "../../shared/files/problem.js";
import { readAll, type SavedDocument, type SavedFile } from "../../shared/files/read.js";
import { warn } from "./output.js";

const STDIN = "<stdin>";
const EXTENSION = /\.(ya?ml|json)$/i;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file or folder; check the path",
  ENOTDIR: "no such file or folder; check the path",
  EACCES: "permission denied; make it readable",
};

function listing(lines: readonly string[], count = lines.length): UserError {
  const heading = count > 1 ? [`the input has ${plural(count, "problem")} to fix:`] : [];
  return new UserError([...heading, ...lines].join("\n  "));
}

/** Throws a `UserError` that lists the problems, if there are any. */
export function refuseProblems(problems: readonly Problem[]): void {
  if (problems.length > 0) throw listing(listProblems(problems), problems.length);
}

export function nameInput(paths: readonly string[]): string {
  return paths.map((path) => (path === "-" ? STDIN : path)).join(", ");
}

/** A pipe has no size to check first, so reading stops as soon as it passes the limit. */
async function drain(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > TOTAL_LIMITS.bytes) throw new Error(INPUT_TOO_LARGE);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Judged from the text, because all that follows the reading of files is synchronous. An escape may spell any word. */
function mayHoldExpression({ bytes }: SavedFile): boolean {
  const text = decodeVerbatim(bytes);
  return (
    (text.includes("MetadataPolicy") && /\bexpression\b/.test(text)) || /\\(x|u00|U0{6})[4-7]/.test(text)
  );
}

/** The bytes of files, of the manifests in folders, and of `-`. A file that is named twice is read once. */
export async function loadFiles(paths: readonly string[]): Promise<SavedFile[]> {
  const files: SavedFile[] = [];
  const failures: string[] = [];
  const seen = new Set<string>();
  let total = 0;

  function keep(file: string, bytes: Buffer): void {
    total += bytes.length;
    if (files.push({ file, bytes }) <= TOTAL_LIMITS.files && total <= TOTAL_LIMITS.bytes) return;
    const limit = `${plural(TOTAL_LIMITS.files, "file")} or ${TOTAL_LIMITS.bytes / 1024 / 1024} MiB`;
    throw new UserError(`${nameInput(paths)}: more than ${limit} in all; name fewer files`);
  }

  async function attempt(name: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error: NodeJS.ErrnoException) => {
      if (error instanceof UserError) throw error;
      failures.push(`${name}: ${CAUSES[error.code ?? ""] ?? messageOf(error)}`);
    });
  }

  async function visitChild(folder: string, name: string): Promise<void> {
    const path = join(folder, name);
    const wanted = EXTENSION.test(name);
    // A broken link matters only if it looks like a manifest.
    const stats = await (wanted ? stat(path) : stat(path).catch(() => undefined));
    if (stats?.isDirectory() ? !name.startsWith(".") : wanted && stats?.isFile()) await visit(path, stats);
  }

  async function visit(path: string, known?: Stats): Promise<void> {
    const stats = known ?? (await stat(path));
    // Files are told apart by inode, which also ends a loop of links. Some file systems always report 0.
    const identity = stats.ino === 0 ? path : `${stats.dev}:${stats.ino}`;
    if (seen.has(identity)) return;
    seen.add(identity);
    if (stats.isDirectory()) {
      for (const name of (await readdir(path)).sort(compareText)) {
        await attempt(join(path, name), () => visitChild(path, name));
      }
    } else if (stats.size > TOTAL_LIMITS.bytes) throw new Error(INPUT_TOO_LARGE);
    else keep(path, await drain(createReadStream(path)));
  }

  for (const path of new Set(paths)) {
    if (path === "-") await attempt(STDIN, async () => keep(STDIN, await drain(process.stdin)));
    else if (/^https?:\/\//.test(path)) failures.push(`${path}: a URL is not read; pipe it to -f -`);
    else await attempt(path, () => visit(path));
  }
  if (failures.length > 0) throw listing(failures);
  if (files.some(mayHoldExpression)) await loadEngine();
  return files;
}

/** Refuses a bare table, which would parse as one long YAML string and be skipped silently. */
export async function loadManifests(paths: readonly string[]): Promise<SavedFile[]> {
  const files = await loadFiles(paths);
  const sheet = files.find(isSheet)?.file;
  if (sheet === undefined) return files;
  throw new UserError(
    `${sheet}: a table is read from its ConfigMap; make one with ` +
      `\`kubectl create configmap NAME -n NAMESPACE --from-file ${sheet} --dry-run=client -o yaml\``,
  );
}

/** Every document in the files. Throws a `UserError` that lists every problem. */
export async function readFiles(paths: readonly string[]): Promise<SavedDocument[]> {
  const { documents, problems } = readAll(await loadManifests(paths));
  refuseProblems(problems);
  return [...documents];
}

/** What `-f` proposes. */
export interface Proposal {
  readonly policies: KubeObject[];
  /** The ConfigMaps among them. */
  readonly tables: KubeObject[];
}

/** The policies and tables in the files, as the API server would store them. Other kinds are passed over. */
export function proposalIn(files: readonly SavedFile[], namespace: string): Proposal {
  const read = readAll(files, { only: TABLE_KINDS });
  const { entries, problems: unlisted } = entriesOf(read.documents);
  const { policies, problems } = checkPolicies(entries, namespace);
  const { tables, problems: malformed } = checkConfigMaps(entries, namespace);
  refuseProblems([...thatMatter(read.problems, TABLE_KINDS), ...unlisted, ...problems, ...malformed]);
  return { policies: policies.map(({ object }) => object), tables: tables.map(({ object }) => object) };
}

export async function readProposal(paths: readonly string[], namespace: string): Promise<Proposal> {
  const proposal = proposalIn(await loadManifests(paths), namespace);
  if (proposal.policies.length + proposal.tables.length > 0) return proposal;
  throw new UserError(
    `${nameInput(paths)}: no policy found; name files that hold a MetadataPolicy, a ClusterMetadataPolicy or a table's ConfigMap`,
  );
}

/** A broken document is passed over with a warning, unless a plan needs its kind. `policies` may name more kinds. */
export async function readObjects(
  paths: readonly string[],
  policies: readonly KubeObject[] = [],
): Promise<KubeObject[]> {
  const read = readAll(await loadManifests(paths));
  const { objects, problems: malformed } = savedObjects(read.documents);
  const problems = [...read.problems, ...malformed];
  refuseProblems(thatMatter(problems, neededToPlan([...policies, ...objects])));
  const [first, ...others] = problems;
  if (first !== undefined) {
    const more = others.length > 0 ? ` (and ${plural(others.length, "more problem")})` : "";
    warn(`passed over what is broken and no policy needs: ${formatProblem(first)}${more}`);
  }
  // Not an error, since a tool may fill in a placeholder later.
  const odd = objects.find(({ metadata: { namespace } }) => namespace && !NAMESPACE_PATTERN.test(namespace));
  if (odd !== undefined)
    warn(
      `${nameOf(odd)} is in ${JSON.stringify(odd.metadata.namespace)}, which no namespace can be named; check it`,
    );
  if (objects.length > 0) return objects;
  throw new UserError(`${nameInput(paths)}: no objects; name files that hold manifests`);
}

/** What `--objects` and `-f` name together. */
export async function readOffline(
  paths: readonly string[],
  { filename, namespace = "default" }: { readonly filename?: readonly string[]; readonly namespace?: string },
): Promise<Partial<Proposal> & { readonly saved: KubeObject[] }> {
  if (paths.includes("-") && filename?.includes("-"))
    throw new UserError("-f and --objects both name standard input; give one of them a file");
  const proposal = filename && (await readProposal(filename, namespace));
  return { ...proposal, saved: await readObjects(paths, proposal?.policies) };
}
