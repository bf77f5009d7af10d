// Runs one PolicyTest on what its files hold. Pure, given the time.

import { forNewPods } from "../../core/admission/admit.js";
import { UserError } from "../../core/errors.js";
import type { KubeObject } from "../../core/object/object.js";
import type { Entry } from "../../files/manifests.js";
import type { PreviewRequest } from "../plan/preview.js";
import { openSaved, type SavedCluster } from "../plan/saved-cluster.js";
import { describeMissing, objectsNamed, podsOf, type TypedName } from "../plan/saved-names.js";
import { compare } from "./compare.js";
import type { Expectation, PolicyTest } from "./schema.js";
import type { ExpectationResult, TestReport, TestResult } from "./types.js";

const ADVICE = "it is not in the files; add its manifest to objects";

function whyUnmatched({ subjects }: SavedCluster, typed: TypedName): string {
  return objectsNamed(subjects, typed).length === 0
    ? describeMissing(subjects, typed)
    : `${typed.kind}/${typed.name} has no Pod template and owns no Pod in the files; add a Pod or a workload with it in ownerReferences, or use object`;
}

function check(expectation: Expectation, cluster: SavedCluster): Omit<ExpectationResult, "line"> {
  const { object, podsOf: owner, namespace, at } = expectation;
  const now = at === undefined ? cluster.now : Date.parse(at);
  const [kind = "", name = ""] = (object ?? owner ?? "").split("/");
  const typed = { kind, name, namespace };
  const found = (owner ? podsOf : objectsNamed)(cluster.subjects, typed);
  const differences = found.flatMap(({ object, reader, workload }) =>
    compare(expectation, workload ? cluster.policies.map(forNewPods) : cluster.policies, object, {
      ...reader,
      now,
    }),
  );
  return {
    subject: `${object ?? `Pods of ${owner}`}${namespace ? ` in ${namespace}` : ""}${at ? ` at ${at}` : ""}`,
    passed: found.length > 0 && differences.length === 0,
    objects: found.length,
    unmatched: found.length === 0 ? whyUnmatched(cluster, typed) : undefined,
    differences,
  };
}

/** Throws a `UserError` if the files hold no policy, or one that a cluster would not run. */
export function runTest(
  { document, path }: Entry,
  test: PolicyTest,
  saved: readonly KubeObject[],
  proposal: Pick<PreviewRequest, "policies" | "tables">,
): Pick<TestResult, "result" | "expectations" | "warnings"> {
  const cluster = openSaved(saved, { ...proposal, advice: ADVICE });
  if (cluster.policies.length === 0)
    throw new UserError("its files hold no policy; check the paths in policies");
  for (const policy of cluster.policies) {
    if (!policy.valid) throw new UserError(`policy ${policy.id} is invalid: ${policy.problems.join("; ")}`);
  }
  const expectations = test.expect.map((expectation, index) => ({
    line: document.locate([...path, "expect", index]).line,
    ...check(expectation, cluster),
  }));
  const result = expectations.every(({ passed }) => passed) ? "Passed" : "Failed";
  return { result, expectations, warnings: cluster.warnings };
}

export function reportOn(tests: readonly TestResult[]): TestReport {
  const count = (wanted: TestResult["result"]): number =>
    tests.filter(({ result }) => result === wanted).length;
  return { summary: { passed: count("Passed"), failed: count("Failed"), errors: count("Error") }, tests };
}
