// Policies against clusters.

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { PolicySummary } from "../../../../shared/commands/status/summary.js";
import type { ClusterOverview } from "../../../../shared/commands/ui/overview.js";
import type { Reading } from "../../../../shared/commands/ui/readings.js";
import { groupBy } from "../../../../shared/core/group.js";
import { compareText, qualifiedName } from "../../../../shared/core/object/object.js";
import { useLinks } from "../address.js";
import { answered } from "../api.js";
import { Icon } from "../parts/icon.js";
import { Badge, Scroller, Some } from "../parts/layout.js";
import { Progress, rankOf, type State, StateBadge, stateOf, worstOf } from "../parts/policy.js";

/** With more clusters, a cell is only an icon. */
const MAX_WIDE = 5;

interface CellProps {
  readonly reading: Reading<ClusterOverview>;
  /** As any cluster has it. */
  readonly policy: PolicySummary;
  readonly isCompact: boolean;
}

function Cell({ reading, policy, isCompact }: CellProps): ReactNode {
  if (reading.state !== "Read") {
    return (
      <td className="unknown">{isCompact ? "?" : reading.state === "Loading" ? "Connecting" : "Unknown"}</td>
    );
  }
  const id = qualifiedName(policy);
  const { policies, differences } = reading.value;
  const here = policies.find((each) => qualifiedName(each) === id);
  const difference = differences.find(({ object }) => object === `${policy.kind}/${id}`)?.reason;
  const drift =
    difference &&
    (difference === "Missing" ? "Missing" : difference === "Extra" ? "Not in the rest" : "Differs");
  const state: State | undefined = here ? stateOf(here) : drift && ["warn", drift];
  if (state === undefined) return <td className="muted">{isCompact ? "-" : "Not here"}</td>;
  if (isCompact) {
    const words = [...new Set([state[1], drift])].filter(Boolean).join(", ");
    const tone = drift && state[0] === "ok" ? "warn" : state[0];
    return (
      <td>
        <span
          className="badge"
          data-tone={tone}
          role="img"
          aria-label={words}
          title={`${reading.cluster}: ${words}`}
        >
          <Icon name={tone} />
        </span>
      </td>
    );
  }
  return (
    <td title={here?.message}>
      <div className="cell">
        <span className="state">
          <StateBadge state={state} />
        </span>
        {here?.counts && <Progress counts={here.counts} />}
        {here && drift && <Badge tone="warn">{drift}</Badge>}
      </div>
    </td>
  );
}

export function Matrix({
  clusters,
  children: none,
}: {
  readonly clusters: readonly Reading<ClusterOverview>[];
  readonly children: ReactNode;
}): ReactNode {
  const links = useLinks();
  const rows = groupBy(
    answered(clusters).flatMap(({ value }) => value.policies),
    qualifiedName,
  )
    .map(worstOf)
    .sort(
      (a, b) => rankOf(stateOf(a)) - rankOf(stateOf(b)) || compareText(qualifiedName(a), qualifiedName(b)),
    );
  const isCompact = clusters.length > MAX_WIDE;
  if (rows.length === 0) return none;
  return (
    <Some of={rows}>
      {(shown) => (
        <Scroller label="Table of policies by cluster">
          <table className={isCompact ? "matrix compact" : "matrix"}>
            <thead>
              <tr>
                <th scope="col">Policy</th>
                {clusters.map(({ cluster }) => (
                  <th key={cluster} scope="col">
                    <span>{cluster}</span>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map((policy) => (
                <tr key={qualifiedName(policy)}>
                  <th scope="row">
                    <Link href={links.policy(qualifiedName(policy))}>{policy.name}</Link>
                    <small>{policy.namespace ?? "cluster-wide"}</small>
                  </th>
                  {clusters.map((reading) => (
                    <Cell key={reading.cluster} reading={reading} policy={policy} isCompact={isCompact} />
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
    </Some>
  );
}
