import { setTimeout } from "node:timers/promises";
import { UserError } from "../../shared/errors.js";
import { logTail, type Supervised } from "./supervisor.js";

const POLL_MS = 50;

/** Polls until `check` holds. Fails, with the log, as soon as the `program` that should bring it about ends. */
export async function waitFor(
  what: string,
  program: Supervised,
  check: () => boolean | Promise<boolean>,
  timeoutMs = 120_000,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  const failure = (cause: string): UserError =>
    new UserError(`Waiting for ${what}: ${cause}. The log of ${program.name} ends:\n${logTail(program)}`);
  while (!(await check())) {
    const exit = program.exit();
    if (exit !== undefined) throw failure(`${program.name} ended (${exit.cause})`);
    if (performance.now() > deadline) throw failure(`gave up after ${timeoutMs / 1000} s`);
    await setTimeout(POLL_MS);
  }
}
