// What `npm start -- --keep` leaves for a second terminal.

import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/sandbox.js";
import { COST_COMMAND, PRICE_FLAGS } from "./cost.js";
import { archiveOf, CLI, runUi } from "./podmark.js";

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Starts the web view, puts `kubectl` and `podmark` in a folder of the sandbox, and gives the instructions to print. */
export async function openPlayground(sandbox: Sandbox): Promise<string> {
  const { dir, kubeconfig, binaries } = sandbox;
  const bin = join(dir, "bin");
  mkdirSync(bin);
  symlinkSync(binaries.kubectl, join(bin, "kubectl"));
  const script = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(CLI)} "$@"\n`;
  for (const name of ["podmark", "kubectl-podmark"]) writeFileSync(join(bin, name), script, { mode: 0o755 });
  return `
The sandbox and podmark stay up until Ctrl-C. The web view, with the archive and made-up prices:

  ${await runUi(sandbox, PRICE_FLAGS)}

In another terminal, in this folder:

  export KUBECONFIG=${quote(kubeconfig)} KUBECACHEDIR=${quote(join(dir, "kubectl-cache"))} PATH=${quote(bin)}:"$PATH"

Then follow docs/tutorial.md, or play with the examples:

  podmark status

  # Change a source, and the Pods follow.
  kubectl -n kafka label kafka events cost-center=cc-2077 --overwrite
  kubectl -n kafka get pods -L cost-center
  podmark history kafka/events --archive ${quote(archiveOf(sandbox))}

  # Delete a policy, and its keys go.
  kubectl -n cassandra delete metadatapolicy pod-template-labels
  kubectl -n cassandra get pods -L istio.io/rev

  # Add the row hackweek,04100 to finance's table, and the last workload has a cost center.
  kubectl -n finops edit configmap teams
  podmark ${COST_COMMAND.join(" ")} --html cost.html
`;
}
