import { hash } from "node:crypto";

/** The first 48 bits of SHA-256, in hex. Ledgers and sanitized values hold it, so it can never change. */
export function digest(text: string): string {
  return hash("sha256", text).slice(0, 12);
}
