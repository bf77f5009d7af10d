import { expect, it } from "vitest";
import { completenessOf } from "../../../shared/commands/cost/completeness.js";
import { allocationUrl, fetchDays } from "../../../shared/commands/cost/opencost.js";
import { replyOf, serveOpenCost, step } from "../../support/opencost.js";

const march = (from, to) => ({ start: Date.UTC(2026, 2, from), end: Date.UTC(2026, 2, to) });

async function read(address, more = {}) {
  const { signal } = new AbortController();
  const request = {
    url: allocationUrl(address),
    labels: ["a.io/cc"],
    span: march(1, 2),
    env: {},
    signal,
    ...more,
  };
  const days = [];
  for await (const day of fetchDays(request)) days.push(day);
  const { period, warnings } = completenessOf(request.span, days, Date.UTC(2026, 3));
  return { costs: days.flatMap(({ costs }) => costs), period, warnings };
}

const readReply = async (reply, status = 200) => read((await serveOpenCost(reply, status)).url);

it.each([
  ["", "/allocation"],
  ["/model/", "/model/allocation"],
  ["/allocation/", "/allocation"],
  ["/allocation/compute", "/allocation/compute"],
])("asks the address %j at %s, by Pod and renamed label, with idle costs", async (given, path) => {
  const { url, requests } = await serveOpenCost(replyOf());
  await read(`${url}${given}?resolution=1h&window=1d&step=7d`);
  const asked = new URL(requests[0].url, url);
  expect(asked.pathname).toBe(path);
  expect(Object.fromEntries(asked.searchParams)).toEqual({
    resolution: "1h",
    window: "2026-03-01T00:00:00Z,2026-03-02T00:00:00Z",
    step: "86400s",
    aggregate: "namespace,pod,label:a_io_cc",
    includeIdle: "true",
    accumulate: "true",
  });
});

it("keeps every cost of every step, and tells Pods from overhead", async () => {
  const web = { controllerKind: "deployment", controller: "web" };
  const recorded = { "a.io/cc": "00420" };
  const first = step({
    "shop/web-1/00420": [1.5, web],
    "shop/bare/__unallocated__": 0.25,
    __idle__: 4,
    __unallocated__: 0.5,
    "shop/shop-unmounted-pvcs/__unallocated__": 2,
    "__unmounted__/__unmounted__/__unallocated__": 3,
  });
  const last = step({ "shop/web-1/00420": 1, "__idle__/__idle__/__idle__": -0.01 }, 3);
  expect(await readReply(replyOf(first, null, {}, last))).toEqual({
    costs: [
      { overhead: "Idle", cost: 4 },
      { overhead: "Unallocated", cost: 0.5 },
      { overhead: "Unmounted", namespace: "__unmounted__", cost: 3 },
      { namespace: "shop", pod: "bare", recorded: {}, cost: 0.25 },
      { overhead: "Unmounted", namespace: "shop", cost: 2 },
      {
        namespace: "shop",
        pod: "web-1",
        controller: { kind: "deployment", name: "web" },
        recorded,
        cost: 1.5,
      },
      { overhead: "Idle", cost: -0.01 },
      { namespace: "shop", pod: "web-1", recorded, cost: 1 },
    ],
    period: { start: "2026-03-01T00:00:00.000Z", end: "2026-03-04T00:00:00.000Z" },
    warnings: [],
  });
});

it("takes a reply that is summed up by namespace", async () => {
  const { costs } = await readReply(replyOf(step({ shop: 2, bank: [1, { labels: { a_io_cc: "x" } }] })));
  expect(costs).toEqual([
    { namespace: "bank", recorded: { "a.io/cc": "x" }, cost: 1 },
    { namespace: "shop", recorded: {}, cost: 2 },
  ]);
});

it("counts a reply once if the server gives it for every day", async () => {
  const { url } = await serveOpenCost(replyOf(step({ "a/b/c": 1 })));
  expect(await read(url, { span: march(1, 4) })).toMatchObject({
    costs: [{ cost: 1 }],
    warnings: [{ reason: "PartialWindow" }, { detail: expect.stringContaining("the same reply") }],
  });
});

it.each([
  ["no costs", { code: 200, data: null }],
  ["no costs", replyOf()],
  ["no costs", replyOf({}, null)],
  ["no cost for 1 of", replyOf(step({ "a/b/c": null }))],
  ["on 2 clusters", replyOf(step({ "a/b/c": 1, "a/d/c": [1, { cluster: "other" }] }))],
  ["says: partial", { ...replyOf(step({ "a/b/c": 1 })), warning: "partial" }],
])("warns: %s", async (words, reply) => {
  expect((await readReply(reply)).warnings).toEqual([
    { reason: "OpenCost", detail: expect.stringContaining(words) },
  ]);
});

it.each([
  ["answered 400: illegal window. Check --window", "illegal window\n", 400],
  ["answered 500: no Prometheus. Check its log", { code: 500, message: "no Prometheus" }, 500],
  ["answered 500: no Prometheus. Check its log", { code: 500, message: "no Prometheus", data: null }, 200],
  ["answered 401. Check the user", "<html>Log in</html>", 401],
  ["redirects are not followed", "", 302],
  ["(not a JSON object). Give the address of its API", "<html>The UI</html>", 200],
  ["(not a JSON object)", '{"code":200,"data":[{"a":', 200],
  ["(data: ", { code: 200 }, 200],
  ["(data[0].a.totalCost: ", replyOf({ a: { totalCost: "1" } }), 200],
])("fails with: %s", async (words, reply, status) => {
  await expect(readReply(reply, status)).rejects.toThrow(words);
});

it("gives up on a reply that is too large, cut off or late, and on a closed port", async () => {
  const late = new AbortController();
  const { url, close } = await serveOpenCost((request, response) =>
    response.write(" ".repeat(2000), () => {
      if (request.url.startsWith("/cut")) response.destroy();
      if (request.url.startsWith("/late")) late.abort();
    }),
  );
  await expect(read(url, { maxBytes: 1000 })).rejects.toThrow("too large");
  await expect(read(`${url}/cut`)).rejects.toThrow("did not answer: ");
  await expect(read(`${url}/late`, { signal: late.signal })).rejects.toThrow("raise --timeout");
  await close();
  await expect(read(url)).rejects.toThrow(/ECONNREFUSED.*port-forward/);
});

it("sends the URL's credentials, and repeats none, even if the server does", async () => {
  const { url, requests } = await serveOpenCost(({ url, headers }, response) =>
    response.writeHead(403).end(`${headers.authorization} s3/cret ${url.split("&")[0]}`),
  );
  await expect(read(`${url.replace("//", "//ops:s3%2Fcret@")}?token=t0ken`)).rejects.toThrow(
    `OpenCost at ${url}/allocation answered 403: Basic *** *** /allocation?token=***. Check`,
  );
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa("ops:s3/cret")}`);
  expect(requests[0].url).toContain("token=t0ken");
});

it.each(["ops:s3cret@127.0.0.1", "ftp://ops:s3cret@127.0.0.1", "http://127.0.0.1:1/s3cret@127.0.0.1", ""])(
  "refuses %j without repeating it",
  (address) => expect(() => allocationUrl(address)).toThrow(/^--opencost (?!.*s3cret)/),
);
