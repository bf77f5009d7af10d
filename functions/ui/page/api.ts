// Asks podmark's own server, which is all that the page ever talks to.

import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { createContext, useContext } from "react";
import type { Reading } from "../../../shared/commands/ui/readings.js";
import type { Replies, Settings } from "../replies.js";
import { type Params, searchOf } from "./address.js";

const REFRESH_MS = 5000;
/** While a cluster has yet to answer. */
const HURRY_MS = 300;

const TOKEN = "token";

/** Moves the token out of the address. Storage belongs to one port, while a cookie would go to every port. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get(TOKEN);
  if (token === null) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

export async function ask<Path extends keyof Replies>(
  path: Path,
  params: Params,
  { draft, signal }: { readonly draft?: string; readonly signal?: AbortSignal } = {},
): Promise<Replies[Path]> {
  const response = await fetch(`/api/${path}${searchOf(params)}`, {
    method: draft === undefined ? "GET" : "POST",
    body: draft,
    headers: { authorization: `Bearer ${localStorage.getItem(TOKEN)}` },
    signal,
  }).catch(() => {
    throw new Error("podmark does not answer; check that `podmark ui` is still running");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

interface Options {
  readonly draft?: string;
  readonly enabled?: boolean;
  /** Go on showing the last reply while one for other parameters is on its way. */
  readonly keep?: boolean;
}

function isAwaited(reply: object = {}): boolean {
  return Object.values(reply).some(
    (part) => Array.isArray(part) && part.some((each) => each.state === "Loading"),
  );
}

export function useApi<Path extends keyof Replies>(
  path: Path,
  params: Params = {},
  { draft, enabled, keep }: Options = {},
): UseQueryResult<Replies[Path]> {
  return useQuery<Replies[Path]>({
    queryKey: [path, params, draft],
    queryFn: ({ signal }) => ask(path, params, { draft, signal }),
    refetchInterval: ({ state }) => (!state.error && isAwaited(state.data) ? HURRY_MS : REFRESH_MS),
    placeholderData: keep ? keepPreviousData : undefined,
    enabled,
  });
}

export type Named<T> = T & { readonly cluster: string };

/** The clusters that have answered, each with its name. */
export function answered<T>(readings: readonly Reading<T>[]): Named<{ readonly value: T }>[] {
  return readings.filter((each) => each.state === "Read");
}

export const SettingsContext = createContext<Settings>({ version: "", clusters: [], hasArchive: false });

export function useSettings(): Settings & { readonly isFleet: boolean } {
  const settings = useContext(SettingsContext);
  return { ...settings, isFleet: settings.clusters.length > 1 };
}
