/** `*` stands for any run of characters, `/` included. Nothing else is special, and nothing backtracks. */
export function globMatches(glob: string, text: string): boolean {
  if (!glob.includes("*")) return glob === text;
  const [head = "", ...middle] = glob.split("*");
  const tail = middle.pop() ?? "";
  if (!text.startsWith(head) || !text.endsWith(tail)) return false;
  let position = head.length;
  for (const part of middle) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return position <= text.length - tail.length;
}

export function anyGlobMatches(globs: readonly string[], text: string): boolean {
  return globs.some((glob) => globMatches(glob, text));
}
