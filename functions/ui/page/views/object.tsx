import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ExplainedKey } from "../../../../shared/commands/explain/explain.js";
import type { Verdict } from "../../../../shared/commands/explain/verdicts.js";
import type { ObjectDetail, OtherKey } from "../../../../shared/commands/ui/object.js";
import { bareKind } from "../../../../shared/core/object/kind.js";
import { REASONS } from "../../../../shared/core/plan/types.js";
import { describeAge } from "../../../../shared/core/words.js";
import { pending, settled, shown } from "../../../cli/views/explain-words.js";
import { CLUSTER_SCOPE, useLinks } from "../address.js";
import { answered, useApi } from "../api.js";
import { Badge, Card, Chip, Page, Some, Table } from "../parts/layout.js";
import { type State, StateBadge } from "../parts/policy.js";
import { Empty, FromClusters, Message, Notice } from "../parts/states.js";
import { OBJECT_STATES } from "./objects.js";
import { Owners } from "./owners.js";
import { Timeline } from "./timeline.js";

const VERDICTS: Readonly<Record<Verdict["result"], State>> = {
  Match: ["ok", "Matches"],
  NoMatch: ["quiet", "No match"],
  Unknown: ["warn", "Unknown"],
  Invalid: ["bad", "Invalid"],
};

function keyState({ hidden, reason, action }: ExplainedKey): State {
  if (hidden) return ["note", "Hidden policy"];
  if (REASONS[reason] !== "InSync") return [REASONS[reason] === "Refused" ? "bad" : "warn", reason];
  return OBJECT_STATES[action === "None" ? "InSync" : "Pending"];
}

function keyNotes(key: ExplainedKey): string {
  const { action, reason, detail, wanted, heldBy, restores, losers, hidden } = key;
  const notes = [
    action !== "None" && pending(key),
    hidden || REASONS[reason] !== "InSync" ? detail : action === "None" && settled(key),
    wanted !== undefined && wanted !== key.new && `the policy wants ${shown(wanted)}`,
    heldBy.length > 0 && `held by ${heldBy.join(", ")}`,
    restores !== undefined && `${shown(restores)} returns when the policy leaves`,
    losers.length > 0 && `outranks ${losers.join(", ")}`,
  ];
  return notes.filter(Boolean).join("; ");
}

function KeyName({ of: { map, key } }: { readonly of: Pick<OtherKey, "map" | "key"> }): ReactNode {
  return (
    <th scope="row">
      {key}
      <small>{map.slice(0, -1)}</small>
    </th>
  );
}

function Keys({ detail: { keys, otherKeys } }: { readonly detail: ObjectDetail }): ReactNode {
  const links = useLinks();
  if (keys.length + otherKeys.length === 0) return <Empty title="It has no labels or annotations" />;
  return (
    <Table label="keys" columns={["Key", "Value", "Came from", "State"]} isProse>
      {keys.map((each) => (
        <tr key={`${each.map}/${each.key}`}>
          <KeyName of={each} />
          <td>{each.old === undefined ? <span className="muted">not set</span> : <Chip>{each.old}</Chip>}</td>
          <td className="wide">
            {each.hidden ? each.policy : <Link href={links.policy(each.policy)}>{each.policy}</Link>}
            <small>
              {each.source === "fixed" || each.source === "default"
                ? `its ${each.source} value`
                : each.source}
            </small>
          </td>
          <td className="wide">
            <StateBadge state={keyState(each)} />
            <small>
              <Message text={keyNotes(each)} />
            </small>
          </td>
        </tr>
      ))}
      {otherKeys.map((each) => (
        <tr key={`${each.map}/${each.key}`}>
          <KeyName of={each} />
          <td>
            {each.value === undefined ? <span className="muted">a manifest</span> : <Chip>{each.value}</Chip>}
          </td>
          <td className="wide">{each.heldBy.join(", ") || <span className="muted">not recorded</span>}</td>
          <td className="muted">Not podmark's</td>
        </tr>
      ))}
    </Table>
  );
}

function Verdicts({ of: verdicts }: { readonly of: readonly Verdict[] }): ReactNode {
  const links = useLinks();
  if (verdicts.length === 0) return <Empty title="No policy that you may read is in force here" />;
  return (
    <Some of={verdicts}>
      {(some) => (
        <Table label="policies" columns={["Policy", "Result", "Why"]} isProse>
          {some.map(({ policy, result, detail, expressions = [] }) => (
            <tr key={policy}>
              <th scope="row">
                <Link href={links.policy(policy)}>{policy}</Link>
              </th>
              <td>
                <StateBadge state={VERDICTS[result]} />
              </td>
              <td className="wide">
                {detail}
                {expressions.map(({ where, expression, result }) => (
                  <small key={where}>
                    <Chip>{expression}</Chip> gives <Chip>{result}</Chip>
                  </small>
                ))}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Some>
  );
}

type Place = Readonly<Record<"cluster" | "namespace" | "kind" | "name", string>>;

export function ObjectView({ cluster, kind, ...place }: Place): ReactNode {
  const links = useLinks();
  // The router leaves reserved characters, such as the colon in a role's name, encoded.
  const name = decodeURIComponent(place.name);
  const namespace = place.namespace === CLUSTER_SCOPE ? undefined : place.namespace;
  const address = { cluster, namespace, kind, name };
  const query = useApi("object", address);
  const detail = answered(query.data?.clusters ?? [])[0]?.value;
  const age = detail?.created && `, created ${describeAge(detail.created, Date.now())} ago`;
  return (
    <Page
      title={name}
      about={`${bareKind(kind)} in ${[cluster, namespace].filter(Boolean).join(" / ")}${age || ""}`}
      actions={
        <>
          {detail && kind !== "Pod" && (
            <Link
              className="button"
              href={links.view("/objects", { q: `${namespace ?? ""} ${name}`.trim() })}
            >
              Find its Pods
            </Link>
          )}
          {detail && <StateBadge state={OBJECT_STATES[detail.state]} />}
          {detail === null && <Badge tone="quiet">Gone</Badge>}
        </>
      }
    >
      <FromClusters query={query}>
        {() =>
          detail ? (
            <>
              {detail.problems.map(({ policy, reason, detail: text }) => (
                <Notice
                  key={`${policy} ${text}`}
                  tone="warn"
                  lead={policy ? `${reason}, policy ${policy}` : reason}
                  text={text}
                />
              ))}
              <Card title="Owners and sources">
                <Owners cluster={cluster} detail={detail} />
              </Card>
              <Card title="Keys" about="Where each came from: a policy, or the field manager that set it.">
                <Keys detail={detail} />
              </Card>
            </>
          ) : (
            <Notice tone="note" lead="Not in the cluster" text="it was deleted, or the name is wrong" />
          )
        }
      </FromClusters>
      <Timeline {...address} />
      {detail && (
        <Card title="Policies" about="Each that was asked, strongest first.">
          <Verdicts of={detail.policies} />
        </Card>
      )}
    </Page>
  );
}
