import { dirname, resolve } from "node:path";
import { parseDocument } from "yaml";
import * as z from "zod";
import { UserError } from "../errors.js";
import { readTextFile } from "./files.js";

/** A kubeconfig writes "not set" as an absent key, as null, or as an empty string. */
function optional<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional());
}

/** YAML reads an unquoted account number or namespace such as 2024 as a number. */
const word = z.union([z.string(), z.number().transform(String)], { error: "expected a string" });
const text = optional(word);
const flag = optional(z.boolean());

// The client library's parser drops tokenFile, as-groups, as-uid and extensions, hence these schemas.
const clusterSchema = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": flag,
  "tls-server-name": text,
  "proxy-url": text,
  "disable-compression": flag,
  extensions: optional(z.array(z.object({ name: word, extension: z.unknown().optional() }))),
});

const execSchema = z.object({
  apiVersion: z.enum(["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]),
  command: z.string().min(1),
  args: optional(z.array(word)),
  env: optional(z.array(z.object({ name: word, value: text }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: optional(z.enum(["Never", "IfAvailable", "Always"])),
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  username: text,
  password: text,
  exec: optional(execSchema),
  "auth-provider": optional(z.object({ name: z.string(), config: optional(z.record(z.string(), word)) })),
  as: text,
  "as-uid": text,
  "as-groups": optional(z.array(word)),
  "as-user-extra": optional(z.record(z.string(), z.array(word))),
});

const contextSchema = z.object({ cluster: text, user: text, namespace: text });

const entries = optional(z.array(z.looseObject({ name: text })));
const fileSchema = z.object({
  "current-context": text,
  clusters: entries,
  users: entries,
  contexts: entries,
});

export type ClusterConfig = z.infer<typeof clusterSchema>;
export type UserConfig = z.infer<typeof userSchema>;
export type ExecConfig = z.infer<typeof execSchema>;
export type ContextConfig = z.infer<typeof contextSchema>;

export interface Entry<T> {
  readonly config: T;
  /** Such as `user "admin" in /home/me/.kube/config`, for messages. */
  readonly subject: string;
  /** What its relative paths start from. */
  readonly directory: string;
}

/** Several files, merged: the first to define a name wins. Only entries that are asked for are checked. */
export interface Kubeconfig {
  readonly currentContext?: string;
  readonly contextNames: readonly string[];
  context(name: string): Entry<ContextConfig> | undefined;
  cluster(name: string): Entry<ClusterConfig> | undefined;
  user(name: string): Entry<UserConfig> | undefined;
}

function check<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const parsed = schema.safeParse(value ?? {});
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) =>
    [path.join("."), message].filter(Boolean).join(": "),
  );
  throw new UserError(`The ${subject} is not valid (${faults.join("; ")}). Correct it, or create it anew`);
}

/** The YAML parser's messages quote the file, which holds tokens: only the place is passed on. */
function parseFile(path: string): z.infer<typeof fileSchema> {
  const document = parseDocument(readTextFile(path, "the kubeconfig"), {
    uniqueKeys: false,
    merge: true,
    logLevel: "error",
  });
  const broken = (where: string): UserError =>
    new UserError(`The kubeconfig ${path} is not valid YAML${where}. Correct it, or create it anew`);
  const fault = document.errors.find(({ code }) => code !== "MULTIPLE_DOCS");
  if (fault) throw broken(fault.linePos ? ` at line ${fault.linePos[0].line}` : "");
  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    throw broken(": an alias cannot be resolved");
  }
  return check(fileSchema, value, `kubeconfig ${path}`);
}

export function readKubeconfig(paths: readonly string[]): Kubeconfig {
  const files = paths.map((path) => ({ path, content: parseFile(path) }));

  function find<T>(
    sort: "context" | "cluster" | "user",
    schema: z.ZodType<T>,
    name: string,
  ): Entry<T> | undefined {
    for (const { path, content } of files) {
      const entry = content[`${sort}s`]?.find((candidate) => candidate.name === name);
      if (entry === undefined) continue;
      const subject = `${sort} "${name}" in ${path}`;
      return { config: check(schema, entry[sort], subject), subject, directory: dirname(resolve(path)) };
    }
    return undefined;
  }

  const contexts = files.flatMap(({ content }) => content.contexts ?? []);
  return {
    currentContext: files.map(({ content }) => content["current-context"]).find(Boolean),
    contextNames: [...new Set(contexts.flatMap(({ name }) => name ?? []))].sort(),
    context: (name) => find("context", contextSchema, name),
    cluster: (name) => find("cluster", clusterSchema, name),
    user: (name) => find("user", userSchema, name),
  };
}

/** PEM that an entry gives inline, as `KEY-data`, or else in the file that `KEY` names. */
export function readPem<K extends string>(
  { config, subject, directory }: Entry<Partial<Record<NoInfer<K> | `${NoInfer<K>}-data`, string>>>,
  key: K,
): string | undefined {
  const data = config[`${key}-data`];
  const file = config[key];
  let pem: string;
  if (data !== undefined) pem = Buffer.from(data, "base64").toString();
  else if (file !== undefined) pem = readTextFile(resolve(directory, file), `${key} of ${subject}`);
  else return undefined;
  if (pem.includes("-----BEGIN ")) return pem;
  throw new UserError(`The ${key} of ${subject} is not PEM. Give a PEM file, or its base64 as ${key}-data`);
}
