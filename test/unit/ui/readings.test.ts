import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { createReadings } from "../../../shared/commands/ui/readings.js";
import { createLink } from "../../../shared/commands/ui/sites.js";
import { ApiError } from "../../../shared/kube/errors.js";
import { manualClock } from "../../support/clock.js";

const never = () => new Promise(() => {});
const site = (name: string, reach = async () => ({})) => ({ name, reach });
const failing = (status: number) => () => Promise.reject(new ApiError(`status ${status}`, { status }));

function setUp(sites, read = async ({ name }) => name) {
  const clock = manualClock();
  const stopper = new AbortController();
  const readings = createReadings({ clock, parallel: 2, timeoutMs: 30_000, signal: stopper.signal });
  const pass = async (ms: number) => {
    await setImmediate();
    clock.advance(ms);
    await setImmediate();
  };
  /** Asks, and lets `ms` pass. A reply that needs longer never comes. */
  async function ask(ms = 0, id = "question") {
    const asked = readings.ask({ id, sites, read });
    await pass(ms);
    return (await asked).map((each) => each.value ?? [each.state, each.error].filter(Boolean).join(": "));
  }
  return { ask, pass, stopper };
}

test("frozen clusters take no place and hold up one reply for a moment, then none", async () => {
  const frozen = ["a", "b", "c"].map((name) => site(name, never));
  const { ask, pass } = setUp([...frozen, site("live")]);
  expect(await ask(250)).toEqual(["Loading", "Loading", "Loading", "live"]);
  expect(await ask()).toEqual(["Loading", "Loading", "Loading", "live"]);
  await pass(10_000);
  const dead = expect.stringMatching(/^Unreachable: no answer in 10 s/);
  expect(await ask()).toEqual([dead, dead, dead, "live"]);
  await pass(5000);
  expect(await ask()).toEqual([dead, dead, dead, "live"]);
});

test("a cluster that refuses is told from one that is not there, and either is tried again", async () => {
  const reach = vi.fn(failing(0));
  const { ask, pass } = setUp([site("down", reach), site("locked", failing(401))]);
  expect(await ask()).toEqual(["Unreachable: status 0", "Failed: status 401"]);
  reach.mockResolvedValue({});
  await pass(3000);
  await ask();
  expect(await ask()).toEqual(["down", "Failed: status 401"]);
});

test("a reading is shared, and is repeated after ten times its duration, while the old one is shown", async () => {
  let finish: (value: string) => void;
  const read = vi.fn(
    () =>
      new Promise((resolve) => {
        finish = resolve;
      }),
  );
  const { ask, pass } = setUp([site("a")], read);
  expect(await ask(2000)).toEqual(["Loading"]);
  finish("first");
  await pass(19_000);
  expect([await ask(), read.mock.calls.length]).toEqual([["first"], 1]);
  await pass(1000);
  expect([await ask(250), read.mock.calls.length]).toEqual([["first"], 2]);
  await pass(30_000);
  expect(await ask()).toEqual([expect.stringMatching(/^Failed: no answer in 30 s.*--timeout/)]);
});

test("whoever comes back to a question waits for a new reading", async () => {
  const read = vi.fn(never).mockResolvedValueOnce("old");
  const { ask, pass } = setUp([site("a")], read);
  expect(await ask()).toEqual(["old"]);
  await pass(20_000);
  expect(await ask(2000)).toEqual(["Loading"]);
});

test("the oldest question is dropped with its requests, and so are all at the end", async () => {
  const signals: AbortSignal[] = [];
  const { ask, stopper } = setUp([site("a")], async (_, signal) => signals.push(signal) && never());
  await Promise.all(Array.from({ length: 65 }, (_, index) => ask(index === 64 ? 2000 : 0, `${index}`)));
  expect(signals.filter(({ aborted }) => !aborted)).toHaveLength(64);
  stopper.abort();
  expect(signals.filter(({ aborted }) => !aborted)).toEqual([]);
});

test("a link refuses every write, and is opened anew only after its credentials were refused", async () => {
  const request = vi.fn(async () => ({}));
  const open = vi.fn(async () => ({ connection: { request, close: async () => {} } }));
  const link = createLink(open);
  const { signal } = new AbortController();
  const { connection } = await link.reach(signal);
  for (const method of ["POST", "PUT", "PATCH", "DELETE"])
    await expect(connection.request({ method, path: "/" })).rejects.toThrow("only reads");
  expect(request).toHaveBeenCalledOnce();

  for (const [status, opened] of [
    [0, 1],
    [401, 2],
  ]) {
    request.mockImplementationOnce(failing(status));
    await expect(link.reach(signal)).rejects.toThrow(`status ${status}`);
    await link.reach(signal);
    expect(open).toHaveBeenCalledTimes(opened);
  }
});
