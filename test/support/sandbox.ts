import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";
import { afterAll, beforeAll } from "vitest";
import { type Sandbox, type SandboxOptions, startSandbox } from "../../infra/sandbox/sandbox.js";

/** `body` is parsed if it is JSON. No status is thrown. */
export type Api = (
  method: string,
  path: string,
  body?: unknown,
  contentType?: string,
) => Promise<{ status: number; body: ReturnType<typeof JSON.parse> }>;

export type TestSandbox = Sandbox & { readonly api: Api };

/** A sandbox for the enclosing file or `describe`. Its members exist only inside tests and hooks. */
export function useSandbox(options?: SandboxOptions): TestSandbox {
  const handle = {} as TestSandbox;
  beforeAll(async () => {
    const sandbox = await startSandbox(options);
    Object.assign(handle, sandbox, { api: rawClient(sandbox) });
  });
  afterAll(() => handle.stop?.());
  return handle;
}

/** Shares no code with the product's client, so that a bug there cannot hide itself. */
export function rawClient({ server, caFile, token }: Pick<Sandbox, "server" | "caFile" | "token">): Api {
  const secureContext = createSecureContext({ ca: readFileSync(caFile) });
  const agent = new Agent({ keepAlive: true, secureContext });
  return async (method, path, body, contentType) => {
    const payload = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "user-agent": "sandbox-test",
      "content-type":
        contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json"),
      // Node sends the body of a DELETE only if its length is given.
      "content-length": Buffer.byteLength(payload ?? ""),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(server + path, { method, agent, headers }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const reply = await text(response);
    const isJson = response.headers["content-type"]?.startsWith("application/json");
    return { status: response.statusCode ?? 0, body: isJson ? JSON.parse(reply) : reply };
  };
}
