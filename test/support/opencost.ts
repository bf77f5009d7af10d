// Stands in for OpenCost, with replies in the shape of its allocation API. `billing.ts` gives ones that follow the query.
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** One step of a reply, from names such as `shop/web-0/__unallocated__` and each one's cost and properties. */
export function step(costs: Record<string, number | null | [number, object]>, day = 1) {
  const [start, end] = [day, day + 1].map((each) => `2026-03-0${each}T00:00:00Z`);
  const entries = Object.entries(costs).map(([name, given]) => {
    const [totalCost, more] = Array.isArray(given) ? given : [given, {}];
    const [namespace, pod] = name.startsWith("__") ? [] : name.split("/");
    const properties = { cluster: "default-cluster", namespace, pod, ...more };
    return [name, { name, properties, window: { start, end }, start, end, cpuCost: 0, pvs: null, totalCost }];
  });
  return Object.fromEntries(entries);
}

export const replyOf = (...data) => ({ code: 200, status: "success", data });

/** Answers every request with `reply`, or as a listener does. It ends with the test. */
export async function serveOpenCost(reply: object | string | RequestListener, status = 200) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    if (typeof reply === "function") reply(request, response);
    else response.writeHead(status).end(typeof reply === "string" ? reply : JSON.stringify(reply));
  });
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => void (await close()));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}
