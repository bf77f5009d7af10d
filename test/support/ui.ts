// `podmark ui` as a program, and requests to it with any headers.
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { addressOf } from "../../infra/demo/podmark.js";
import type { Sandbox } from "../../infra/sandbox/sandbox.js";

let views = 0;

/** It ends with the sandbox at the latest. */
export async function startUi(sandbox: Pick<Sandbox, "spawn">, cli: string, args: string[], env = {}) {
  const program = sandbox.spawn(`ui-${++views}`, process.execPath, [cli, "ui", ...args], env);
  return { program, ...clientOf(await addressOf(program)) };
}

export function clientOf(url: string) {
  const { origin, port, hash } = new URL(url);
  const token = hash.replace("#token=", "");
  async function send(path: string, { method = "GET", headers = {}, body = undefined as string } = {}) {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ host: "127.0.0.1", port, path, method, headers }, resolve).on("error", reject).end(body);
    });
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const authorized = { authorization: `Bearer ${token}` };
  const data = async (path: string) => JSON.parse((await send(`/api/${path}`, { headers: authorized })).body);
  return { url, origin, port, token, authorized, send, data };
}
