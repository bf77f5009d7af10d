import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { type KeyUse, type Missing, PLACES, type Scan } from "../../../../shared/commands/scan/types.js";
import { percent, plural } from "../../../../shared/core/words.js";
import { useFilters, useLinks } from "../address.js";
import { answered, ask, useApi } from "../api.js";
import { Icon } from "../parts/icon.js";
import { Card, Chip, count, Figures, Meter, Page, Some, Table } from "../parts/layout.js";
import { Empty, FromClusters, Notice, ReadAt } from "../parts/states.js";

const MAX_VALUES = 4;

function Spellings({
  scan: { spellings, pods },
  clusters,
}: {
  readonly scan: Scan;
  readonly clusters: string;
}): ReactNode {
  const { namespace } = useFilters();
  const links = useLinks();
  const [, navigate] = useLocation();
  const suggest = useMutation({
    mutationFn: (key: string) => ask("suggest", { key, namespace, cluster: clusters }),
  });
  if (spellings.length === 0) return <Empty title="Each key has one spelling" />;
  return (
    <Some of={spellings} step={5}>
      {(shown) => (
        <ul className="blocks">
          {shown.map(({ key, keys, values, couldCover }) => (
            <li key={key} className="heading">
              <div>
                <div className="row">
                  {keys.map((each) => (
                    <Chip key={`${each.map}/${each.key}`}>
                      {each.map === "labels" ? each.key : `${each.key} (annotation)`}
                    </Chip>
                  ))}
                </div>
                <small>
                  Together they could cover {percent(couldCover, pods)} of Pods.
                  {values.length > 0 && ` Values: ${values.map((same) => same.join(" = ")).join(", ")}.`}
                </small>
                {suggest.error && suggest.variables === key && (
                  <Notice tone="bad" lead="Error" text={suggest.error.message} />
                )}
              </div>
              <button
                type="button"
                disabled={suggest.isPending}
                onClick={() => suggest.mutate(key, { onSuccess: ({ yaml }) => navigate(links.draft(yaml)) })}
              >
                <Icon name="flask" />{" "}
                {suggest.isPending && suggest.variables === key ? "Writing a policy" : `Unify as ${key}`}
              </button>
            </li>
          ))}
        </ul>
      )}
    </Some>
  );
}

function KeyRow({ use, pods }: { readonly use: KeyUse; readonly pods: number }): ReactNode {
  const links = useLinks();
  const { map, key, places, couldCover, values } = use;
  return (
    <tr>
      <th scope="row">
        {map === "labels" ? <Link href={links.view("/cost", { by: key })}>{key}</Link> : key}
        {map !== "labels" && <small>annotation</small>}
      </th>
      <td>
        <span className="progress">
          <Meter
            whole={pods}
            parts={[
              ["note", places.pod],
              ["quiet", couldCover - places.pod],
            ]}
          />
          <small>
            {percent(places.pod, pods)}
            {couldCover > places.pod && `, could be ${percent(couldCover, pods)}`}
          </small>
        </span>
      </td>
      {PLACES.map((place) => (
        <td key={place} className={places[place] > 0 ? "figure" : "figure muted"}>
          {places[place] > 0 ? count(places[place]) : "-"}
        </td>
      ))}
      <td className="wide">
        <span className="row">
          {values.slice(0, MAX_VALUES).map(({ value }) => (
            <Chip key={value}>{value}</Chip>
          ))}
          {values.length > MAX_VALUES && <small>and more</small>}
        </span>
      </td>
    </tr>
  );
}

function MissingRow({
  missing: { map, key, pods, field, example },
}: {
  readonly missing: Missing;
}): ReactNode {
  return (
    <tr>
      <th scope="row">
        {key}
        {map !== "labels" && <small>annotation</small>}
      </th>
      <td className="figure">{count(pods)}</td>
      <td>{field ?? "metadata"}</td>
      <td className="wide">
        {example.owner}
        <small>{[example.cluster, example.namespace].filter(Boolean).join(" / ")}</small>
      </td>
    </tr>
  );
}

function Findings({ scan, clusters }: { readonly scan: Scan; readonly clusters: string }): ReactNode {
  const { pods, keys, spellings, missing, warnings } = scan;
  if (pods === 0) return <Empty title="No Pods here">Clear the filters to see more.</Empty>;
  return (
    <>
      {warnings.map((text) => (
        <Notice key={text} tone="note" lead="Note" text={text} />
      ))}
      <Figures
        of={[
          { name: "Keys", value: count(keys.length), detail: `for ${plural(pods, "Pod")}` },
          {
            name: "Spelled in several ways",
            value: count(spellings.length),
            detail: "keys or their values",
            tone: spellings.length > 0 && "warn",
          },
          { name: "Missing from Pods", value: count(missing.length), detail: "though an owner has them" },
        ]}
      />
      <Card title="Spellings" about="Keys, or values, that seem to mean the same.">
        <Spellings scan={scan} clusters={clusters} />
      </Card>
      <Card
        title="Keys"
        about="Each count is of Pods: those that have the key, or whose owner, template or Namespace has it."
      >
        <Some of={keys}>
          {(shown) => (
            <Table
              label="keys"
              columns={["Key", "Coverage", "#On Pods", "#Owners", "#Templates", "#Namespaces", "Values"]}
            >
              {shown.map((use) => (
                <KeyRow key={`${use.map}/${use.key}`} use={use} pods={pods} />
              ))}
            </Table>
          )}
        </Some>
      </Card>
      {missing.length > 0 && (
        <Card title="In an owner, but missing from its Pods">
          <Some of={missing} step={10}>
            {(shown) => (
              <Table label="missing keys" columns={["Key", "#Pods", "In", "Such as"]}>
                {shown.map((each) => (
                  <MissingRow key={`${each.kind} ${each.field} ${each.map} ${each.key}`} missing={each} />
                ))}
              </Table>
            )}
          </Some>
        </Card>
      )}
    </>
  );
}

export function Labels(): ReactNode {
  return (
    <Page title="Labels" about="Which keys exist on Pods, owners and Namespaces, and in what spellings.">
      <FromClusters query={useApi("scan", useFilters())}>
        {({ scan, clusters }) => (
          <>
            <Findings
              scan={scan}
              clusters={answered(clusters)
                .map(({ cluster }) => cluster)
                .join(",")}
            />
            <ReadAt of={clusters} />
          </>
        )}
      </FromClusters>
    </Page>
  );
}
