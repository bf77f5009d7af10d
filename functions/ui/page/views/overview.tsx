import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Difference } from "../../../../shared/commands/fleet/status.js";
import type { ClusterOverview } from "../../../../shared/commands/ui/overview.js";
import type { Reading } from "../../../../shared/commands/ui/readings.js";
import { describeAge, plural, someOf } from "../../../../shared/core/words.js";
import { useFilters, useLinks } from "../address.js";
import { answered, useApi } from "../api.js";
import { Card, count, type Figure, Figures, Page, Some } from "../parts/layout.js";
import { driftOf, Progress, rankOf, type State, StateBadge, stateOf, sumOf } from "../parts/policy.js";
import { Empty, Loaded, Message, Notice, ReadAt, Warnings } from "../parts/states.js";
import { Matrix } from "./matrix.js";

type Cluster = Reading<ClusterOverview>;

function healthOf(reading: Cluster): State {
  if (reading.state === "Loading") return ["busy", "Connecting"];
  if (reading.state !== "Read") return ["bad", reading.state === "Failed" ? "Cannot be read" : "Unreachable"];
  const { watcher, notInForce, paused, needsAttention, differences } = reading.value;
  if (notInForce) return ["bad", "Uninstalled"];
  if (paused) return ["held", "Paused"];
  if (watcher === "None" || (watcher !== "Unknown" && !watcher.alive)) return ["bad", "Watcher down"];
  return needsAttention || differences.length > 0 ? ["warn", "Needs attention"] : ["ok", "Healthy"];
}

function watcherWords({ watcher }: ClusterOverview): string {
  if (typeof watcher === "string") return watcher === "None" ? "never seen" : "hidden from you";
  return `seen ${describeAge(watcher.renewedAt, Date.now())} ago${watcher.problem ? `, but ${watcher.problem}` : ""}`;
}

function differenceWords({ object, reason }: Difference): string {
  if (object.startsWith("Installation/")) return "its name or labels (unlike the Fleet file)";
  return `${object.replace(/^\w*Policy\//, "")} (${reason.toLowerCase()})`;
}

function Facts({ value }: { readonly value: ClusterOverview }): ReactNode {
  const { policies, rollout, differences, cluster } = value;
  const facts = {
    Policies: `${policies.filter(({ ready }) => ready).length} of ${policies.length} ready`,
    Watcher: watcherWords(value),
    Labels:
      cluster &&
      Object.entries(cluster.labels)
        .map((pair) => pair.join("="))
        .join(", "),
    Rollout: rollout && `${rollout.revision}, ${rollout.phase}`,
    Differs: someOf(differences.map(differenceWords), 5),
  };
  return (
    <>
      <Progress counts={sumOf(policies)} />
      <dl className="facts">
        {Object.entries(facts).map(
          ([name, text]) =>
            text && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
    </>
  );
}

function ClusterCard({ reading }: { readonly reading: Cluster }): ReactNode {
  const links = useLinks();
  const health = healthOf(reading);
  return (
    <li className="cluster" data-tone={health[0]}>
      <div className="heading">
        <h2>
          <Link href={links.view("/policies", { cluster: reading.cluster })}>{reading.cluster}</Link>
        </h2>
        <StateBadge state={health} />
      </div>
      {reading.state === "Read" ? (
        <Facts value={reading.value} />
      ) : (
        <p className="muted">
          <Message text={"error" in reading ? reading.error : "Waiting for its API server."} />
        </p>
      )}
    </li>
  );
}

function figuresOf(clusters: readonly Cluster[]): Figure[] {
  const values = answered(clusters).map(({ value }) => value);
  const policies = values.flatMap((value) => value.policies);
  const down = clusters.filter((each) => "error" in each).length;
  const troubled = policies.filter((policy) => ["bad", "warn"].includes(stateOf(policy)[0])).length;
  const counts = sumOf(policies);
  const held = policies.filter(({ reason }) => reason === "TooManyChanges").length;
  const paused = values.filter((value) => value.paused).length;
  return [
    {
      name: "Clusters",
      value: `${values.length} of ${clusters.length}`,
      detail: down > 0 ? `${down} could not be read` : "are connected",
      tone: down > 0 && "bad",
    },
    {
      name: "Policies ready",
      value: `${policies.filter(({ ready }) => ready).length} of ${policies.length}`,
      detail: troubled > 0 ? `${troubled} to look at` : "counted in each cluster",
      tone: troubled > 0 && "warn",
    },
    {
      name: "Drift",
      value: count(driftOf(counts)),
      detail: `of ${count(counts.matched)} matches of a policy`,
      tone: driftOf(counts) > 0 && "warn",
    },
    {
      name: "Brakes",
      value: count(held + paused),
      detail: `${plural(held, "policy", "policies")} held, ${plural(paused, "cluster")} paused`,
      tone: held + paused > 0 && "held",
    },
  ];
}

export function Overview(): ReactNode {
  const { cluster, namespace, label } = useFilters();
  const links = useLinks();
  return (
    <Page title="Overview" about="How far each policy is carried out, as podmark last reported it.">
      <Loaded query={useApi("overview", { cluster, namespace })}>
        {({ clusters }) => (
          <>
            <Warnings of={clusters} />
            {(label || namespace) && (
              <Notice
                tone="note"
                lead="Filters"
                text="a policy's counts are for all of its objects; open one to see those that pass the filters"
              />
            )}
            <Figures of={figuresOf(clusters)} />
            <Some of={clusters.toSorted((a, b) => rankOf(healthOf(a)) - rankOf(healthOf(b)))} step={6}>
              {(shown) => (
                <ul className="clusters" aria-label="Clusters">
                  {shown.map((reading) => (
                    <ClusterCard key={reading.cluster} reading={reading} />
                  ))}
                </ul>
              )}
            </Some>
            {answered(clusters).length > 0 && (
              <Card title="Policies by cluster" about="The objects that are in sync, of those that match.">
                <Matrix clusters={clusters}>
                  <Empty title="No policies yet">
                    See <Link href={links.view("/labels")}>which labels exist</Link>, or{" "}
                    <Link href={links.view("/try")}>try a policy</Link>.
                  </Empty>
                </Matrix>
              </Card>
            )}
            <ReadAt of={clusters} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
