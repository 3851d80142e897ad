import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { clock, day, type Tone } from "../format.ts";

const HEIGHT = 150;
const DAY_MS = 86_400_000;
const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;

export interface Plot {
  time: number[];
  lines: {
    label: string;
    colour: Tone | "accent";
    values: (number | null)[];
    total: string;
    filled?: boolean;
  }[];
  format(value: number): string;
  /** Keeps one outlier from flattening the rest. */
  logarithmic?: boolean;
}

type Props = Plot & { onPoint(index: number): void };

/** Read at each drawing, so that the canvas follows the colour scheme. */
function token(name: string, alpha = ""): () => string {
  return () => getComputedStyle(document.body).getPropertyValue(`--${name}`) + alpha;
}

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, line: number): number[] {
  const has = (at: number): boolean => typeof plot.data[line]?.[at] === "number";
  return Array.from(plot.data[0].keys()).filter((at) => has(at) && !has(at - 1) && !has(at + 1));
}

const fromZero: uPlot.Range.Function = (_plot, _least, most) => [0, most ? most * 1.1 : 1];
const wholePowers: uPlot.Range.Function = (_plot, least, most) => [Math.floor(least ?? 0), Math.floor(most ?? 0) + 1];

function dataOf({ time, lines, logarithmic }: Plot): uPlot.AlignedData {
  const power = (value: number | null): number | null => (value ? Math.log10(value) : null);
  return [time, ...lines.map(({ values }) => (logarithmic ? values.map(power) : values))];
}

function optionsOf({ lines, format, logarithmic, onPoint }: Props, width: number): uPlot.Options {
  const axis = { stroke: token("muted"), font: FONT, ticks: { show: false } };
  const times: uPlot.Axis.Values = (_plot, ticks, _axis, _space, step) =>
    ticks.map((tick) => (step >= DAY_MS ? day(tick) : clock(tick).slice(0, step < 60_000 ? 8 : 5)));
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { y: { range: logarithmic ? wholePowers : fromZero } },
    axes: [
      { ...axis, size: 26, gap: 8, space: 48, grid: { show: false }, values: times },
      {
        ...axis,
        size: 50,
        space: 26,
        grid: { stroke: token("line"), width: 1 },
        ...(logarithmic && { incrs: [1, 2, 3] }),
        values: (_, ticks) => ticks.map((tick) => format(logarithmic ? 10 ** tick : tick)),
      },
    ],
    series: [
      {},
      ...lines.map(({ colour, filled }) => ({
        stroke: token(colour),
        fill: filled ? token(colour, "1c") : undefined,
        width: 1.5,
        points: { show: false, size: 4, fill: token(colour), filter: lonePoints },
      })),
    ],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? -1)] },
  };
}

export function Chart(props: Props): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const chart = new uPlot(optionsOf(props, element.clientWidth), undefined, element);
    const sizes = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    sizes.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => chart.redraw();
    plot.current = chart;
    return () => {
      scheme.onchange = null;
      sizes.disconnect();
      chart.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(dataOf(props)), [props.lines]);
  return <div ref={box} class="chart" aria-hidden="true" />;
}
