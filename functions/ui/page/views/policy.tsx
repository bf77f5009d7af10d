import type { ReactNode } from "react";
import { Link } from "wouter";
import { groupBy } from "../../../../shared/core/group.js";
import { someOf } from "../../../../shared/core/words.js";
import { useFilters, useLinks } from "../address.js";
import { answered, useApi } from "../api.js";
import { CopyButton } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Card, count, Page, Some, Table } from "../parts/layout.js";
import { Plan } from "../parts/plan.js";
import { Rules, StateBadge, stateOf, worstOf } from "../parts/policy.js";
import { Empty, FromClusters, Message, Notice } from "../parts/states.js";
import { type Copies, copiesIn } from "./policies.js";

const COUNTS = {
  matched: "Matched",
  inSync: "In sync",
  conflicts: "Conflicts",
  refused: "Refused",
  waiting: "Waiting",
  outranked: "Outranked",
  noValue: "No value",
} as const;

function Counts({ copies }: { readonly copies: Copies }): ReactNode {
  const names = Object.keys(COUNTS) as (keyof typeof COUNTS)[];
  return (
    <Some of={copies}>
      {(shown) => (
        <Table label="counts" columns={["Cluster", "State", ...names.map((name) => `#${COUNTS[name]}`)]}>
          {shown.map((policy) => (
            <tr key={policy.cluster}>
              <th scope="row">{policy.cluster}</th>
              <td className="wide">
                <StateBadge state={stateOf(policy)} />
                <small>
                  <Message text={policy.message} />
                </small>
              </td>
              {names.map((name) => (
                <td key={name} className={policy.counts?.[name] ? "figure" : "figure muted"}>
                  {policy.counts?.[name] === undefined ? "-" : count(policy.counts[name])}
                </td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </Some>
  );
}

function Attention({ copies }: { readonly copies: Copies }): ReactNode {
  const filters = useFilters();
  const [{ id, namespace = filters.namespace }] = copies;
  const cluster = copies.map((each) => each.cluster).join(",");
  const refusals = copies.flatMap(({ cluster, refusals }) => refusals.map((each) => ({ cluster, ...each })));
  return (
    <Card title="Needs attention" about="Its objects that are not as it asks, by workload.">
      {refusals.map(({ cluster, namespace, object, key, reason, message }) => {
        const lead = `${reason} on ${object} in ${[cluster, namespace].filter(Boolean).join(" / ")}`;
        return <Notice key={`${lead} ${key}`} tone="warn" lead={lead} text={message} />;
      })}
      <FromClusters query={useApi("attention", { policy: id, cluster, namespace, label: filters.label })}>
        {({ clusters }) => (
          <Plan plans={answered(clusters)}>
            <Empty title="Nothing needs attention">Every object here is as the policy asks.</Empty>
          </Plan>
        )}
      </FromClusters>
    </Card>
  );
}

function Version({ same, isAlone }: { readonly same: Copies; readonly isAlone: boolean }): ReactNode {
  const links = useLinks();
  const [{ does, yaml }] = same;
  return (
    <Card
      title={isAlone ? "What it does" : `What it does in ${someOf(same.map(({ cluster }) => cluster))}`}
      actions={
        <>
          <CopyButton text={yaml} />
          <Link className="button" href={links.draft(yaml)}>
            <Icon name="flask" /> Try a change
          </Link>
        </>
      }
    >
      {does && <Rules does={does} />}
      <details open={does === undefined}>
        <summary>YAML</summary>
        <pre>{yaml}</pre>
      </details>
    </Card>
  );
}

export function Policy({ id }: { readonly id: string }): ReactNode {
  const filters = useFilters();
  const [name = id, home] = id.split("/").reverse();
  const query = useApi("policies", { cluster: filters.cluster, namespace: home ?? filters.namespace });
  const copies = query.data && copiesIn(query.data).find(([first]) => first.id === id);
  return (
    <Page
      title={name}
      about={home ? `MetadataPolicy in ${home}` : "ClusterMetadataPolicy"}
      actions={copies && <StateBadge state={stateOf(worstOf(copies))} />}
    >
      <FromClusters query={query}>
        {() =>
          copies ? (
            <>
              {groupBy(copies, ({ yaml }) => yaml).map((same) => (
                <Version key={same[0].cluster} same={same} isAlone={same.length === copies.length} />
              ))}
              <Card title="Counts" about="Objects, as podmark last reported them.">
                <Counts copies={copies} />
              </Card>
              <Attention copies={copies} />
            </>
          ) : (
            <Empty title={`No policy ${id} is here`}>It may have been deleted, or be hidden from you.</Empty>
          )
        }
      </FromClusters>
    </Page>
  );
}
