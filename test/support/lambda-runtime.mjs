// What Lambda's Node runtime does: loads a handler once, and calls it for one event at a time.
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [root, name] = process.argv.slice(2);
const [, file, exported] = /^(.*)\.(\w+)$/.exec(name);
const handler = (await import(pathToFileURL(join(root, `${file}.mjs`))))[exported];

process.on("disconnect", () => process.exit());
process.on("message", async ({ event, timeoutMs }) => {
  const deadline = Date.now() + timeoutMs;
  const context = {
    awsRequestId: crypto.randomUUID(),
    getRemainingTimeInMillis: () => deadline - Date.now(),
  };
  try {
    process.send({ result: await handler(event, context), late: Date.now() > deadline });
  } catch (error) {
    process.send({ error: String(error) });
  }
});
process.send({ version: process.version });
