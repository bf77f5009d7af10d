// JSON and YAML that parse to the same value, and hold no character that could drive a terminal.

/** Control characters but the newline, those that set the direction of text, and YAML 1.1's other line breaks. */
const UNSAFE = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufeff\ufffe\uffff]/gu;

/** As JSON, YAML and CEL all spell it. */
export function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Spells those characters as `\uXXXX`. In JSON they occur only inside strings, so its meaning stays. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, escapeCharacter);
}

export function toJson(value: unknown): string {
  return `${escapeControls(JSON.stringify(value, null, 2))}\n`;
}

const ESCAPED_STRING = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  identify: (value: unknown): boolean => typeof value === "string" && value.search(UNSAFE) >= 0,
  resolve: (text: string): string => text,
  stringify: ({ value }: { readonly value: unknown }): string => escapeControls(JSON.stringify(value)),
};

/** For the `customTags` option of yaml's `stringify`. Only double quotes allow escapes, so such a string gets them. */
export function escapingTags<Tag>(tags: Tag[]): (Tag | typeof ESCAPED_STRING)[] {
  return [ESCAPED_STRING, ...tags];
}
