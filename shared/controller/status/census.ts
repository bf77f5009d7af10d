import { EMPTY_LEDGER, withLedger } from "../../core/ledger/ledger.js";
import { type Finding, findingsOf } from "../reconcile/report.js";
import { type Decision, planObject } from "../reconcile/target.js";
import { count, emptyTally, type Tally } from "./tally.js";

/** The tallies of all policies, as objects are added. */
export interface Census {
  /** By policy id. A policy that touches nothing has none. */
  readonly tallies: ReadonlyMap<string, Tally>;
  add(decision: Decision): Promise<void>;
}

function hidesPolicies({ reason }: Finding): boolean {
  return reason === "LedgerCorrupt" || reason === "LedgerTooNew";
}

function policiesOf({ plan }: Decision, findings: readonly Finding[]): Set<string> {
  const policies = new Set(plan.matched);
  for (const { policy } of plan.keys) if (policy !== undefined) policies.add(policy);
  for (const { policy } of findings) if (policy !== undefined) policies.add(policy);
  return policies;
}

/** `context` is the one that the decisions were planned in. */
export function createCensus(context: Parameters<typeof planObject>[0]): Census {
  const tallies = new Map<string, Tally>();

  /** A ledger that cannot be read leaves a plan with no policies in it, so ask which would apply. */
  async function matchedWithoutLedger({ object }: Decision): Promise<readonly string[]> {
    return (await planObject(context, withLedger(object, EMPTY_LEDGER))).plan.matched;
  }

  return {
    tallies,
    async add(decision) {
      const findings = findingsOf(decision);
      const policies = findings.some(hidesPolicies)
        ? await matchedWithoutLedger(decision)
        : policiesOf(decision, findings);
      for (const policy of policies) {
        const tally = tallies.get(policy) ?? emptyTally();
        tallies.set(policy, tally);
        const own = findings.filter((finding) => (finding.policy ?? policy) === policy);
        count(tally, policy, decision.object, decision.plan, own);
      }
    },
  };
}
