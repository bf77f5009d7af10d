// All that a view shows follows from its address, so that it can be reloaded and passed on.

import { useSearchParams } from "wouter";
import type { Address } from "../../../shared/commands/ui/objects.js";

export type Params = Readonly<Record<string, string | undefined>>;

export function searchOf(params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export function useParam(name: string): readonly [string | undefined, (value: string) => void] {
  const [params] = useSearchParams();
  function set(value: string): void {
    const next = { ...Object.fromEntries(new URLSearchParams(location.search)), [name]: value };
    history.replaceState(null, "", location.pathname + searchOf(next) + location.hash);
  }
  return [params.get(name) || undefined, set];
}

/** They stay from one view to the next. */
export function useFilters(): Params {
  const [[cluster], [namespace], [label]] = [useParam("cluster"), useParam("namespace"), useParam("label")];
  return { cluster, namespace, label };
}

/** Stands for no namespace in an object's path. */
export const CLUSTER_SCOPE = "-";

interface Links {
  view(path: string, params?: Params): string;
  policy(id: string): string;
  object(cluster: string, address: Address): string;
  /** The draft is in the fragment, which is never sent. */
  draft(yaml: string): string;
}

export function useLinks(): Links {
  const filters = useFilters();
  const view = (path: string, params: Params = {}): string => path + searchOf({ ...filters, ...params });
  return {
    view,
    policy: (id) => view(`/policies/${id}`),
    object: (cluster, { namespace = CLUSTER_SCOPE, kind, name }) =>
      view(`/objects/${[cluster, namespace, kind, name].map(encodeURIComponent).join("/")}`),
    draft: (draft) => `${view("/try")}#${new URLSearchParams({ draft })}`,
  };
}

export function draftInAddress(): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get("draft") ?? undefined;
}
