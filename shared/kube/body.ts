import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";

/** A model's fields as they came from a server, before their types are checked. */
export type Unchecked<Model> = { readonly [Key in keyof Model]?: unknown };

export async function readText(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  // Events, since an async iterator costs a third as much as the whole of a small request.
  await new Promise((resolve, reject) => {
    response.on("data", (chunk: Buffer) => chunks.push(chunk));
    response.on("end", resolve).on("error", reject);
  });
  const bytes = Buffer.concat(chunks);
  const zipped = response.headers["content-encoding"] === "gzip" && bytes.length > 0;
  return (zipped ? await promisify(gunzip)(bytes) : bytes).toString();
}

/** Non-empty lines. Split as bytes, since a chunk may end inside a character. */
export async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let pieces: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      const last = chunk.subarray(start, end);
      const line = (pieces.length === 0 ? last : Buffer.concat([...pieces, last])).toString();
      pieces = [];
      start = end + 1;
      if (line.trim() !== "") yield line;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  const rest = Buffer.concat(pieces).toString();
  if (rest.trim() !== "") yield rest;
}

/** Undefined when `text` is not JSON. The parser's error is dropped because it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
