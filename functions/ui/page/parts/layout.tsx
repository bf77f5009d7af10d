// The pieces that views are laid out with.

import { type ReactNode, useState } from "react";
import { shorten } from "../../../../shared/core/words.js";
import { Icon } from "./icon.js";

/** Each has a colour and an icon of its own, so that no state is told by colour alone. */
export type Tone = "ok" | "warn" | "bad" | "busy" | "held" | "quiet" | "note";

interface Parent {
  readonly children?: ReactNode;
}

interface Titled extends Parent {
  readonly title: string;
  readonly about?: ReactNode;
  readonly actions?: ReactNode;
}

export const count = (number: number): string => number.toLocaleString("en-US");

export function Page({ title, about, actions, children }: Titled): ReactNode {
  return (
    <>
      <title>{`${title} - podmark`}</title>
      <div className="heading">
        <div>
          <h1>{title}</h1>
          {about && <p>{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, about, actions, children }: Titled): ReactNode {
  return (
    <section className="card" aria-label={title}>
      <div className="heading">
        <div>
          <h2>{title}</h2>
          {about && <p>{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Parent & { readonly tone: Tone }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

/** A key, a value or a selector. It is isolated, so that a character in it cannot turn the text around it. */
export function Chip({ children: text }: { readonly children: string }): ReactNode {
  return <bdi className="chip">{text === "" ? '""' : shorten(text, 300)}</bdi>;
}

export interface Figure {
  readonly name: string;
  readonly value: string;
  readonly detail?: string;
  readonly tone?: Tone | false;
}

export function Figures({ of }: { readonly of: readonly Figure[] }): ReactNode {
  return (
    <dl className="figures">
      {of.map(({ name, value, detail, tone }) => (
        <div key={name} data-tone={tone || undefined}>
          <dt>
            {name}
            {tone && <Icon name={tone} />}
          </dt>
          <dd>
            <strong>{value}</strong>
            <small>{detail}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Parts of a whole. It only illustrates figures that stand beside it. */
export function Meter({
  parts,
  whole,
}: {
  readonly parts: readonly (readonly [Tone, number])[];
  readonly whole: number;
}): ReactNode {
  return (
    <span className="meter" aria-hidden="true">
      {parts.map(
        ([tone, size]) =>
          size > 0 && <i key={tone} data-tone={tone} style={{ width: `${(100 * size) / whole}%` }} />,
      )}
    </span>
  );
}

/** What is too wide for a phone scrolls by itself, also with the arrow keys. */
export function Scroller({ label, children }: Parent & { readonly label: string }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari does not focus a scrolling box by itself.
    <section className="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

interface TableProps extends Parent {
  readonly label: string;
  /** One that starts with `#` is a column of figures. */
  readonly columns: readonly string[];
  /** Its cells explain themselves, so on a phone they go below one another. */
  readonly isProse?: boolean;
}

export function Table({ label, columns, isProse, children }: TableProps): ReactNode {
  return (
    <Scroller label={`Table of ${label}`}>
      <table className={isProse ? "prose" : undefined}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" className={column.startsWith("#") ? "figure" : undefined}>
                {column.replace(/^#/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </Scroller>
  );
}

interface SomeProps<T> {
  readonly of: readonly T[];
  readonly step?: number;
  children(shown: readonly T[]): ReactNode;
}

/** The start of a long list, and a button for more. */
export function Some<T>({ of: items, step = 25, children }: SomeProps<T>): ReactNode {
  const [limit, setLimit] = useState(step);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <button type="button" className="more" onClick={() => setLimit(limit * 2)}>
          Show more ({count(items.length - limit)} left)
        </button>
      )}
    </>
  );
}
