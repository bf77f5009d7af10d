// Serves the page to anyone on this machine, and data only to the holder of the token.

import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf, UserError } from "../../shared/core/errors.js";
import { own } from "../../shared/core/object/object.js";
import { LIMITS, TOO_LARGE } from "../../shared/files/limits.js";
import { ApiError } from "../../shared/kube/errors.js";
import { HOST, isSame, randomToken, securityHeaders, whyForeign } from "./guard.js";
import { parseQuery } from "./query.js";
import type { Call, Routes } from "./routes.js";

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

/** The others take GET. These take a draft as their body, and change nothing either. */
const POSTED: readonly string[] = ["validate", "try"];

interface Reply {
  readonly status: number;
  readonly body: string | Buffer;
  readonly headers: Readonly<Record<string, string>>;
}

export interface ServerOptions {
  readonly routes: Routes;
  /** The folder of the built page. */
  readonly page: URL;
  readonly port: number;
  /** The first view's path and query. */
  readonly start: string;
  onBug(error: unknown): void;
}

export interface Server {
  /** It has the token in its fragment, which a browser sends to nobody. */
  readonly url: string;
  /** Leads to `url` once. It is for a command line, which other users of the machine can read. */
  issueTicket(): string;
  close(): void;
}

function json(status: number, data: object): Reply {
  return { status, body: JSON.stringify(data), headers: { "content-type": "application/json" } };
}

const refuse = (status: number, error: string): Reply => json(status, { error });

/** All are read at the start, so no request's path ever reaches the file system. */
async function loadPage(folder: URL): Promise<Map<string, Buffer>> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw new UserError(`the web view's page is missing: ${messageOf(error)}. Install podmark again`);
  });
  const files = names.filter((name) => extname(name) in TYPES);
  const read = files.map(async (name) => [`/${name}`, await readFile(new URL(name, folder))] as const);
  return new Map(await Promise.all(read));
}

export async function serve({ routes, page, port: wanted, start, onBug }: ServerOptions): Promise<Server> {
  const files = await loadPage(page);
  const token = randomToken();
  let ticket: string | undefined;

  async function data(request: IncomingMessage, url: URL, signal: AbortSignal): Promise<Reply> {
    if (!isSame(request.headers.authorization, `Bearer ${token}`))
      return refuse(401, "open the address that `podmark ui` printed, which has the token");
    const path = url.pathname.slice("/api/".length);
    const route = own<(call: Call) => Promise<object>>(routes, path);
    if (route === undefined) return refuse(404, "there is no such data; start with /api/overview");
    const method = POSTED.includes(path) ? "POST" : "GET";
    if (request.method !== method) return refuse(405, `this path takes ${method}`);
    if (method === "POST" && !(Number(request.headers["content-length"]) <= LIMITS.bytes))
      return refuse(413, TOO_LARGE);
    const draft = method === "POST" ? await text(request) : "";
    return json(200, await route({ query: parseQuery(url.searchParams), draft, signal }));
  }

  async function answer(request: IncomingMessage, nonce: string, signal: AbortSignal): Promise<Reply> {
    const foreign = whyForeign(request.headers, port);
    if (foreign !== undefined) return refuse(403, foreign);
    if (!request.url?.startsWith("/")) return refuse(400, "this is not a proxy");
    const url = new URL(origin + request.url);
    if (url.pathname.startsWith("/api/")) return data(request, url, signal);
    if (request.method !== "GET") return refuse(405, "this path takes GET");
    if (ticket !== undefined && isSame(url.searchParams.get("ticket") ?? undefined, ticket)) {
      ticket = undefined;
      return { status: 303, body: "", headers: { location: entrance } };
    }
    // Every other path is a view, which the page tells apart.
    const name = files.has(url.pathname) ? url.pathname : "/index.html";
    const file = files.get(name) ?? "";
    const body = name === "/index.html" ? file.toString().replace("{nonce}", nonce) : file;
    return { status: 200, body, headers: { "content-type": TYPES[extname(name)] ?? "" } };
  }

  const server = createServer(async (request, response) => {
    const nonce = randomToken();
    const left = new AbortController();
    response.once("close", () => left.abort());
    const { status, body, headers } = await answer(request, nonce, left.signal).catch((error: unknown) => {
      if (error instanceof ApiError) return refuse(502, error.message);
      if (error instanceof UserError || left.signal.aborted) return refuse(400, messageOf(error));
      onBug(error);
      return refuse(500, "a bug in podmark; its terminal has the details");
    });
    response.writeHead(status, { ...securityHeaders(nonce), ...headers }).end(body);
  });
  await once(server.listen(wanted, HOST), "listening").catch((error: unknown) => {
    throw new UserError(`cannot serve the web view: ${messageOf(error)}. Choose another port with --port.`);
  });
  const { port } = server.address() as AddressInfo;
  const origin = `http://${HOST}:${port}`;
  const entrance = `${origin}${start}#token=${token}`;

  return {
    url: entrance,
    issueTicket() {
      ticket = randomToken();
      return `${origin}/?ticket=${ticket}`;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
