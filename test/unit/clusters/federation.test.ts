import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { isTransient } from "../../../shared/kube/errors.js";
import { entryAccess, type RoutedEntry } from "../../../shared/runtime/clusters/access.js";
import { type ManualClock, manualClock } from "../../support/clock.js";
import { aksUser, gkeUser, type Identity, startIdentity } from "../../support/identity.js";
import { CLUSTER_ROLE, HANDLER_ROLE, json } from "../../support/identity-aws.js";
import { googleError, oauthError, PROVIDER, type Service } from "../../support/identity-clouds.js";

let identity: Identity;
let clock: ManualClock;
const site = () => ({ server: "https://127.0.0.1:1", caFile: identity.issuerCaFile });
const entryFor = (service: Service) => identity[service === "entra" ? "aksEntry" : "gkeEntry"](site());
const SERVICES = ["googleSts", "googleIam", "entra"] as const;

/** With a role, the keys are temporary, as they are in Lambda. */
function withRole(entry: RoutedEntry): RoutedEntry {
  const route = entry.gke ? "gke" : "aks";
  return { ...entry, [route]: { ...entry[route], roleArn: CLUSTER_ROLE } };
}

async function tokenOf(entry: RoutedEntry): Promise<string> {
  return (await (await entryAccess(entry, { clock })).credentials.current()).token ?? "";
}

const failureOf = (entry: RoutedEntry): Promise<Error> => tokenOf(entry).catch((error) => error);

function withAddress(variable: string, value: string): void {
  vi.stubEnv(variable, value);
  onTestFinished(() => void vi.stubEnv(variable, identity.env[variable]));
}

beforeAll(async () => {
  identity = await startIdentity({ clusterName: "prod" });
  for (const [name, value] of Object.entries(identity.env)) vi.stubEnv(name, value);
});

beforeEach(() => {
  clock = manualClock();
  Object.assign(identity.aws, { now: clock.now, calls: [] });
  Object.assign(identity.clouds, { trusted: HANDLER_ROLE, calls: [], faults: new Map() });
});

afterAll(() => identity.close());

it.each([
  ["googleIam", gkeUser("prod"), []],
  ["entra", aksUser("prod"), ["api://AzureADTokenExchange"]],
] as const)("gets a token from %s, as itself or as the entry's role", async (service, user, audiences) => {
  expect(identity.clouds.grants.get(await tokenOf(entryFor(service)))).toMatchObject({ service, user });
  expect(identity.aws.calls.map(({ parameters }) => parameters["Audience.member.1"])).toEqual(audiences);
  identity.clouds.trusted = CLUSTER_ROLE;
  const token = await tokenOf(withRole(entryFor(service)));
  expect(identity.clouds.grants.get(token)).toMatchObject({ service, user });
});

it.each([
  ["googleIam", 600],
  ["entra", 3599],
] as const)(
  "keeps a token of %s for four fifths of its %i s, and to its end in an outage",
  async (service, life) => {
    const { credentials } = await entryAccess(entryFor(service), { clock });
    const asked = () => identity.clouds.calls.filter((call) => call.service === service).length;
    const [first] = await Promise.all([credentials.current(), credentials.current()]);
    clock.advance(life * 790);
    expect([await credentials.current(), asked()]).toEqual([first, 1]);
    identity.clouds.faults.set(service, { status: 503, body: "" });
    clock.advance(life * 20);
    expect([await credentials.current(), asked()]).toEqual([first, 2]);
    clock.advance(life * 190);
    await expect(credentials.current()).rejects.toThrow("status 503");
    identity.clouds.faults.clear();
    expect(await credentials.current()).not.toEqual(first);
  },
);

it.each([
  [
    "gke",
    { provider: `${PROVIDER}-2` },
    /Google's STS failed: invalid_target.*Check that projects\/.*-2 exists/,
  ],
  ["gke", { serviceAccount: gkeUser("none") }, /podmark-none@.*PERMISSION_DENIED.*workloadIdentityUser/],
  ["gke", { roleArn: CLUSTER_ROLE }, /PERMISSION_DENIED.*workloadIdentityUser/],
  ["aks", { tenantId: aksUser("none") }, /AADSTS90002.*Check aks.tenantId/],
  ["aks", { clientId: aksUser("none") }, /AADSTS700016.*aks.clientId/],
  ["aks", { roleArn: CLUSTER_ROLE }, /AADSTS700213.*has a federated credential/],
] as const)("says what to fix in a %s entry with %j, and does not retry", async (route, wrong, words) => {
  const entry = identity[`${route}Entry`](site());
  const error = await failureOf({ ...entry, [route]: { ...entry[route], ...wrong } });
  expect(error.message).toMatch(new RegExp(`^Cluster prod: .*${words.source}`));
  expect(isTransient(error)).toBe(false);
});

it.each([
  ["googleSts", oauthError(429, "quota_exceeded"), "quota_exceeded"],
  ["googleSts", { status: 502, body: "<html>" }, "status 502"],
  ["googleSts", { body: "<html>" }, "no usable token"],
  ["googleIam", googleError(503, "UNAVAILABLE"), "UNAVAILABLE"],
  ["googleIam", json({ accessToken: "a" }), "no usable token"],
  ["entra", oauthError(400, "temporarily_unavailable"), "temporarily_unavailable"],
  ["entra", oauthError(400, "invalid_request", "AADSTS70021: No match.\r\nTrace ID: 1"), "No match. Check"],
  ["entra", json({ access_token: "a\r\nb: c", expires_in: 60 }), "no usable token"],
  ["entra", json({ access_token: "a" }), "no usable token"],
  ["entra", json({ access_token: "a".repeat(300_000), expires_in: 60 }), "no usable token"],
] as const)("retries after a transient error of %s (%#)", async (service, reply, words) => {
  identity.clouds.faults.set(service, reply);
  const error = await failureOf(entryFor(service));
  expect(error.message).toMatch(new RegExp(`^Cluster prod: .*${words}`));
  expect(isTransient(error)).toBe(true);
});

it.each(SERVICES)("gives up on a silent %s after 5 s, and retries", async (service) => {
  identity.clouds.faults.set(service, "silence");
  const failure = failureOf(entryFor(service));
  await expect.poll(() => identity.clouds.calls.at(-1)?.service).toBe(service);
  clock.advance(5_000);
  expect((await failure).message).toMatch(/^Cluster prod: .*no answer in 5 s. Check the network path to 127/);
  expect(isTransient(await failure)).toBe(true);
});

it("stops an exchange when the connection closes", async () => {
  identity.clouds.faults.set("entra", "silence");
  const { credentials } = await entryAccess(entryFor("entra"), { clock });
  const failure = credentials.current().catch(String);
  await expect.poll(() => identity.clouds.calls).toHaveLength(1);
  credentials.abandon?.();
  expect(await failure).toContain("it was cancelled");
});

it.each(SERVICES)("follows no redirect from %s", async (service) => {
  identity.clouds.faults.set(service, { status: 307, headers: { location: "/elsewhere" }, body: "" });
  expect((await failureOf(entryFor(service))).message).toContain("status 307");
  expect(identity.clouds.calls.filter((call) => call.service === service)).toHaveLength(1);
});

it.each(SERVICES)("keeps what %s quotes of the request out of the error", async (service) => {
  identity.clouds.trusted = CLUSTER_ROLE;
  let secrets: string[] = [];
  identity.clouds.faults.set(service, (body, bearer) => {
    const form = new URLSearchParams(body);
    const proof = decodeURIComponent(form.get("subject_token") ?? "");
    const signed = [/Signature=(\w+)/.exec(proof)?.[1], /security-token","value":"([^"]+)/.exec(proof)?.[1]];
    secrets = [bearer, form.get("client_assertion"), ...signed].filter(Boolean);
    return oauthError(
      400,
      "invalid_grant",
      `\u001b[2J${secrets.join(" ")} ${secrets.map(encodeURIComponent)}`,
    );
  });
  const error = await failureOf(withRole(entryFor(service)));
  expect(error.message).toContain("invalid_grant:  [2J[token]");
  expect(secrets).toHaveLength(service === "googleSts" ? 2 : 1);
  for (const secret of secrets) expect(`${error.stack}${error.cause}`).not.toContain(secret.slice(0, 12));
});

it("verifies the token service's certificate", async () => {
  withAddress("PODMARK_ENDPOINT_URL_ENTRA", identity.issuer);
  expect((await failureOf(entryFor("entra"))).message).toMatch(/self.signed certificate/);
});

it.each(["login", "ftp://127.0.0.1:1"])("refuses %j as the address of a token service", async (address) => {
  withAddress("PODMARK_ENDPOINT_URL_GOOGLE_STS", address);
  const error = await failureOf(entryFor("googleSts"));
  expect(error.message).toContain("PODMARK_ENDPOINT_URL_GOOGLE_STS is not an https:// URL");
  expect(isTransient(error)).toBe(false);
});
