// Who may ask the web view. Any page in the user's browser, and any user of the machine, can reach its port.

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";

export const HOST = "127.0.0.1";

export function randomToken(): string {
  return randomBytes(32).toString("base64url");
}

export function isSame(given: string | undefined, secret: string): boolean {
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return given !== undefined && timingSafeEqual(hash(given), hash(secret));
}

/** Why a request is not from this view's own page or from a local program, if it is not. */
export function whyForeign({ host, origin }: IncomingHttpHeaders, port: number): string | undefined {
  // With DNS rebinding, another site's name comes to mean 127.0.0.1, and stays in this header.
  const own = [HOST, "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  if (host === undefined || !own.includes(host)) return `open this view as http://${own[0]}`;
  return origin === undefined || origin === `http://${host}` ? undefined : "this view answers no other site";
}

/** For every reply. `nonce` lets the editor add its own style sheet. */
export function securityHeaders(nonce: string): OutgoingHttpHeaders {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // No text can become markup, even through a mistake in the page.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return {
    "content-security-policy": policy.join("; "),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
  };
}
