import { type PauseResult, setPaused } from "../../../shared/commands/pause/pause.js";
import { eachCluster } from "../../../shared/runtime/clusters/reach.js";
import { type FleetFlags, openFleet } from "../fleet.js";
import { type Line, paint, show } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";

type Flags = CommandFlags & Partial<FleetFlags>;
type Result = PauseResult | { readonly name: string; readonly error: string };

async function setEverywhere({ fleet, ...flags }: Flags, paused: boolean): Promise<Result[]> {
  if (fleet === undefined) {
    return [await withSession(flags, ({ connection }) => setPaused(connection, paused))];
  }
  const { selected, reach } = await openFleet({ ...flags, fleet });
  const visits = await eachCluster(selected, reach, ({ connection }) => setPaused(connection, paused));
  return visits.map(({ entry: { name }, ...visit }) => ({
    ...("value" in visit ? visit.value : visit),
    name,
  }));
}

function lineFor(result: Result, paused: boolean): Line {
  const state = paused ? "paused" : "resumed";
  if ("error" in result) return [`${result.name}: `, paint("red", `not ${state}: ${result.error}`)];
  return `${result.name}: ${result.changed ? state : paused ? "was paused already" : "was not paused"}`;
}

async function run(flags: Flags, paused: boolean): Promise<void> {
  const clusters = await setEverywhere(flags, paused);
  show(flags, "PauseResult", { paused, clusters }, () => clusters.map((each) => lineFor(each, paused)));
  if (clusters.some((each) => "error" in each)) process.exitCode = 1;
}

export const pause = (flags: Flags): Promise<void> => run(flags, true);
export const resume = (flags: Flags): Promise<void> => run(flags, false);
