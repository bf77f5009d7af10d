// The server with its real routes, and no cluster.
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { createRoutes } from "../../../functions/ui/routes.js";
import { serve } from "../../../functions/ui/server.js";
import { createReadings } from "../../../shared/commands/ui/readings.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { folder } from "../../support/folder.js";
import { clientOf } from "../../support/ui.js";

async function start(more = {}, port = 0) {
  const stopper = new AbortController();
  const readings = createReadings({ clock, parallel: 1, timeoutMs: 1000, signal: stopper.signal });
  const routes = { ...createRoutes({ sites: [], readings, clock, money: {} }), ...more };
  const root = folder({ "ui/index.html": "page {nonce}", "ui/main.js": "script", "private.js": "private" });
  const bugs: unknown[] = [];
  const page = pathToFileURL(`${root}/ui/`);
  const server = await serve({ routes, page, port, start: "/", onBug: (error) => bugs.push(error) });
  onTestFinished(() => {
    stopper.abort();
    server.close();
  });
  return { ...clientOf(server.url), paths: Object.keys(routes), bugs };
}

test("every path needs the token of this very process, in its header", async () => {
  const [{ send, paths, token }, other] = await Promise.all([start(), start()]);
  const wrong = [
    {},
    other.authorized,
    { authorization: token },
    { authorization: "Bearer " },
    { cookie: `token=${token}` },
  ];
  expect(token).toMatch(/^[\w-]{43}$/);
  for (const path of [...paths, "nothing"])
    for (const method of ["GET", "POST"])
      for (const headers of wrong)
        expect((await send(`/api/${path}?token=${token}`, { method, headers })).status, path).toBe(401);
});

test.for([
  [200, { host: "localhost:PORT", origin: "http://localhost:PORT" }],
  [200, { origin: "http://127.0.0.1:PORT" }],
  [403, { host: "127.0.0.1" }],
  [403, { host: "127.0.0.1.example.com:PORT" }],
  [403, { host: "example.com:PORT", origin: "http://example.com:PORT" }],
  [403, { origin: "http://127.0.0.1:1" }],
  [403, { origin: "https://127.0.0.1:PORT" }],
  [403, { origin: "null" }],
] as const)("the page and its data get %i with %j", async ([status, given]) => {
  const { send, authorized, port } = await start();
  const headers = { ...authorized, ...JSON.parse(JSON.stringify(given).replaceAll("PORT", port)) };
  for (const path of ["/", "/api/overview"]) {
    const reply = await send(path, { headers });
    expect([reply.status, reply.headers["access-control-allow-origin"]]).toEqual([status, undefined]);
  }
});

test("any other path is the page, with no token in it and a new nonce that its policy names", async () => {
  const { send } = await start();
  const replies = await Promise.all(
    ["/", "/objects/a", "/../private.js", "/%2e%2e/private.js", "/apis/apps/v1", "/?ticket="].map((path) =>
      send(path),
    ),
  );
  expect(new Set(replies.map(({ body }) => body)).size).toBe(replies.length);
  for (const { body, headers } of replies) {
    expect(body).toMatch(/^page [\w-]+$/);
    expect(headers["content-security-policy"]).toContain(
      `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${body.slice(5)}'`,
    );
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|data:|http/);
  }
  expect(await send("/main.js")).toMatchObject({
    body: "script",
    headers: { "content-type": expect.stringContaining("javascript") },
  });
});

test.for([
  ["GET /api/v1/pods", 404, "no such data"],
  ["GET /api/constructor", 404, "no such data"],
  ["DELETE /api/overview", 405, "takes GET"],
  ["GET /api/try", 405, "takes POST"],
  ["GET http://127.0.0.1/api/overview", 400, "not a proxy"],
  ["GET /api/overview?cluster=mars", 400, 'no cluster "mars"'],
  ["GET /api/overview?namespace=a/b", 400, 'the namespace "a/b" is not valid'],
  ["GET /api/object?kind=Pod", 400, "has no name"],
  ["GET /api/cost?by=team,a%20b", 400, "a label's key is"],
  ["GET /api/cost?by=team&window=2026-11", 400, "podmark knows no prices"],
] as const)("%s gets %i", async ([line, status, words]) => {
  const { send, authorized: headers } = await start();
  const [method, path] = line.split(" ");
  const reply = await send(path, { method, headers });
  expect([reply.status, JSON.parse(reply.body).error]).toEqual([status, expect.stringContaining(words)]);
});

test("a draft is checked as a file is, however it was saved, and one past the limit is refused unread", async () => {
  const { send, authorized } = await start();
  const check = (body: string, headers = {}) =>
    send("/api/validate", { method: "POST", headers: { ...authorized, ...headers }, body });
  const draft =
    "apiVersion: podmark.dev/v1\nkind: MetadataPolicy\nmetadata: {name: a}\nspec:\n  lables: {a: b}\n";
  for (const saved of [draft, `\uFEFF${draft.replaceAll("\n", "\r\n")}`])
    expect(JSON.parse((await check(saved)).body).findings).toMatchObject([
      { line: 5, column: 3, severity: "Error" },
    ]);
  const empty = await send("/api/try", { method: "POST", headers: authorized, body: "# nothing" });
  expect([empty.status, empty.body]).toEqual([400, expect.stringContaining("has no policy")]);
  expect((await check("", { "content-length": 5 * 2 ** 20 })).status).toBe(413);
});

test("a bug goes to the terminal and not to the page, and a taken port is named", async () => {
  const {
    send,
    authorized: headers,
    bugs,
    port,
  } = await start({ overview: () => Promise.reject(new Error("inner")) });
  const reply = await send("/api/overview", { headers });
  expect([reply.status, reply.body.includes("inner"), bugs]).toEqual([500, false, [new Error("inner")]]);
  await expect(start({}, Number(port))).rejects.toThrow(/EADDRINUSE.*--port/);
});
