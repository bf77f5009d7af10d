import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";

export function saveYaml(dir: string, name: string, ...documents: object[]): string {
  const path = join(dir, name);
  writeFileSync(path, documents.map((document) => stringify(document)).join("---\n"));
  return path;
}

export const fleetOf = (clusters: object[]) => ({ apiVersion: "podmark.dev/v1", kind: "Fleet", clusters });

/** A context for each site, under its name. */
export function kubeconfigOf(sites: { name: string; server: string; caFile: string; token: string }[]) {
  return {
    apiVersion: "v1",
    kind: "Config",
    contexts: sites.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
    clusters: sites.map(({ name, server, caFile }) => ({
      name,
      cluster: { server, "certificate-authority": caFile },
    })),
    users: sites.map(({ name, token }) => ({ name, user: { token } })),
  };
}
