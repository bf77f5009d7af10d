// What `history` finds in the archive for one object, newest first.

import type { ReactNode } from "react";
import type { History, HistoryChange, TimelineEntry } from "../../../../shared/commands/history/history.js";
import type { Address } from "../../../../shared/commands/ui/objects.js";
import { compareText } from "../../../../shared/core/object/object.js";
import { plural } from "../../../../shared/core/words.js";
import { causesOf, circumstancesOf } from "../../../cli/views/history-words.js";
import { useParam } from "../address.js";
import { answered, type Named, useApi, useSettings } from "../api.js";
import { Choice } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Badge, Card, Chip, Some, type Tone } from "../parts/layout.js";
import { Empty, FromClusters, Message, Notice } from "../parts/states.js";

const PERIODS = [
  ["1", "Last day"],
  ["7", "Last 7 days"],
  ["", "Last 30 days"],
  ["366", "Last year"],
] as const;

const TONES: Readonly<Record<TimelineEntry["outcome"], Tone>> = {
  Patched: "ok",
  Unchanged: "quiet",
  Gone: "quiet",
  Denied: "bad",
  Failed: "bad",
};

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

const Value = ({ of }: { readonly of?: string }): ReactNode =>
  of === undefined ? <span className="muted">none</span> : <Chip>{of}</Chip>;

function Change({ change }: { readonly change: HistoryChange }): ReactNode {
  const { key, action, old, why, detail } = change;
  return (
    <li>
      {key !== undefined && (
        <span className="row">
          <strong>{key}</strong>
          <Value of={old} />
          {action !== "None" && (
            <>
              <span role="img" aria-label="became">
                <Icon name="arrow" />
              </span>
              <Value of={change.new} />
            </>
          )}
        </span>
      )}
      {why && <span>Why: {why}</span>}
      <small>{[circumstancesOf(change), detail].filter(Boolean).join(": ")}</small>
    </li>
  );
}

function Entries({ history: { objects, omitted, archive } }: { readonly history: History }): ReactNode {
  const entries = objects
    .flatMap(({ timeline, ...of }) => timeline.map((entry) => ({ ...entry, of })))
    .sort((a, b) => compareText(b.time, a.time));
  const [damage] = archive.damage;
  return (
    <>
      {damage && (
        <Notice
          tone="warn"
          lead={`${plural(archive.damaged, "part")} of the archive could not be read`}
          text={`${damage.file}: ${damage.detail}`}
        />
      )}
      {omitted > 0 && (
        <Notice
          tone="note"
          lead="Note"
          text={`${plural(omitted, "older decision")} left out; \`podmark history --until\` shows them`}
        />
      )}
      {entries.length === 0 && (
        <Empty title="Nothing is recorded in this time">
          A decision is recorded only if a policy led podmark to look.
        </Empty>
      )}
      <Some of={entries}>
        {(shown) => (
          <ol className="timeline">
            {shown.map((entry) => (
              <li key={entry.decision} data-tone={TONES[entry.outcome]}>
                <div className="row">
                  <Badge tone={TONES[entry.outcome]}>{entry.outcome}</Badge>
                  <time dateTime={entry.time}>{TIME.format(new Date(entry.time))}</time>
                  <span className="muted">
                    {objects.length > 1 &&
                      `${entry.of.object} in ${entry.of.cluster}, uid ${entry.of.uid?.slice(0, 8)}; `}
                    {entry.events.length > 0 && `cause: ${causesOf(entry)}`}
                  </span>
                </div>
                <ul>
                  {entry.changes.map((change) => (
                    <Change
                      key={`${change.map} ${change.key} ${change.policy} ${change.detail}`}
                      change={change}
                    />
                  ))}
                  {entry.error && <li>{entry.error}</li>}
                </ul>
              </li>
            ))}
          </ol>
        )}
      </Some>
    </>
  );
}

export function Timeline(address: Named<Address>): ReactNode {
  const { hasArchive } = useSettings();
  const [days, setDays] = useParam("days");
  const query = useApi("history", { ...address, days }, { enabled: hasArchive });
  return (
    <Card
      title="Timeline"
      about="What podmark decided about it and what it owns, newest first."
      actions={hasArchive && <Choice label="Period" value={days} options={PERIODS} onChange={setDays} />}
    >
      {hasArchive ? (
        <FromClusters query={query}>
          {({ clusters }) =>
            answered(clusters).map(({ cluster, value }) => <Entries key={cluster} history={value} />)
          }
        </FromClusters>
      ) : (
        <Empty title="No archive">
          <Message text="Record one with `podmark run --archive DIR`, and start `podmark ui --archive DIR`." />
        </Empty>
      )}
    </Card>
  );
}
