import { targetKinds, type View } from "../../controller/read/cluster.js";
import { createReader } from "../../controller/read/reader.js";
import { survey } from "../../controller/reconcile/survey.js";
import { interestOf } from "../../controller/watcher/interest.js";
import { STOCK_CONTROLLERS } from "../../core/admission/controllers.js";
import { actsAtAdmission } from "../../core/admission/rules.js";
import type { Read } from "../../core/input/trace.js";
import { takesCompanion } from "../../core/ledger/companion.js";
import { settableKeys } from "../../core/ledger/trust.js";
import { CONFIG_MAP, type KindName, parseKind, type Resource } from "../../core/object/kind.js";
import { keyListOf } from "../../core/plan/allowed-keys.js";
import { fencesOf } from "../../core/plan/selector-guard.js";
import { ADMISSION_RULES } from "../../core/policy/admission-rules.js";
import { INSTALLATION } from "../../core/policy/installation.js";
import { CLUSTER_LEDGER, LEDGER } from "../../core/policy/ledger-schema.js";
import { CLUSTER_METADATA_POLICY, METADATA_POLICY } from "../../core/policy/schema.js";
import { EVENT } from "../../kube/announce.js";
import { type Right, rightsOn } from "../../kube/rights.js";
import { HANDLER_RIGHTS, WATCHER_RIGHTS } from "../install/rights.js";

export interface Needs {
  readonly watcher: readonly Right[];
  readonly handlers: readonly Right[];
}

/** Which owners' kinds matter shows only in the objects, so this plans them all and notes what is asked for. */
async function queriesOf(
  view: View,
  onProgress: (objects: number) => void,
): Promise<{ got: Set<string>; listed: Set<string> }> {
  const got = new Set<string>();
  const listed = new Set<string>();
  const reader = createReader(view);
  function note(reads: readonly Read[]): void {
    // Tables are granted by name.
    for (const { verb, query } of reads) if (verb !== "row") (verb === "get" ? got : listed).add(query.kind);
  }
  let objects = 0;
  for await (const page of survey(view, { reader })) {
    if ("skipped" in page) continue;
    for (const { object, plan, reads = [] } of page.items) {
      note(reads);
      // The selector guard reads only before a change, but the next change will come.
      if (plan.keys.some(({ map }) => map === "labels"))
        note((await reader.compute((from) => fencesOf(object, from))).reads);
    }
    objects += page.items.length;
    onProgress(objects);
  }
  return { got, listed };
}

/** The rights that the policies in force need, on the objects that exist now. */
export async function needsOf(view: View, onProgress: (objects: number) => void): Promise<Needs> {
  const { policies, installation, catalog } = view;
  async function served(kinds: Iterable<KindName>): Promise<Resource[]> {
    const resolved = await Promise.all([...kinds].map((kind) => catalog.resolve(kind)));
    return resolved.flatMap((entry) => (entry.found === "one" ? [entry.resource] : []));
  }

  const { got, listed } = await queriesOf(view, onProgress);
  const interest = interestOf(policies, installation);
  const targets = await served(targetKinds(policies, installation));
  const named = await served(interest.kinds);
  const met = await served([...got].map(parseKind));
  function isWritable(resource: Resource): boolean {
    const list = keyListOf(resource);
    return list === undefined || (installation.settings[list] ?? []).length > 0;
  }
  const others = targets.filter(takesCompanion);
  const records = others.length > 0 || settableKeys(policies, installation).length > 0;
  const reported = [CLUSTER_METADATA_POLICY, METADATA_POLICY, ...(records ? [INSTALLATION] : [])];
  const companions = others.length > 0 ? [LEDGER, CLUSTER_LEDGER] : [];
  const onTables = (...verbs: string[]): Right[] =>
    interest.tables.flatMap(({ name }) => verbs.map((verb) => ({ resource: CONFIG_MAP, verb, name })));
  return {
    watcher: [
      ...WATCHER_RIGHTS,
      ...rightsOn([...named, ...companions, ...(interest.followsOwners ? met : [])], "list", "watch"),
      ...onTables("list", "watch"),
    ],
    handlers: [
      ...HANDLER_RIGHTS,
      ...rightsOn([INSTALLATION, ...named, ...met], "get"),
      ...onTables("get"),
      ...rightsOn(
        [CLUSTER_METADATA_POLICY, METADATA_POLICY, ...(await served([...listed].map(parseKind)))],
        "list",
      ),
      ...rightsOn(targets, "list"),
      ...rightsOn(targets.filter(isWritable), "patch"),
      ...rightsOn(companions, "get", "list", "create", "patch", "delete"),
      ...reported.map((resource) => ({ resource, verb: "patch", subresource: "status" })),
      ...rightsOn([EVENT], "create"),
      ...(policies.some(actsAtAdmission)
        ? [
            ...rightsOn([ADMISSION_RULES, ...STOCK_CONTROLLERS], "list"),
            ...rightsOn([ADMISSION_RULES], "create", "update", "delete"),
          ]
        : []),
    ],
  };
}
