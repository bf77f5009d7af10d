import { expect, it } from "vitest";
import { cachedCredentials } from "../../../shared/kube/access.js";
import { manualClock } from "../../support/clock.js";

function setUp(lifeMs = 600_000) {
  const clock = manualClock();
  const issuer = { calls: 0, before: async () => {} };
  const credentials = cachedCredentials(async () => {
    const token = `t${++issuer.calls}`;
    await issuer.before();
    return { credential: { token }, expiresAt: clock.now() + lifeMs };
  }, clock);
  return { clock, issuer, credentials, token: async () => (await credentials.current()).token };
}

it("issues once for concurrent callers", async () => {
  const { token } = setUp();
  expect(await Promise.all([token(), token(), token()])).toEqual(["t1", "t1", "t1"]);
});

it("serves the valid token to others while one caller renews it", async () => {
  const { clock, issuer, token } = setUp();
  await token();
  clock.advance(480_000);
  issuer.before = () => clock.sleep(1000);
  const renewing = token();
  expect(await token()).toBe("t1");
  clock.advance(1000);
  expect(await renewing).toBe("t2");
});

it("keeps a valid token when early renewal fails, but not past its expiry", async () => {
  const { clock, issuer, token } = setUp();
  await token();
  issuer.before = () => Promise.reject(new Error("issuer down"));
  clock.advance(500_000);
  expect([await token(), await token(), issuer.calls]).toEqual(["t1", "t1", 2]);
  clock.advance(100_000);
  await expect(token()).rejects.toThrow("issuer down");
  issuer.before = async () => {};
  expect(await token()).toBe("t4");
});

it("ignores a late 401 for a token that is already replaced", async () => {
  const { credentials, token } = setUp();
  const first = await credentials.current();
  credentials.discard(first);
  expect(await token()).toBe("t2");
  credentials.discard(first);
  expect(await token()).toBe("t2");
});

it("does not issue for every request when tokens look expired on arrival", async () => {
  const { token } = setUp(-1000);
  expect([await token(), await token()]).toEqual(["t1", "t1"]);
});
