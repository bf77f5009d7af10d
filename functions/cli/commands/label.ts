import { awaitPods, findOwner, type Proposal, propose } from "../../../shared/commands/label/label.js";
import { forGit } from "../../../shared/commands/label/one-off.js";
import { parseOperands } from "../../../shared/commands/label/operands.js";
import { store } from "../../../shared/commands/label/store.js";
import { UserError } from "../../../shared/core/errors.js";
import { describeKey, type KubeObject, type MapName } from "../../../shared/core/object/object.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { formatTime } from "../../../shared/core/time/format.js";
import { plural } from "../../../shared/core/words.js";
import { type Line, renderLines, show, warn } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";
import { wantsColour } from "../terminal.js";
import { planLines } from "../views/plan.js";

interface OneOffFlags extends CommandFlags {
  readonly for?: number;
  readonly overwrite?: boolean;
  readonly dryRun?: boolean;
  readonly timeout: number;
}

/** In whole seconds, and never early. */
function endAfter(ms: number): string {
  return formatTime(Math.ceil((clock.now() + ms) / 1000) * 1000);
}

function policyLines({ save, remove, home, request }: Proposal, suffix: string): Line[] {
  const line = ({ metadata }: KubeObject, verb: string): Line =>
    `metadatapolicy.podmark.dev/${metadata.name} ${verb}${suffix}`;
  const until = request.until === undefined ? ", with no end" : `, until ${request.until}`;
  return [
    ...(home && !save.includes(home) ? [line(home, "unchanged")] : []),
    ...save.map((policy) =>
      line(policy, `${policy.metadata.uid ? "configured" : "created"}${policy === home ? until : ""}`),
    ),
    ...remove.map((policy) => line(policy, "deleted")),
  ];
}

function warningsOf({ request: { map }, unknown, preview }: Proposal): string[] {
  return [
    ...unknown.map(
      (key) =>
        `no one-off sets ${describeKey({ map, key })} for this owner; to take off someone else's key, write a policy with \`remove\``,
    ),
    ...preview.warnings,
  ];
}

async function oneOff(map: MapName, flags: OneOffFlags, words: readonly string[]): Promise<void> {
  const operands = parseOperands(map, words);
  const { edits } = operands;
  if (flags.for !== undefined && Object.values(edits).every((value) => value === null))
    throw new UserError("--for is for keys that are set; KEY- undoes a key for good");
  // With -o, standard output has the policy alone.
  const stream = flags.output ? process.stderr : process.stdout;
  const say = (lines: readonly Line[]): boolean => stream.write(renderLines(lines, wantsColour(stream)));

  await withSession(flags, async (session) => {
    const owner = await findOwner(session, operands, flags.namespace ?? session.namespace);
    const until = flags.for === undefined ? undefined : endAfter(flags.for);
    const proposal = await propose(session, { owner, map, edits, until, overwrite: flags.overwrite }, clock);
    const { preview, refusal, home, save } = proposal;
    say(planLines(preview));
    for (const warning of warningsOf(proposal)) warn(warning);
    if (refusal !== undefined) throw new UserError(`nothing was changed: ${refusal}`);

    if (!flags.dryRun) await store(session.connection, proposal);
    say(policyLines(proposal, flags.dryRun ? " (dry run)" : ""));
    const printed = home ?? save[0];
    if (flags.output && printed) show(flags, printed.kind, forGit(printed), () => []);
    if (flags.dryRun || preview.summary.toChange === 0) return;

    const problem = await awaitPods(session, proposal, flags.timeout, clock);
    const pods = plural(preview.summary.toChange, "Pod");
    if (problem === undefined) return void say([`${pods} changed in place.`]);
    warn(`the change is stored, but has not reached every Pod: ${problem}`);
    process.exitCode = 1;
  });
}

export function label(flags: OneOffFlags, ...operands: string[]): Promise<void> {
  return oneOff("labels", flags, operands);
}

export function annotate(flags: OneOffFlags, ...operands: string[]): Promise<void> {
  return oneOff("annotations", flags, operands);
}
