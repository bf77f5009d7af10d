import { expect, test } from "vitest";
import { createFollower } from "../../../shared/controller/read/follower.js";
import { REPLICA_SET } from "../../../shared/core/object/kind.js";

const pad = (index: number) => String(index).padStart(5, "0");
const keysOf = (count: number, key: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => key(index)).sort();
const metadataOf = (key: string) => ({ namespace: key.split("/")[0], name: key.split("/")[1] });

/** Asks for each source on behalf of a target, from a server that holds `stored`, and counts the requests. */
async function follow(stored: string[], asks: [target: string, source: string][], isClusterWide = true) {
  const counts = { lists: 0, gets: 0 };
  async function request({ path, query }) {
    const [, namespace, name] = /(?:namespaces\/([^/]+)\/)?replicasets(?:\/(.+))?$/.exec(path);
    counts[name ? "gets" : "lists"]++;
    if (name) return { body: { metadata: { namespace, name } } };
    const all = namespace ? stored.filter((key) => key.startsWith(`${namespace}/`)) : stored;
    const from = Number(query.continue ?? 0);
    const to = from + query.limit;
    const items = all.slice(from, to).map((key) => ({ metadata: metadataOf(key) }));
    return { body: { kind: "List", metadata: { continue: to < all.length ? String(to) : "" }, items } };
  }
  const follower = createFollower({ connection: { request }, signal: undefined }, isClusterWide);
  const found: string[] = [];
  for (const [target, source] of asks) {
    const { namespace, name } = metadataOf(source);
    follower.moveTo(metadataOf(target));
    const { metadata } = await follower.fetch({ resource: REPLICA_SET, namespace }, name);
    found.push(`${metadata.namespace}/${metadata.name}`);
  }
  expect(found).toEqual(asks.map(([, source]) => source));
  return counts;
}

const podsOf = (owners: string[]) => owners.map((key): [string, string] => [`${key}-x`, key]);

test("pages once through sources in many namespaces, whose names are prefixes of each other", async () => {
  const stored = keysOf(5000, (index) => `team-${index >> 1}${index % 2 ? "-b" : ""}/web`);
  expect(await follow(stored, podsOf(stored))).toEqual({ lists: 10, gets: 1 });
});

test.each([true, false])(
  "pages once through one large namespace (cluster-wide: %s)",
  async (isClusterWide) => {
    const stored = keysOf(5000, (index) => `big/app-${pad(index)}`);
    expect(await follow(stored, podsOf(stored), isClusterWide)).toEqual({ lists: 10, gets: 4 });
  },
);

test("keeps pace with ten unused ReplicaSets for each one in use", async () => {
  const stored = keysOf(11_000, (index) => `team-${pad(Math.floor(index / 22))}/app-${pad(index)}`);
  const used = stored.filter((_, index) => index % 11 === 0);
  expect(await follow(stored, podsOf(used))).toEqual({ lists: 22, gets: 2 });
});

test("does not page through a long list for a few sources at its end", async () => {
  const stored = keysOf(20_000, (index) => `team-${pad(index)}/web`);
  expect(await follow(stored, podsOf(stored.slice(-3)))).toEqual({ lists: 1, gets: 3 });
});

test("a source far ahead does not cost the pages that the next targets need", async () => {
  const stored = keysOf(5000, (index) => `big/app-${pad(index)}`);
  const asks = podsOf(stored).toSpliced(1000, 0, [`${stored[999]}-y`, stored[4999]]);
  expect(await follow(stored, asks)).toEqual({ lists: 10, gets: 5 });
});

test("a source whose page was dropped is read by name, once", async () => {
  const stored = keysOf(5000, (index) => `big/app-${pad(index)}`);
  const late: [string, string][] = [
    ["big/z-1", stored[10]],
    ["big/z-2", stored[10]],
  ];
  expect(await follow(stored, [...podsOf(stored), ...late])).toEqual({ lists: 10, gets: 5 });
});
