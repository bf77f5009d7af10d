// A plan, workload by workload, in the lines that `podmark plan` prints.

import type { ReactNode } from "react";
import { Link } from "wouter";
import { plural } from "../../../../shared/core/words.js";
import type { Line } from "../../../cli/output.js";
import type { PlanReply, Workload } from "../../replies.js";
import { useLinks } from "../address.js";
import { type Named, useSettings } from "../api.js";
import { Some } from "./layout.js";

function Lines({ of: lines }: { readonly of: readonly Line[] }): ReactNode {
  return (
    <ul className="lines">
      {[...new Map(lines.map((line) => [JSON.stringify(line), [line].flat()]))].map(([id, spans]) => (
        <li key={id}>
          {spans.map((span) =>
            typeof span === "string" ? (
              span
            ) : (
              <bdi key={span.text} data-colour={span.colour}>
                {span.text}
              </bdi>
            ),
          )}
        </li>
      ))}
    </ul>
  );
}

function Block({ cluster, namespace, title, aside, lines, objects }: Named<Workload>): ReactNode {
  const links = useLinks();
  const place = [useSettings().isFleet && cluster, namespace].filter(Boolean).join(" / ");
  return (
    <li>
      <div className="row">
        <h3>{title}</h3>
        <span className="muted">{[place, aside].filter(Boolean).join(" · ")}</span>
      </div>
      <Lines of={lines} />
      <div className="row small">
        {objects.map((object) => (
          <Link key={`${object.kind}/${object.name}`} href={links.object(cluster, object)}>
            {object.name}
          </Link>
        ))}
      </div>
    </li>
  );
}

export function Plan({
  plans,
  children: none,
}: {
  readonly plans: readonly Named<{ readonly value: PlanReply }>[];
  readonly children: ReactNode;
}): ReactNode {
  const { isFleet } = useSettings();
  const workloads = plans.flatMap(({ cluster, value }) =>
    value.workloads.map((each) => ({ cluster, ...each })),
  );
  const general = plans.flatMap(({ cluster, value }) =>
    value.general.map((line) => [isFleet ? `${cluster}: ` : "", line].flat()),
  );
  const omitted = plans.reduce((sum, { value }) => sum + value.omitted, 0);
  if (workloads.length + general.length === 0) return none;
  return (
    <>
      {general.length > 0 && <Lines of={general} />}
      <Some of={workloads} step={20}>
        {(shown) => (
          <ul className="blocks">
            {shown.map((each) => (
              <Block key={`${each.cluster} ${each.namespace} ${each.title}`} {...each} />
            ))}
          </ul>
        )}
      </Some>
      {omitted > 0 && (
        <p className="muted">{plural(omitted, "more workload")} left out; choose a namespace.</p>
      )}
    </>
  );
}
