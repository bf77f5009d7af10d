// The owner chain as a picture, with each key at the object that it is taken from.

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ObjectDetail } from "../../../../shared/commands/ui/object.js";
import { bareKind } from "../../../../shared/core/object/kind.js";
import { useLinks } from "../address.js";
import { Icon } from "../parts/icon.js";
import { Chip } from "../parts/layout.js";

interface NodeProps {
  readonly kind: string;
  readonly name: string;
  readonly href?: string;
  readonly gives: readonly string[];
  readonly problem?: string;
}

function Node({ kind, name, href, gives, problem }: NodeProps): ReactNode {
  return (
    <div className="node">
      <small>{bareKind(kind)}</small>
      {href ? <Link href={href}>{name}</Link> : <strong>{name}</strong>}
      {problem && <small data-tone="warn">{problem}</small>}
      {gives.length > 0 && (
        <span className="gives">
          gives{" "}
          {gives.map((key) => (
            <Chip key={key}>{key}</Chip>
          ))}
        </span>
      )}
    </div>
  );
}

/** A key's source starts with `Kind/name` of the object that holds its value, or with `self`. */
const holderOf = (source = ""): string | undefined => /^(self|[A-Za-z]\w*\/\S+) /.exec(source)?.[1];

export function Owners({
  cluster,
  detail,
}: {
  readonly cluster: string;
  readonly detail: ObjectDetail;
}): ReactNode {
  const links = useLinks();
  const { object, owners, keys } = detail;
  const givenBy = (holder: string): string[] => [
    ...new Set(keys.filter(({ source }) => holderOf(source) === holder).map(({ key }) => key)),
  ];
  const chain = owners.map((owner) => ({ ...owner, id: `${bareKind(owner.kind)}/${owner.name}` })).reverse();
  const others = [...new Set(keys.flatMap(({ source }) => holderOf(source) ?? []))].filter(
    (holder) => holder !== "self" && !chain.some(({ id }) => id === holder),
  );
  return (
    <>
      <ol className="chain" aria-label="From the top owner down to the object">
        {chain.map(({ id, kind, name, unreadable }) => (
          <li key={id}>
            <Node
              kind={kind}
              name={name}
              href={
                unreadable ? undefined : links.object(cluster, { kind, name, namespace: object.namespace })
              }
              gives={givenBy(id)}
              problem={unreadable}
            />
            <span className="edge">
              owns <Icon name="arrow" />
            </span>
          </li>
        ))}
        <li aria-current="true">
          <Node {...object} gives={givenBy("self")} />
        </li>
      </ol>
      {others.length > 0 && (
        <ul className="chain aside" aria-label="Other sources">
          {others.map((holder) => {
            const [kind = "", name = ""] = holder.split("/");
            return (
              <li key={holder}>
                <Node kind={kind} name={name} gives={givenBy(holder)} />
              </li>
            );
          })}
        </ul>
      )}
    </>
  );
}
