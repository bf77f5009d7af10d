import type { ReactNode } from "react";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

/** Strokes on a square of 24. */
const PATHS = {
  grid: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  policy: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  cube: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  flask: "M9 3h6M10 3v6L4.5 19a1.4 1.4 0 0 0 1.2 2h12.6a1.4 1.4 0 0 0 1.2-2L14 9V3M7 15h10",
  tag: "M3.5 3.5H12l9 9-8.5 8.5-9-9zM8 8h.01",
  bars: "M4 20h17M7 16v-5M12 16V5M17 16V8",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6L19 19M5 19l1.4-1.4M17.6 6.4L19 5",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 10l5 5 5-5M4 20h16",
  play: "M7 4l13 8-13 8z",
  arrow: "M4 12h16M14 6l6 6-6 6",
  ok: `${RING}M8 12.5l2.8 2.8L16 9.5`,
  warn: "M12 3.5L22 20H2zM12 10v4M12 17h.01",
  bad: `${RING}M9 9l6 6M15 9l-6 6`,
  busy: `${RING}M12 7v5l3 2`,
  held: `${RING}M10 9v6M14 9v6`,
  quiet: `${RING}M8 12h8`,
  note: `${RING}M12 11v5M12 8h.01`,
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { readonly name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
