import { readFileSync } from "node:fs";
import type { Clock } from "../clock.js";
import { messageOf, UserError } from "../errors.js";
import { codeOf } from "../kube/errors.js";
import { type Credential, type Credentials, cachedCredentials } from "./credentials.js";

/** The kubelet replaces a token two minutes or more before it expires. */
const REREAD_MS = 60_000;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  EACCES: "permission denied",
  EISDIR: "it is a directory",
};

/** Text, also as Windows tools write it: with a byte order mark, or in UTF-16. */
export function readTextFile(path: string, role: string): string {
  try {
    const bytes = readFileSync(path);
    return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8").replace(/^\uFEFF/, "");
  } catch (error) {
    // Keys get pasted where their path belongs.
    if (path.length > 1000 || path.includes("-----BEGIN")) {
      throw new UserError(`Cannot read ${role}: it holds data where a path belongs. Give the file's path`);
    }
    throw new UserError(
      `Cannot read ${path} (${role}): ${CAUSES[codeOf(error)] ?? messageOf(error)}. Check the path`,
    );
  }
}

export function checkToken(text: string, subject: string): string {
  const token = text.trim();
  if (/^[\x20-\x7e]+$/.test(token)) return token;
  throw new UserError(`${subject} is empty or is not one line of ASCII. Check that it holds a bearer token`);
}

export function readToken(path: string, role: string): string {
  return checkToken(readTextFile(path, role), `${path} (${role})`);
}

/** Credentials that rotate on disk. If a later read fails, the last good one stays until it is refused. */
export function rereadCredentials(read: () => Credential, clock: Clock): Credentials {
  return cachedCredentials(async () => ({ credential: read(), renewAt: clock.now() + REREAD_MS }), clock);
}
