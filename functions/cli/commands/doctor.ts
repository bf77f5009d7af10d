import { diagnose } from "../../../shared/commands/doctor/doctor.js";
import { systemClock as clock } from "../../../shared/core/time/clock.js";
import { plural } from "../../../shared/core/words.js";
import { show, startProgress } from "../output.js";
import { type CommandFlags, withSession } from "../session.js";
import { viewDoctor } from "../views/doctor.js";

// `--service-account` names the account whose rights are checked. Requests use the caller's credentials.
export default function doctor({ serviceAccount: account, ...flags }: CommandFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const progress = startProgress();
    const onProgress = (objects: number): void => progress.update(`Looked at ${plural(objects, "object")}`);
    const checks = await diagnose(session, { clock, account, onProgress }).finally(progress.done);
    show(flags, "DoctorReport", { checks }, () => viewDoctor(checks));
    if (checks.some(({ result }) => result === "Failed")) process.exitCode = 1;
  });
}
