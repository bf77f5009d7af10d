import { expect, it } from "vitest";
import { proxyFromEnv } from "../../../shared/kube/proxy.js";

it.each([
  ["https://api.example.com", "", true],
  ["https://api.example.com", "*", false],
  ["https://api.example.com", "other.test, EXAMPLE.com", false],
  ["https://api.example.com", "*.example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://badexample.com", "example.com", true],
  ["https://example.com", "example.com:443", false],
  ["https://example.com:6443", "example.com:443", true],
  ["https://10.96.0.1", "10.0.0.0/8", false],
  ["https://10.96.0.1", "10.0.0.0/16,10.0.0.0/99,0.1", true],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://[fd00::1]:6443", "[fd00:0::1]:6443", false],
  ["https://localhost:6443", "", false],
  ["https://127.0.0.2", "", false],
  ["https://[::1]", "", false],
  ["https://127.example.com", "", true],
  ["http://example.com", "", false],
])("%s with NO_PROXY=%j is proxied: %s", (server, NO_PROXY, proxied) => {
  const proxy = proxyFromEnv(new URL(server), { https_proxy: "proxy.test:3128", NO_PROXY });
  expect(proxy).toBe(proxied ? "http://proxy.test:3128" : undefined);
});

it("refuses an unusable proxy without quoting it", () => {
  const env = { HTTPS_PROXY: "ftp://me:hunter2@proxy.test" };
  expect(() => proxyFromEnv(new URL("https://example.com"), env)).toThrow(
    /^\$HTTPS_PROXY is not(?!.*hunter2)/,
  );
});
