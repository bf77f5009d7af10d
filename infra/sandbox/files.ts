import { generateKeyPairSync, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { AUDIT_POLICY, CONTROLLER_MANAGER_USER } from "./audit.js";

export const ADMIN_USER = "sandbox-admin";

/** What the control plane reads and writes in the sandbox's folder. */
export interface Files {
  readonly dir: string;
  readonly adminToken: string;
  readonly controllerManagerToken: string;
  readonly tokenFile: string;
  readonly signingKey: string;
  readonly certDir: string;
  /** The API server makes this on its first start: its certificate, then the CA that signed it. */
  readonly caFile: string;
  readonly auditPolicy: string;
  readonly auditLog: string;
}

export function writeFiles(dir: string): Files {
  const files: Files = {
    dir,
    adminToken: randomUUID(),
    controllerManagerToken: randomUUID(),
    tokenFile: join(dir, "tokens.csv"),
    signingKey: join(dir, "service-accounts.key"),
    certDir: join(dir, "certs"),
    caFile: join(dir, "certs", "apiserver.crt"),
    auditPolicy: join(dir, "audit-policy.yaml"),
    auditLog: join(dir, "audit.log"),
  };
  writeFileSync(
    files.tokenFile,
    `${files.adminToken},${ADMIN_USER},admin,system:masters\n` +
      `${files.controllerManagerToken},${CONTROLLER_MANAGER_USER},controllers,system:masters\n`,
  );
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(files.signingKey, privateKey.export({ type: "sec1", format: "pem" }));
  writeFileSync(files.auditPolicy, stringify(AUDIT_POLICY));
  return files;
}

/** A kubeconfig's `user` or `cluster` entry, in its own field names. */
export type KubeconfigEntry = Readonly<Record<string, unknown>>;

export function writeKubeconfigFile(path: string, cluster: KubeconfigEntry, user: KubeconfigEntry): string {
  const name = "sandbox";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
  writeFileSync(path, stringify(config), { mode: 0o600 });
  return path;
}
