import type { View } from "../../controller/read/cluster.js";
import { createReader } from "../../controller/read/reader.js";
import { survey } from "../../controller/reconcile/survey.js";
import { UserError } from "../../core/errors.js";
import { NAMESPACE, POD } from "../../core/object/kind.js";
import { listAll } from "../../kube/objects.js";
import { CLAIM, type Counted, type Inventory } from "./measure.js";

async function* pagesOf(view: View, namespace: string | undefined): AsyncGenerator<Counted[]> {
  const reader = createReader(view);
  const withReader: Counted["withReader"] = async (work) => (await reader.compute(work)).result;
  for await (const page of survey(view, { namespace, kinds: [POD, CLAIM], whole: true, reader })) {
    // With a kind left out, every total would be too low.
    if ("skipped" in page)
      throw new UserError(`${page.skipped.detail}. Ask for that right, or narrow it with -n`);
    yield page.items.map(({ object, plan }) => ({ object, plan, withReader }));
  }
}

/** Reads a cluster a page at a time. It never writes. */
export function liveInventory(view: View, namespace: string | undefined): Inventory {
  return {
    policies: view.policies,
    hidden: view.hidden,
    pages: pagesOf(view, namespace),
    namespaces: () => listAll(view.connection, { resource: NAMESPACE, metadataOnly: true }, view.signal),
  };
}
