import type { ReactNode } from "react";
import { Link } from "wouter";
import { type Group, groupBy } from "../../../../shared/core/group.js";
import { compareText } from "../../../../shared/core/object/object.js";
import { someOf } from "../../../../shared/core/words.js";
import type { PolicyReply, Replies } from "../../replies.js";
import { useFilters, useLinks } from "../address.js";
import { answered, type Named, useApi, useSettings } from "../api.js";
import { Page, Some } from "../parts/layout.js";
import { Progress, Rules, StateBadge, stateOf, sumOf, worstOf } from "../parts/policy.js";
import { Empty, FromClusters, Message } from "../parts/states.js";

/** One policy, as each cluster has it. */
export type Copies = Group<Named<PolicyReply>>;

export function copiesIn({ clusters }: Replies["policies"]): Copies[] {
  const all = answered(clusters).flatMap(({ cluster, value }) =>
    value.policies.map((each) => ({ cluster, ...each })),
  );
  return groupBy(all, ({ id }) => id).sort(([a], [b]) => compareText(a.id, b.id));
}

function Entry({ copies }: { readonly copies: Copies }): ReactNode {
  const links = useLinks();
  const { isFleet } = useSettings();
  const worst = worstOf(copies);
  const { id, name, namespace, does, ready, message, cluster } = worst;
  const versions = new Set(copies.map(({ yaml }) => yaml)).size;
  const place = [
    namespace ?? "cluster-wide",
    isFleet && `in ${someOf(copies.map((each) => each.cluster))}`,
    versions > 1 && `${versions} versions`,
  ];
  return (
    <li className="card policy">
      <div>
        <div className="row">
          <h2>
            <Link href={links.policy(id)}>{name}</Link>
          </h2>
          <span className="muted">{place.filter(Boolean).join(" · ")}</span>
        </div>
        {does && <Rules does={does} />}
        {!ready && (
          <p className="reason" data-tone={stateOf(worst)[0]}>
            <Message text={isFleet ? `${cluster}: ${message}` : message} />
          </p>
        )}
      </div>
      <div className="cell">
        <span className="state">
          <StateBadge state={stateOf(worst)} />
        </span>
        <Progress counts={sumOf(copies)} />
      </div>
    </li>
  );
}

export function Policies(): ReactNode {
  const { cluster, namespace } = useFilters();
  const links = useLinks();
  return (
    <Page title="Policies" about="What each one does, and how many of its objects are in sync.">
      <FromClusters query={useApi("policies", { cluster, namespace })}>
        {(data) => (
          <Some of={copiesIn(data)}>
            {(shown) =>
              shown.length === 0 ? (
                <Empty title="No policies here">
                  <Link href={links.view("/try")}>Try one</Link>, or clear the filters.
                </Empty>
              ) : (
                <ul className="stack">
                  {shown.map((copies) => (
                    <Entry key={copies[0].id} copies={copies} />
                  ))}
                </ul>
              )
            }
          </Some>
        )}
      </FromClusters>
    </Page>
  );
}
