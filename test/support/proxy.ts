import { once } from "node:events";
import { readFileSync } from "node:fs";
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import net, { type AddressInfo, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { createSecureContext } from "node:tls";
import { onTestFinished } from "vitest";
import type { Sandbox } from "../../infra/sandbox/sandbox.js";

export interface ProxiedRequest {
  readonly method: string;
  /** Without the query. A hook may change it, `query` and `body` before the request is passed on. */
  path: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  body: string;
  readonly watch: boolean;
  /** The same for requests that shared a socket. */
  readonly clientPort: number;
  /** Set once the reply has begun. */
  status?: number;
  replyHeaders?: IncomingHttpHeaders;
}

export type Fault =
  /** Pass the request on. */
  | undefined
  /** Never answer. */
  | "stall"
  /** Close the socket with no answer. */
  | "cut"
  /** Answer in the server's place. A body that is not a string is sent as JSON. */
  | { status: number; headers?: Record<string, string>; body?: unknown }
  /** Write the reply yourself. */
  | ((response: ServerResponse) => void);

/** To delay or hold a request, return a promise. */
export type Hook = (request: ProxiedRequest) => Fault | Promise<Fault>;

export interface FaultProxy {
  /** Has the sandbox's own certificate, so its `caFile` applies. */
  readonly server: string;
  /** The admin's kubeconfig, through this proxy. */
  readonly kubeconfig: string;
  readonly requests: ProxiedRequest[];
  hook: Hook | undefined;
  /** Meets the next `times` matching requests with `fault`, ahead of `hook`. */
  inject(fault: Fault, options?: { times?: number; when?: (request: ProxiedRequest) => boolean }): void;
  /** Replies in progress go silent and stay open, like a half-open connection. */
  stallOpen(): void;
  cutOpen(): void;
  close(): Promise<void>;
}

/** A refusal in the API server's own format. */
export function statusReply(code: number, reason: string, headers: Record<string, string> = {}) {
  const body = {
    kind: "Status",
    apiVersion: "v1",
    status: "Failure",
    code,
    reason,
    message: `injected ${reason}`,
  };
  return { status: code, headers, body };
}

export async function listen(server: net.Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const close = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    cut();
    await closed;
  };
  return { port: (server.address() as AddressInfo).port, sockets, cut, close };
}

/** A proxy in front of the sandbox's API server. It ends TLS, so client certificates do not pass. */
export async function startProxy(sandbox: Sandbox, hook?: Hook): Promise<FaultProxy> {
  const cert = readFileSync(sandbox.caFile);
  // Given `ca` alone, an agent parses it again for every socket.
  const agent = new https.Agent({ keepAlive: true, secureContext: createSecureContext({ ca: cert }) });
  const injected: { fault: Fault; times: number; when: (request: ProxiedRequest) => boolean }[] = [];
  const flowing = new Set<IncomingMessage>();

  function pass(request: ProxiedRequest, body: Buffer, response: ServerResponse) {
    const url = `${sandbox.server}${request.path}${request.query.size > 0 ? `?${request.query}` : ""}`;
    const rewritten = request.body !== body.toString() && {
      "content-length": Buffer.byteLength(request.body),
    };
    const upstream = https.request(
      url,
      { method: request.method, headers: { ...request.headers, ...rewritten }, agent },
      (reply) => {
        request.status = reply.statusCode;
        request.replyHeaders = reply.headers;
        response.writeHead(reply.statusCode ?? 502, reply.headers);
        // Any other reply's head goes out with its body, in one write.
        if (request.watch) response.flushHeaders();
        flowing.add(reply);
        reply.on("error", () => response.destroy()).on("close", () => flowing.delete(reply));
        reply.pipe(response);
      },
    );
    response.on("close", () => response.writableFinished || upstream.destroy());
    upstream.on("error", () => response.destroy()).end(rewritten ? request.body : body);
  }

  async function handle(incoming: IncomingMessage, response: ServerResponse) {
    const body = await incoming.toArray().then(Buffer.concat, () => undefined);
    if (body === undefined) return;
    const { pathname, searchParams } = new URL(incoming.url ?? "/", sandbox.server);
    const request: ProxiedRequest = {
      method: incoming.method ?? "GET",
      path: pathname,
      query: searchParams,
      headers: incoming.headers,
      body: body.toString(),
      watch: searchParams.has("watch"),
      clientPort: incoming.socket.remotePort ?? 0,
    };
    proxy.requests.push(request);
    const planned = injected.find(({ times, when }) => times > 0 && when(request));
    if (planned) planned.times--;
    const fault = planned ? planned.fault : await proxy.hook?.(request);
    if (fault === "stall" || response.destroyed) return;
    if (fault === undefined) pass(request, body, response);
    else if (fault === "cut") response.destroy();
    else if (typeof fault === "function") fault(response);
    else {
      request.status = fault.status;
      response.writeHead(fault.status, fault.headers);
      response.end(typeof fault.body === "string" ? fault.body : JSON.stringify(fault.body));
    }
  }

  const key = readFileSync(sandbox.caFile.replace(/\.crt$/, ".key"));
  const { port, cut, close } = await listen(https.createServer({ cert, key, keepAliveTimeout: 0 }, handle));
  const server = `https://127.0.0.1:${port}`;
  const proxy: FaultProxy = {
    server,
    kubeconfig: sandbox.writeKubeconfig(`proxy-${port}`, { token: sandbox.token }, { server }),
    requests: [],
    hook,
    inject: (fault, { times = 1, when = () => true } = {}) => void injected.push({ fault, times, when }),
    stallOpen() {
      for (const reply of flowing) reply.unpipe();
    },
    cutOpen: cut,
    close: () => close().then(() => agent.destroy()),
  };
  return proxy;
}

/** `startProxy`, closed when the running test ends. */
export async function proxyForTest(sandbox: Sandbox, hook?: Hook): Promise<FaultProxy> {
  const proxy = await startProxy(sandbox, hook);
  onTestFinished(proxy.close);
  return proxy;
}

export interface TunnelProxy {
  readonly url: string;
  /** The `host:port` of each tunnel asked for. */
  readonly targets: string[];
  openSockets(): number;
}

/** Whatever a client asks for, a tunnel leads only to the sandbox. */
function splice(client: Socket, sandbox: Sandbox) {
  pipeline(client, net.connect(Number(new URL(sandbox.server).port), "127.0.0.1"), client, () => {});
}

/** An HTTP CONNECT proxy, closed when the running test ends. `login` is `user:password`. */
export async function connectProxyForTest(
  sandbox: Sandbox,
  { login, silent }: { login?: string; silent?: boolean } = {},
): Promise<TunnelProxy> {
  const targets: string[] = [];
  const server = http.createServer().on("connect", (request: IncomingMessage, client: Socket) => {
    targets.push(request.url ?? "");
    if (silent) return void client.resume().on("end", () => client.destroy());
    if (login && request.headers["proxy-authorization"] !== `Basic ${btoa(login)}`) {
      return void client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    }
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(client, sandbox);
  });
  const { port, sockets, close } = await listen(server);
  onTestFinished(close);
  return { url: `http://127.0.0.1:${port}`, targets, openSockets: () => sockets.size };
}

/** A SOCKS5 proxy for IPv4 targets, with no login, closed when the running test ends. */
export async function socksProxyForTest(sandbox: Sandbox): Promise<TunnelProxy> {
  const targets: string[] = [];
  const server = net.createServer((client) => {
    client.once("data", () => {
      client.write(Buffer.from([5, 0]));
      client.once("data", (ask: Buffer) => {
        targets.push(`${ask.subarray(4, 8).join(".")}:${ask.readUInt16BE(8)}`);
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        splice(client, sandbox);
      });
    });
  });
  const { port, sockets, close } = await listen(server);
  onTestFinished(close);
  return { url: `socks5://127.0.0.1:${port}`, targets, openSockets: () => sockets.size };
}
