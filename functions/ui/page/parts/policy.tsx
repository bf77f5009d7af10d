// A policy's state and its rules, as several views show them.

import type { ReactNode } from "react";
import type { Counts, PolicySummary } from "../../../../shared/commands/status/summary.js";
import type { PolicyWords, RuleWords } from "../../../../shared/commands/ui/policies.js";
import { own } from "../../../../shared/core/object/object.js";
import { Badge, Chip, count, Meter, type Tone } from "./layout.js";

export type State = readonly [tone: Tone, name: string];

/** Any other reason is a fault, and is shown as it is. */
const STATES: Readonly<Record<string, State>> = {
  InSync: ["ok", "In sync"],
  Progressing: ["busy", "Progressing"],
  Pending: ["busy", "Pending"],
  TooManyChanges: ["held", "Held"],
  Paused: ["held", "Paused"],
  Inactive: ["quiet", "Inactive"],
  Suspended: ["quiet", "Suspended"],
  NotInForce: ["quiet", "Not in force"],
  NothingToDo: ["warn", "Nothing to do"],
  NoValue: ["warn", "No value"],
  Blocked: ["warn", "Blocked"],
  PolicyInvalid: ["bad", "Invalid"],
};

const WORST_FIRST: readonly Tone[] = ["bad", "held", "warn", "busy", "ok", "quiet"];

export const rankOf = ([tone]: State): number => WORST_FIRST.indexOf(tone);

export function stateOf({ reason, counts }: PolicySummary): State {
  if (reason === "InSync" && counts?.conflicts) return ["warn", "Conflicts"];
  if (reason === "InSync" && counts?.waiting) return ["busy", "Waiting"];
  return own(STATES, reason) ?? ["bad", reason];
}

export function worstOf<T extends PolicySummary>([first, ...rest]: readonly [T, ...T[]]): T {
  return rest.reduce((worst, each) => (rankOf(stateOf(each)) < rankOf(stateOf(worst)) ? each : worst), first);
}

export function StateBadge({ state: [tone, name] }: { readonly state: State }): ReactNode {
  return <Badge tone={tone}>{name}</Badge>;
}

export function sumOf(policies: readonly PolicySummary[]): Required<Counts> {
  const sum = (name: keyof Counts): number =>
    policies.reduce((all, { counts }) => all + (counts?.[name] ?? 0), 0);
  return {
    matched: sum("matched"),
    inSync: sum("inSync"),
    conflicts: sum("conflicts"),
    refused: sum("refused"),
    waiting: sum("waiting"),
    outranked: sum("outranked"),
    noValue: sum("noValue"),
  };
}

/** Losing a key to another policy is by design, so it is no drift. */
export const driftOf = ({ conflicts, refused, waiting }: Counts): number => conflicts + refused + waiting;

export function Progress({ counts }: { readonly counts: Counts }): ReactNode {
  const { matched, inSync, outranked, conflicts, refused, waiting } = counts;
  return (
    <span className="progress">
      <Meter
        whole={matched}
        parts={[
          ["ok", inSync],
          ["quiet", outranked],
          ["busy", waiting],
          ["warn", conflicts],
          ["bad", refused],
        ]}
      />
      <small>
        {matched === 0 ? "no objects" : `${count(inSync)} of ${count(matched)}`}
        {outranked > 0 && <span>, {count(outranked)} outranked</span>}
      </small>
    </span>
  );
}

function Rule({ rule: { verb, map, key, from, table, value } }: { readonly rule: RuleWords }): ReactNode {
  return (
    <li>
      {verb} {verb === "Sets" ? map.slice(0, -1) : map} <Chip>{key}</Chip>
      {from.length > 0 && " from "}
      <bdi>{from.join(", else ")}</bdi>
      {table && `, through the table ${table}`}
      {value !== undefined && (
        <>
          {from.length > 0 ? ", else to " : " to "}
          <Chip>{value}</Chip>
        </>
      )}
    </li>
  );
}

export function Rules({ does }: { readonly does: PolicyWords }): ReactNode {
  const { kinds, filter, exclude, rules, traits } = does;
  return (
    <ul className="rules">
      {rules.map((rule) => (
        <Rule key={JSON.stringify(rule)} rule={rule} />
      ))}
      <li className="muted">
        Targets {kinds.join(", ")} {filter && <Chip>{filter}</Chip>}
        {exclude.map((each) => (
          <span key={each}>
            {" "}
            except <Chip>{each}</Chip>
          </span>
        ))}
        {traits.map((trait) => ` · ${trait}`)}
      </li>
    </ul>
  );
}
