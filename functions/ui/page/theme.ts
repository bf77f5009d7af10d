// The system's theme, until the user chooses the other one.

import { useSyncExternalStore } from "react";

export type Theme = "light" | "dark";

const KEY = "theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();

const ofSystem = (): Theme => (prefersDark.matches ? "dark" : "light");
const current = (): Theme => (localStorage.getItem(KEY) as Theme | null) ?? ofSystem();

function apply(): void {
  document.documentElement.dataset.theme = current();
  for (const listener of listeners) listener();
}

export function followTheme(): void {
  prefersDark.addEventListener("change", apply);
  apply();
}

export function chooseTheme(theme: Theme): void {
  if (theme === ofSystem()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, theme);
  apply();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useTheme(): Theme {
  return useSyncExternalStore(subscribe, current);
}
