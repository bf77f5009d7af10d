import { execFileSync } from "node:child_process";

/** The end-to-end tests run the built CLI, so it must be built from the source under test. */
export default function build(): void {
  execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
}
