// Counts what Pods have and could have. It keeps no Pod, so its memory follows the number of keys.

import { groupBy } from "../../core/group.js";
import { formatKind, NODE } from "../../core/object/kind.js";
import { compareText, isKind, kindOf, nameOf, own } from "../../core/object/object.js";
import { isLabelValue } from "../../core/object/syntax.js";
import type { Sighted, Sighting } from "./sightings.js";
import { meaningOf, spellingsAmong } from "./spelling.js";
import {
  type Key,
  type KeyUse,
  type Missing,
  PLACES,
  type Place,
  type Scan,
  type Spellings,
  type TemplateField,
} from "./types.js";

/** A key or a value can be unique to each Pod. */
const MAX_KEYS = 5000;
export const MAX_VALUES = 200;

interface KeyCount extends Key {
  readonly places: Record<Place, number>;
  couldCover: number;
  readonly values: Map<string, number>;
  readonly templates: Map<string, TemplateField>;
}

interface MissingCount extends Missing {
  pods: number;
  example: Missing["example"];
  /** For a component's template: some Pod has the key, so the others may be another component's. */
  isExplained?: boolean;
}

interface Counts {
  readonly keys: Map<string, KeyCount>;
  readonly meanings: Map<string, number>;
  readonly missing: Map<string, MissingCount>;
  readonly gaps: { pods: number; example: string };
  readonly pods: number;
  readonly isFull: boolean;
}

export interface Tally {
  add(sighted: Sighted, cluster?: string): void;
  /** Adds what a tally of other Pods has counted, and leaves that one as it is. */
  absorb(other: Tally): void;
  counts(): Counts;
  result(): Scan;
}

function increment<K>(counts: Map<K, number>, key: K, limit: number, by = 1): void {
  if (counts.has(key) || counts.size < limit) counts.set(key, (counts.get(key) ?? 0) + by);
}

const exampleText = ({ cluster = "", namespace = "", owner }: Missing["example"]): string =>
  `${cluster}/${namespace}/${owner}`;

function byKey(a: Key, b: Key): number {
  return compareText(b.map, a.map) || compareText(a.key, b.key);
}

function toUse({ values, templates, ...counts }: KeyCount): KeyUse {
  return {
    ...counts,
    values: [...values]
      .map(([value, pods]) => ({ value, pods }))
      .sort((a, b) => b.pods - a.pods || compareText(a.value, b.value)),
    templates: [...templates].sort(([a], [b]) => compareText(a, b)).map(([, template]) => template),
  };
}

function spellingsOf(uses: readonly KeyUse[], covered: ReadonlyMap<string, number>): Spellings[] {
  return groupBy(uses, ({ key }) => meaningOf(key))
    .flatMap((group): Spellings[] => {
      const meaning = meaningOf(group[0].key);
      const values = spellingsAmong(group.flatMap((use) => use.values.map(({ value }) => value)));
      if (group.length === 1 && values.length === 0) return [];
      const { key } = group.find((use) => use.key === meaning) ?? group[0];
      const keys = group.map(({ map, key }) => ({ map, key }));
      return [{ key, keys, values, couldCover: covered.get(meaning) ?? 0 }];
    })
    .sort((a, b) => b.couldCover - a.couldCover);
}

/** Templates first: there, someone asked for the key on the Pods. */
function missingOf(counts: readonly MissingCount[]): Missing[] {
  const unexplained = counts.filter(({ pods, isExplained }) => pods > 0 && !isExplained);
  return groupBy(
    unexplained.sort((a, b) => compareText(exampleText(a.example), exampleText(b.example))),
    ({ kind, field, map, key }) => [kind, field, map, key],
  )
    .map((same) => {
      const { isExplained: _, ...first } = same[0];
      return { ...first, pods: same.reduce((sum, { pods }) => sum + pods, 0) };
    })
    .sort(
      (a, b) =>
        Number(!a.field) - Number(!b.field) || b.pods - a.pods || byKey(a, b) || compareText(a.kind, b.kind),
    );
}

export function createTally(): Tally {
  const keys: Counts["keys"] = new Map();
  const meanings: Counts["meanings"] = new Map();
  const missing: Counts["missing"] = new Map();
  const gaps = { pods: 0, example: "" };
  let pods = 0;
  let isFull = false;

  function countOf({ map, key }: Key): KeyCount | undefined {
    const id = `${map}/${key}`;
    if (!keys.has(id) && keys.size < MAX_KEYS) {
      const places = { pod: 0, owner: 0, template: 0, namespace: 0 };
      keys.set(id, { map, key, places, couldCover: 0, values: new Map(), templates: new Map() });
    }
    isFull ||= !keys.has(id);
    return keys.get(id);
  }

  function countKey(count: KeyCount, sightings: readonly Sighting[]): void {
    count.couldCover++;
    for (const place of new Set(sightings.map(({ place }) => place))) count.places[place]++;
    for (const value of new Set(sightings.map(({ value }) => value)))
      if (value !== "" && isLabelValue(value)) increment(count.values, value, MAX_VALUES);
    for (const { holder, field } of sightings) {
      if (field === undefined) continue;
      const kind = formatKind(kindOf(holder));
      count.templates.set(`${kind} ${field}`, { kind, field });
    }
  }

  function countMissing({ pod }: Sighted, sighting: Sighting, cluster: string | undefined): void {
    const { map, key, value, holder, field, isPartial } = sighting;
    const onPod = own(pod.metadata[map], key);
    // A Pod may well differ from its owner, but not from its template.
    const lacks = field === undefined ? onPod === undefined : onPod !== value;
    if (!lacks && !isPartial) return;
    const kind = formatKind(kindOf(holder));
    const example = { cluster, namespace: pod.metadata.namespace, owner: nameOf(holder) };
    const id = `${kind} ${field} ${map} ${key} ${isPartial ? exampleText(example) : ""}`;
    addMissing(id, { kind, field, map, key, pods: Number(lacks), example, isExplained: !lacks });
  }

  function addMissing(id: string, more: MissingCount): void {
    const count = missing.get(id) ?? { ...more, pods: 0 };
    missing.set(id, count);
    count.pods += more.pods;
    count.isExplained ||= more.isExplained;
    // Pods are looked at concurrently, so the first to arrive would vary.
    if (compareText(exampleText(more.example), exampleText(count.example)) < 0) count.example = more.example;
  }

  function addGap(count: number, example: string): void {
    if (gaps.pods === 0 || example < gaps.example) gaps.example = example;
    gaps.pods += count;
  }

  function absorbKey(theirs: KeyCount): void {
    const count = countOf(theirs);
    if (count === undefined) return;
    count.couldCover += theirs.couldCover;
    for (const place of PLACES) count.places[place] += theirs.places[place];
    for (const [value, by] of theirs.values) increment(count.values, value, MAX_VALUES, by);
    for (const [id, template] of theirs.templates) count.templates.set(id, template);
  }

  return {
    add(sighted, cluster) {
      pods++;
      if (sighted.gap !== undefined) addGap(1, sighted.gap);
      const seen = new Map<KeyCount, Sighting[]>();
      for (const sighting of sighted.sightings) {
        const count = countOf(sighting);
        if (count === undefined) continue;
        seen.set(count, [...(seen.get(count) ?? []), sighting]);
        // A static Pod's owner is its Node, whose keys were never meant for it.
        const isOwners =
          sighting.place === "template" || (sighting.place === "owner" && !isKind(NODE, sighting.holder));
        if (isOwners) countMissing(sighted, sighting, cluster);
      }
      for (const [count, sightings] of seen) countKey(count, sightings);
      for (const meaning of new Set([...seen.keys()].map(({ key }) => meaningOf(key))))
        increment(meanings, meaning, MAX_KEYS);
    },

    absorb(other) {
      const theirs = other.counts();
      pods += theirs.pods;
      isFull ||= theirs.isFull;
      if (theirs.gaps.pods > 0) addGap(theirs.gaps.pods, theirs.gaps.example);
      for (const count of theirs.keys.values()) absorbKey(count);
      for (const [meaning, by] of theirs.meanings) increment(meanings, meaning, MAX_KEYS, by);
      for (const [id, count] of theirs.missing) addMissing(id, count);
    },

    counts: () => ({ keys, meanings, missing, gaps, pods, isFull }),

    result() {
      const uses = [...keys.values()].map(toUse).sort((a, b) => b.couldCover - a.couldCover || byKey(a, b));
      const warnings = [
        gaps.pods > 0 &&
          `an owner or the Namespace is unknown for ${gaps.pods} of ${pods} Pods, as here: ${gaps.example}`,
        isFull && `only the first ${MAX_KEYS} keys were counted; narrow the scan with -n`,
      ].filter((warning) => warning !== false);
      return {
        pods,
        keys: uses,
        spellings: spellingsOf(uses, meanings),
        missing: missingOf([...missing.values()]),
        warnings,
      };
    },
  };
}
