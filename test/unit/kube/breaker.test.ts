import { expect, test } from "vitest";
import { failFast } from "../../../shared/kube/breaker.js";
import { noAnswer } from "../../../shared/kube/errors.js";
import { manualClock } from "../../support/clock.js";

const silence = noAnswer("https://example.invalid", "timed out");

/** Fails one request after `ms`, then tells whether the next reaches the server, at once and 20 s later. */
async function reachesServer({ ms = 15_000, method = "GET", meanwhile = false, version = false }) {
  const clock = manualClock();
  const connection = failFast(
    {
      async request({ path }) {
        if (path === "/fine" || (path === "/version" && version)) return { status: 200, body: {} };
        clock.advance(ms);
        if (meanwhile) await connection.request({ method: "GET", path: "/fine" });
        throw silence;
      },
    },
    clock,
  );
  await expect(connection.request({ method, path: "/silent" })).rejects.toBe(silence);
  const reaches = () => connection.request({ method: "GET", path: "/fine" }).then(Boolean, () => false);
  const atOnce = await reaches();
  clock.advance(20_000);
  return [atOnce, await reaches()];
}

test.for([
  ["a read that timed out stops requests for a while", {}, [false, true]],
  ["a refused connection does not", { ms: 1 }, [true, true]],
  ["a write that timed out does not", { method: "PATCH" }, [true, true]],
  ["nor does a timeout while other requests were answered", { meanwhile: true }, [true, true]],
  ["nor one on a server that still tells its version", { version: true }, [true, true]],
] as const)("%s", async ([, failure, expected]) => {
  expect(await reachesServer(failure)).toEqual(expected);
});
