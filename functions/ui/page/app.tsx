// The frame around every view: navigation, the filters and the theme.

import { lazy, type ReactNode, Suspense, useEffect, useRef } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useLinks, useParam } from "./address.js";
import { SettingsContext, useApi, useSettings } from "./api.js";
import { Choice, TextField } from "./parts/fields.js";
import { Icon, type IconName } from "./parts/icon.js";
import { Page } from "./parts/layout.js";
import { Boundary, Empty, Notice, Skeleton } from "./parts/states.js";
import { chooseTheme, useTheme } from "./theme.js";
import { Labels } from "./views/labels.js";
import { ObjectView } from "./views/object.js";
import { Objects } from "./views/objects.js";
import { Overview } from "./views/overview.js";
import { Policies } from "./views/policies.js";
import { Policy } from "./views/policy.js";

const Try = lazy(() => import("./views/try.js"));
const Cost = lazy(() => import("./views/cost.js"));

const VIEWS: readonly (readonly [path: string, name: string, icon: IconName])[] = [
  ["/", "Overview", "grid"],
  ["/policies", "Policies", "policy"],
  ["/objects", "Objects", "cube"],
  ["/try", "Try", "flask"],
  ["/labels", "Labels", "tag"],
  ["/cost", "Cost", "bars"],
];

function Navigation(): ReactNode {
  const [location] = useLocation();
  const links = useLinks();
  const section = `/${location.split("/")[1]}`;
  return (
    <nav aria-label="Views">
      {VIEWS.map(([path, name, icon]) => (
        <Link key={path} href={links.view(path)} aria-current={path === section ? "page" : undefined}>
          <Icon name={icon} />
          {name}
        </Link>
      ))}
    </nav>
  );
}

function ThemeButton(): ReactNode {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <button
      type="button"
      className="square"
      aria-label={`Use the ${other} theme`}
      onClick={() => chooseTheme(other)}
    >
      <Icon name={other === "dark" ? "moon" : "sun"} />
    </button>
  );
}

function Filters(): ReactNode {
  const { clusters, isFleet } = useSettings();
  const [cluster, setCluster] = useParam("cluster");
  const [namespace, setNamespace] = useParam("namespace");
  const [label, setLabel] = useParam("label");
  const options = [["", "All"] as const, ...clusters.map((name) => [name, name] as const)];
  return (
    <search className="filters" aria-label="Filters">
      {isFleet && <Choice label="Cluster" value={cluster} options={options} onChange={setCluster} />}
      <TextField label="Namespace" placeholder="All" value={namespace} onChange={setNamespace} />
      <TextField label="Label" placeholder="key=value" value={label} onChange={setLabel} />
    </search>
  );
}

function Views(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Overview} />
      <Route path="/policies" component={Policies} />
      <Route path="/policies/*">{({ "*": id }) => <Policy id={id} />}</Route>
      <Route path="/objects" component={Objects} />
      <Route path="/objects/:cluster/:namespace/:kind/:name">{(place) => <ObjectView {...place} />}</Route>
      <Route path="/try" component={Try} />
      <Route path="/labels" component={Labels} />
      <Route path="/cost" component={Cost} />
      <Page title="Not found">
        <Empty title="No view has this address">Choose one in the navigation.</Empty>
      </Page>
    </Switch>
  );
}

function Frame(): ReactNode {
  const { version, clusters, isFleet } = useSettings();
  const [location] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(location);
  // As after loading a page, the keyboard and screen readers start at the top of the new view.
  useEffect(() => {
    if (shown.current === location) return;
    shown.current = location;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [location]);
  return (
    <div className="frame">
      <header>
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the view
        </button>
        <div className="brand">
          <img src="/icon.svg" alt="" width="28" height="28" />
          <div>
            <strong>podmark</strong>
            <small>{isFleet ? `${clusters.length} clusters` : clusters[0]}</small>
          </div>
          <ThemeButton />
        </div>
        <Navigation />
        <p className="colophon">
          <Icon name="lock" /> Read-only, v{version}
        </p>
      </header>
      <div className="stage">
        <Filters />
        <main ref={main} tabIndex={-1}>
          <Boundary key={location}>
            <Suspense fallback={<Skeleton />}>
              <Views />
            </Suspense>
          </Boundary>
        </main>
      </div>
    </div>
  );
}

export function App(): ReactNode {
  const { data, error } = useApi("settings");
  if (data !== undefined) {
    return (
      <SettingsContext value={data}>
        <Frame />
      </SettingsContext>
    );
  }
  return (
    <main className="alone">
      <Page title="podmark">
        {error ? <Notice tone="bad" lead="No access" text={error.message} /> : <Skeleton />}
      </Page>
    </main>
  );
}
