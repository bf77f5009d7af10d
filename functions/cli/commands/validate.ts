import { UserError } from "../../../shared/errors.js";
import { validate } from "../../../shared/validate/validate.js";
import { loadFiles, nameInput } from "../files.js";
import { type OutputFlags, show } from "../output.js";
import { viewValidation } from "../views/validate.js";

interface ValidateFlags extends OutputFlags {
  readonly filename: readonly string[];
  readonly strict?: boolean;
}

export default async function validateFiles(flags: ValidateFlags): Promise<void> {
  const validation = validate(await loadFiles(flags.filename));
  const { valid, counts, findings } = validation;
  // A CI job that points at the wrong folder must not pass.
  if (valid && counts.policies + counts.installations + counts.fleets === 0) {
    throw new UserError(
      `${nameInput(flags.filename)}: no policy, Installation or Fleet found; check the path. ` +
        "In a folder, only .yaml, .yml and .json files are read",
    );
  }
  show(flags, "ValidationResult", validation, () => viewValidation(validation));
  if (!valid || (flags.strict && findings.length > 0)) process.exitCode = 1;
}
