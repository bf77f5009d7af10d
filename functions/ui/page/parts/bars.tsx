// Stacked bars. A table with the same figures always goes with them.

import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  LinearScale,
  Tooltip,
} from "chart.js";
import { type ReactNode, useEffect, useRef } from "react";
import { shorten } from "../../../../shared/core/words.js";
import { useTheme } from "../theme.js";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

/** The style sheet has this many colours for values, and this many shades of one more for clusters. */
export const COLOURS = 6;
export const SHADES = 4;

export interface Series {
  readonly name: string;
  readonly colour: string;
  readonly amounts: readonly number[];
}

interface BarsProps {
  readonly label: string;
  /** Each is one or more lines. */
  readonly categories: readonly (readonly string[])[];
  readonly series: readonly Series[];
  readonly isHorizontal?: boolean;
}

function configure(
  { categories, series, isHorizontal }: BarsProps,
  style: CSSStyleDeclaration,
): ChartConfiguration<"bar"> {
  const token = (name: string): string => style.getPropertyValue(`--${name}`);
  const font = { family: style.fontFamily, size: 12 };
  const axis = { stacked: true, border: { display: false }, ticks: { color: token("muted"), font } };
  const names = {
    ...axis,
    grid: { display: false },
    ticks: { ...axis.ticks, autoSkip: false, maxRotation: 0 },
  };
  const amounts = { ...axis, grid: { color: token("line") }, ticks: { ...axis.ticks, maxTicksLimit: 6 } };
  return {
    type: "bar",
    data: {
      labels: categories.map((lines) => lines.map((line) => shorten(line, 22))),
      datasets: series.map(({ name, colour, amounts }) => ({
        label: name,
        data: [...amounts],
        backgroundColor: token(`series-${colour}`),
        borderRadius: 3,
        maxBarThickness: isHorizontal ? 20 : 56,
      })),
    },
    options: {
      indexAxis: isHorizontal ? "y" : "x",
      animation: false,
      maintainAspectRatio: false,
      locale: "en-US",
      interaction: { mode: "index", axis: isHorizontal ? "y" : "x", intersect: false },
      scales: isHorizontal ? { x: amounts, y: names } : { x: names, y: amounts },
      plugins: { tooltip: { titleFont: font, bodyFont: font, padding: 10, filter: ({ raw }) => raw !== 0 } },
    },
  };
}

export function Bars(props: BarsProps): ReactNode {
  const { label, categories, series, isHorizontal } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  // A canvas does not follow the style sheet, and is drawn anew only when its picture would differ.
  const picture = JSON.stringify([props, useTheme()]);
  useEffect(() => {
    if (canvas.current === null) return;
    const chart = new Chart(
      canvas.current,
      configure(JSON.parse(picture)[0], getComputedStyle(canvas.current)),
    );
    return () => chart.destroy();
  }, [picture]);
  return (
    <figure className="bars">
      <div style={{ height: isHorizontal ? 40 + 32 * categories.length : 260 }}>
        <canvas ref={canvas} role="img" aria-label={label} />
      </div>
      <figcaption className="row">
        {series.map(({ name, colour }) => (
          <span key={name}>
            <i style={{ background: `var(--series-${colour})` }} /> {name}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
