// What a view shows while it loads, when it has nothing, and when something is wrong.

import type { UseQueryResult } from "@tanstack/react-query";
import { Component, type ReactNode } from "react";
import type { Reading } from "../../../../shared/commands/ui/readings.js";
import { groupBy } from "../../../../shared/core/group.js";
import { plural, someOf } from "../../../../shared/core/words.js";
import type { ByCluster, Warned } from "../../replies.js";
import { answered, useSettings } from "../api.js";
import { Icon } from "./icon.js";
import type { Tone } from "./layout.js";

/** More would push the view itself off the screen. */
const MAX_NOTICES = 2;

/** podmark's messages put a command to run between backticks. */
export function Message({ text }: { readonly text: string }): ReactNode {
  const [before, command, after = ""] = text.split(/`((?:podmark|kubectl) [^`]*)`(.*)/s);
  if (command === undefined) return text;
  return (
    <>
      {before}
      <code>{command}</code>
      <Message text={after} />
    </>
  );
}

interface NoticeProps {
  readonly tone: Tone;
  readonly lead: string;
  readonly text: string;
}

export function Notice({ tone, lead, text }: NoticeProps): ReactNode {
  return (
    <p className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone} />
      <span>
        <strong>{lead}:</strong> <Message text={text} />
      </span>
    </p>
  );
}

export function Skeleton(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({
  title,
  children,
}: {
  readonly title: string;
  readonly children?: ReactNode;
}): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

interface WarningsProps {
  readonly of: readonly Reading<Partial<Warned> | null>[];
  readonly tone?: Tone;
}

export function Warnings({ of, tone = "note" }: WarningsProps): ReactNode {
  const { isFleet } = useSettings();
  const all = answered(of).flatMap(
    ({ cluster, value }) => value?.warnings?.map((text) => ({ cluster, text })) ?? [],
  );
  const notices = groupBy(all, ({ text }) => text).map((same) => (
    <Notice
      key={same[0].text}
      tone={tone}
      lead={isFleet ? someOf(same.map(({ cluster }) => cluster)) : "Note"}
      text={same[0].text}
    />
  ));
  if (notices.length <= MAX_NOTICES) return notices;
  return (
    <>
      {notices[0]}
      <details>
        <summary>{plural(notices.length - 1, tone === "note" ? "more note" : "more warning")}</summary>
        <div className="stack">{notices.slice(1)}</div>
      </details>
    </>
  );
}

/** The clusters that are in none of the figures. */
export function Absences({ of }: { readonly of: readonly Reading<unknown>[] }): ReactNode {
  const loading = of.filter(({ state }) => state === "Loading").map(({ cluster }) => cluster);
  const failed = of.filter((each) => "error" in each);
  return (
    <>
      {groupBy(failed, ({ state, error }) => [state, error]).map((same) => {
        const [{ cluster, state, error }] = same;
        const names = someOf(same.map((each) => each.cluster));
        const lead =
          state === "Failed" ? `Error in ${names}` : `${names} ${same.length > 1 ? "are" : "is"} unreachable`;
        return <Notice key={cluster} tone="bad" lead={lead} text={error} />;
      })}
      {loading.length > 0 && loading.length < of.length && (
        <Notice tone="busy" lead="Still reading" text={someOf(loading)} />
      )}
    </>
  );
}

/** A large cluster is read less often, so a view says how old its oldest part is. */
export function ReadAt({ of }: { readonly of: readonly Reading<unknown>[] }): ReactNode {
  const [oldest] = of.flatMap((each) => ("time" in each ? each.time : [])).sort();
  return oldest && <small>Read at {new Date(oldest).toLocaleTimeString()}. This refreshes by itself.</small>;
}

interface LoadedProps<T> {
  readonly query: UseQueryResult<T>;
  children(data: T): ReactNode;
}

/** After an error, the last reply stays on the screen, and is marked as old. */
export function Loaded<T>({ query: { data, error }, children }: LoadedProps<T>): ReactNode {
  return (
    <>
      {error && <Notice tone="bad" lead={data ? "This may be out of date" : "Error"} text={error.message} />}
      {data === undefined ? !error && <Skeleton /> : children(data)}
    </>
  );
}

/** Shows the view once one cluster has answered, and says which have not. */
export function FromClusters<T extends ByCluster<object | null>>({
  query,
  tone,
  children,
}: LoadedProps<T> & Pick<WarningsProps, "tone">): ReactNode {
  return (
    <Loaded query={query}>
      {(data) => {
        const states = new Set(data.clusters.map(({ state }) => state));
        return (
          <>
            <Absences of={data.clusters} />
            <Warnings of={data.clusters} tone={tone} />
            {states.has("Read") ? children(data) : states.has("Loading") && <Skeleton />}
          </>
        );
      }}
    </Loaded>
  );
}

/** Without it, a view that throws, or whose code cannot be fetched, leaves a blank page. */
export class Boundary extends Component<{ readonly children: ReactNode }, { readonly error?: Error }> {
  override state: { readonly error?: Error } = {};

  static getDerivedStateFromError(error: Error): object {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (error === undefined) return this.props.children;
    const text = `${error.message}. Check that \`podmark ui\` is still running, and reload the page`;
    return <Notice tone="bad" lead="This view failed" text={text} />;
  }
}
