import { type ReactNode, useEffect, useState } from "react";
import type { KeyCoverage } from "../../../../shared/commands/ui/trial.js";
import type { Validation } from "../../../../shared/commands/validate/validate.js";
import { groupBy } from "../../../../shared/core/group.js";
import { percent, plural } from "../../../../shared/core/words.js";
import type { PlanReply, Replies } from "../../replies.js";
import { draftInAddress, useFilters, useLinks } from "../address.js";
import { answered, useApi } from "../api.js";
import { Editor } from "../parts/editor.js";
import { CopyButton } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Badge, Card, Chip, count, Figures, Meter, Page, Some } from "../parts/layout.js";
import { Plan } from "../parts/plan.js";
import { Empty, FromClusters, Notice } from "../parts/states.js";

/** How long typing must rest before the text is checked. */
const REST_MS = 250;

/** The last edit outlives a visit to another view. */
const KEPT = "draft";

function starter(namespace: string | undefined): string {
  return `apiVersion: podmark.dev/v1
kind: ${namespace ? "MetadataPolicy" : "ClusterMetadataPolicy"}
metadata:
  name: team${namespace ? `\n  namespace: ${namespace}` : ""}
spec:
  derive:
    # The first source with a value wins.
    - label: team
      from:
        - owner: {label: team}
        - namespace: {label: team}
`;
}

const sum = <T,>(items: readonly T[], amount: (item: T) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

function Findings({ of: { findings, valid } }: { readonly of: Validation }): ReactNode {
  return (
    <>
      {findings.map(({ line, column, field, message, severity }) => (
        <Notice
          key={`${line}:${column} ${message}`}
          tone={severity === "Error" ? "bad" : "warn"}
          lead={`Line ${line}${field ? `, ${field}` : ""}`}
          text={message}
        />
      ))}
      {valid && <Badge tone="ok">No errors</Badge>}
    </>
  );
}

function Coverage({ plans }: { readonly plans: readonly PlanReply[] }): ReactNode {
  const keys = groupBy(
    plans.flatMap(({ coverage }) => coverage),
    ({ kind, map, key }) => [kind, map, key],
  );
  if (keys.length === 0) return <Empty title="It has a value for no object" />;
  return (
    <ul className="shares">
      {keys.map((same) => {
        const [{ kind, map, key }] = same;
        const total = (name: keyof Pick<KeyCoverage, "objects" | "before" | "after">): number =>
          sum(same, (each) => each[name]);
        const [objects, before, after] = [total("objects"), total("before"), total("after")];
        return (
          <li key={`${kind} ${map} ${key}`}>
            <span>
              {kind} {map.slice(0, -1)} <Chip>{key}</Chip>
            </span>
            <strong>
              {percent(before, objects)} to {percent(after, objects)}
            </strong>
            <Meter
              whole={objects}
              parts={[
                ["note", Math.min(before, after)],
                ["ok", after - before],
                ["bad", before - after],
              ]}
            />
            <small>
              {count(before)} of {count(objects)} have it now, and {count(after)} would.
            </small>
          </li>
        );
      })}
    </ul>
  );
}

function Outcome({ clusters }: Replies["try"]): ReactNode {
  const plans = answered(clusters).map(({ value }) => value);
  const reach = groupBy(
    plans.flatMap((plan) => plan.reach),
    ({ detail }) => detail,
  );
  const findings = sum(plans, ({ summary }) => summary.withFindings);
  const planned = sum(plans, ({ summary }) => summary.planned);
  return (
    <>
      <Figures
        of={[
          {
            name: "Would change",
            value: count(sum(plans, ({ summary }) => summary.toChange)),
            detail: `of ${plural(planned, "object")}`,
          },
          {
            name: "With findings",
            value: count(findings),
            detail: "not as it asks",
            tone: findings > 0 && "warn",
          },
          {
            name: "Side effects",
            value: count(reach.length),
            detail: "beyond the keys",
            tone: reach.length > 0 && "warn",
          },
        ]}
      />
      <Card title="Coverage">
        <Coverage plans={plans} />
      </Card>
      <Card
        title="Reach"
        about={
          reach.length === 0 && "No selector starts or stops matching, and nothing else is known to follow."
        }
      >
        <Some of={reach} step={10}>
          {(shown) =>
            shown.map((same) => (
              <Notice
                key={same[0].detail}
                tone="warn"
                lead={plural(
                  sum(same, ({ objects }) => objects),
                  "object",
                )}
                text={same[0].detail}
              />
            ))
          }
        </Some>
      </Card>
      <Card title="Plan">
        <Plan plans={answered(clusters)}>
          <Empty title="It would change nothing" />
        </Plan>
      </Card>
    </>
  );
}

function Workbench(): ReactNode {
  const filters = useFilters();
  const links = useLinks();
  const [text, setText] = useState(
    () => draftInAddress() ?? sessionStorage.getItem(KEPT) ?? starter(filters.namespace),
  );
  const [rested, setRested] = useState(text);
  // A plan reads every cluster, so it waits to be asked for.
  const [planned, setPlanned] = useState(text);
  const address = links.draft(text);
  useEffect(() => {
    const timer = setTimeout(() => {
      setRested(text);
      history.replaceState(null, "", address);
    }, REST_MS);
    return () => clearTimeout(timer);
  }, [text, address]);

  const check = useApi("validate", {}, { draft: rested, keep: true });
  const isValid = useApi("validate", {}, { draft: planned }).data?.valid;
  const plan = useApi("try", filters, { draft: planned, enabled: isValid === true });
  const isChecked = rested === text && !check.isPlaceholderData;
  return (
    <Page title="Try a policy" about="See what a policy would do. Nothing is applied.">
      <div className="split trial">
        <Card
          title="Draft"
          actions={
            <>
              <CopyButton text={text} />
              <button
                type="button"
                className="primary"
                aria-keyshortcuts="Control+Enter"
                onClick={() => setPlanned(text)}
              >
                <Icon name="play" /> Plan
              </button>
            </>
          }
        >
          <Editor
            initial={text}
            findings={isChecked ? check.data?.findings : undefined}
            onChange={(edited) => {
              setText(edited);
              sessionStorage.setItem(KEPT, edited);
            }}
            onSubmit={() => setPlanned(text)}
          />
          {check.error && <Notice tone="bad" lead="Error" text={check.error.message} />}
          {check.data && <Findings of={check.data} />}
        </Card>
        <div className="stack">
          {planned !== text && (
            <Notice
              tone="busy"
              lead="The draft has changed"
              text="press Plan or Ctrl+Enter to see what it does now"
            />
          )}
          {isValid === false ? (
            <Empty title="The draft has errors">Mend them, and press Plan.</Empty>
          ) : (
            <FromClusters query={plan}>{(data) => <Outcome {...data} />}</FromClusters>
          )}
        </div>
      </div>
    </Page>
  );
}

/** An address with another draft does not load the page again, so it starts the view afresh. */
export default function Try(): ReactNode {
  const [visit, setVisit] = useState(0);
  useEffect(() => {
    const next = (): void => setVisit((before) => before + 1);
    addEventListener("hashchange", next);
    return () => removeEventListener("hashchange", next);
  }, []);
  return <Workbench key={visit} />;
}
