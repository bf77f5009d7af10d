// The authorities to trust when a cluster names none. kubectl takes the system's, and Node only its own list.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import tls from "node:tls";
import type { ClientCertificate } from "./access.js";

/** Where Go, and so kubectl, looks on Linux: in the first of these files, and in all of these folders. */
const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

export const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Node 22.15 added this. It knows the stores of macOS and Windows, which are not files. */
const { getCACertificates }: typeof tls & { getCACertificates?(store: "default" | "system"): string[] } = tls;

/** As in kubectl, what cannot be read is passed over. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function textsOf(paths: readonly string[]): string[] {
  return paths.flatMap((path) => orNone(() => (statSync(path).isFile() ? [readFileSync(path, "utf8")] : [])));
}

function systemAuthorities({
  SSL_CERT_FILE,
  SSL_CERT_DIR,
  NODE_EXTRA_CA_CERTS,
}: NodeJS.ProcessEnv): string[] {
  const inFolders = (SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : FOLDERS).flatMap((folder) =>
    orNone(() => readdirSync(folder).map((name) => join(folder, name))),
  );
  const texts = [
    ...textsOf(SSL_CERT_FILE ? [SSL_CERT_FILE] : BUNDLES).slice(0, 1),
    ...textsOf(inFolders),
    // Node 20 forgets these as soon as a context has any trust setting of its own.
    ...textsOf(NODE_EXTRA_CA_CERTS ? [NODE_EXTRA_CA_CERTS] : []),
    ...(getCACertificates
      ? [...getCACertificates("default"), ...getCACertificates("system")]
      : tls.rootCertificates),
  ];
  // One by one, since Node stops reading a bundle at a damaged entry. Most occur several times, and parsing is slow.
  const all = texts.flatMap((text) => text.match(PEM_CERTIFICATE) ?? []);
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}

function create(ca: string | string[], certificate?: ClientCertificate): tls.SecureContext {
  // As in kubectl, an intermediate given as the authority is trusted without its root.
  const trust = { ca, allowPartialTrustChain: true };
  return tls.createSecureContext({ ...trust, ...certificate });
}

let system: tls.SecureContext | undefined;

/** Trusts `ca` alone or, without it, the system's authorities and Node's. */
export function secureContextFor(ca?: string | string[], certificate?: ClientCertificate): tls.SecureContext {
  if (ca !== undefined || certificate !== undefined)
    return create(ca ?? systemAuthorities(process.env), certificate);
  // A fleet's clusters share it, since it holds well over a hundred certificates.
  system ??= create(systemAuthorities(process.env));
  return system;
}
