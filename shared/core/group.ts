export type Group<T> = [T, ...T[]];

/** Items with the same traits, in order of first appearance. */
export function groupBy<T>(items: readonly T[], traits: (item: T) => unknown): Group<T>[] {
  const groups = new Map<string, Group<T>>();
  for (const item of items) {
    const id = JSON.stringify(traits(item));
    const group = groups.get(id);
    if (group === undefined) groups.set(id, [item]);
    else group.push(item);
  }
  return [...groups.values()];
}
