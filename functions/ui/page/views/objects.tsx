import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { memo, type ReactNode, useMemo, useRef } from "react";
import { Link } from "wouter";
import type { ObjectRow, Search } from "../../../../shared/commands/ui/objects.js";
import { bareKind } from "../../../../shared/core/object/kind.js";
import { describeAge, plural } from "../../../../shared/core/words.js";
import type { Replies } from "../../replies.js";
import { useFilters, useLinks, useParam } from "../address.js";
import { answered, type Named, useApi, useSettings } from "../api.js";
import { Choice, TextField } from "../parts/fields.js";
import { Chip, count, Page } from "../parts/layout.js";
import { type State, StateBadge } from "../parts/policy.js";
import { Absences, Empty, Loaded, ReadAt, Skeleton, Warnings } from "../parts/states.js";

/** The style sheet gives every row this height. */
const ROW_PIXELS = 60;

export const OBJECT_STATES: Readonly<Record<NonNullable<Search["state"]>, State>> = {
  InSync: ["ok", "In sync"],
  Pending: ["busy", "Write pending"],
  Reported: ["warn", "Not as asked"],
  Unmanaged: ["quiet", "No policy"],
  NotInForce: ["quiet", "Not in force"],
  Recorded: ["note", "Archive only"],
};

type Row = Named<Omit<ObjectRow, "state"> & Required<Pick<Search, "state">>>;

function rowsOf({ clusters, archive }: Replies["objects"]): Row[] {
  return [
    ...answered(clusters).flatMap(({ cluster, value }) => value.rows.map((row) => ({ cluster, ...row }))),
    ...answered(archive).flatMap(({ cluster, value }) =>
      value.map((row): Row => {
        const workload = `last recorded ${describeAge(row.lastSeen, Date.now())} ago`;
        return { cluster, ...row, workload, state: "Recorded", keys: [] };
      }),
    ),
  ];
}

/** Scrolling renders the list again on every frame, and must pass over the rows that stay. */
const RowLink = memo(({ row }: { readonly row: Row }): ReactNode => {
  const place = [useSettings().isFleet && row.cluster, row.namespace].filter(Boolean).join(" / ");
  return (
    <Link href={useLinks().object(row.cluster, row)}>
      <span className="name">
        <strong>{row.name}</strong>
        <small>{[bareKind(row.kind), place, row.workload].filter(Boolean).join(" · ")}</small>
      </span>
      <span className="keys">
        {row.keys.map((pair) => (
          <Chip key={pair}>{pair}</Chip>
        ))}
      </span>
      <span className="state">
        <StateBadge state={OBJECT_STATES[row.state]} />
      </span>
    </Link>
  );
});

/** Only the rows in sight are in the document. */
function List({ rows }: { readonly rows: readonly Row[] }): ReactNode {
  const list = useRef<HTMLUListElement>(null);
  const scrollMargin = list.current?.offsetTop ?? 0;
  const virtual = useWindowVirtualizer({
    count: rows.length,
    estimateSize: () => ROW_PIXELS,
    overscan: 8,
    scrollMargin,
  });
  return (
    <ul ref={list} className="objects" aria-label="Objects" style={{ height: virtual.getTotalSize() }}>
      {virtual.getVirtualItems().map(({ index }) => {
        const row = rows[index] as Row;
        return (
          <li
            key={`${row.cluster} ${row.namespace} ${row.kind} ${row.name}`}
            style={{ top: index * ROW_PIXELS }}
            aria-setsize={rows.length}
            aria-posinset={index + 1}
          >
            <RowLink row={row} />
          </li>
        );
      })}
    </ul>
  );
}

function Results({ data }: { readonly data: Replies["objects"] }): ReactNode {
  const rows = useMemo(() => rowsOf(data), [data]);
  const unlisted = answered(data.clusters).reduce(
    (sum, { value }) => sum + value.total - value.rows.length,
    0,
  );
  const isLoading = [...data.clusters, ...data.archive].some(({ state }) => state === "Loading");
  if (rows.length === 0) {
    if (answered(data.clusters).length === 0) return isLoading && <Skeleton />;
    return (
      <Empty title="No object matches">The list has Pods, and the other kinds that policies target.</Empty>
    );
  }
  return (
    <>
      <p className="muted" role="status">
        {plural(rows.length + unlisted, "object")}
        {unlisted > 0 && `, of which ${count(rows.length)} are listed; search for the rest`}
      </p>
      <List rows={rows} />
    </>
  );
}

export function Objects(): ReactNode {
  const { hasArchive } = useSettings();
  const [q, setQ] = useParam("q");
  const [state, setState] = useParam("state");
  const offered = [
    "InSync",
    "Pending",
    "Reported",
    "Unmanaged",
    ...(hasArchive ? ["Recorded" as const] : []),
  ] as const;
  const options = [["", "Any"] as const, ...offered.map((each) => [each, OBJECT_STATES[each][1]] as const)];
  return (
    <Page
      title="Objects"
      about={`Pods and other targets${hasArchive ? ". A search also finds those that are gone." : "."}`}
    >
      <div className="controls grow">
        <TextField
          label="Search"
          placeholder="Name, namespace, workload or label"
          value={q}
          onChange={setQ}
          isLive
        />
        <Choice label="State" value={state} options={options} onChange={setState} />
      </div>
      <Loaded query={useApi("objects", { ...useFilters(), q, state }, { keep: true })}>
        {(data) => (
          <>
            <Absences of={data.clusters} />
            <Absences
              of={data.archive.map((each) => ({ ...each, cluster: `the archive of ${each.cluster}` }))}
            />
            <Warnings of={data.clusters} />
            <Results data={data} />
            <ReadAt of={data.clusters} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
