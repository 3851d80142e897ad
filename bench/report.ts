import { arch, availableParallelism, cpus, totalmem, type } from "node:os";
import type { Contender, Figures, Schedule } from "./compare.ts";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

export const mib = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
export const ms = (millis: number): string => `${threeDigits(millis)} ms`;

export function hardware(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}, ${type()} ${arch()}, Node ${process.version}.`;
}

/** The hardware, and a Markdown table of named figures. */
export function table(rows: (string | number)[][]): string {
  return `${hardware()}\n\n${columns(["Figure", "Value"], rows)}`;
}

/** A Markdown table with a name and then figures in each row. */
export function columns(titles: string[], rows: (string | number)[][]): string {
  const rule = titles.map((_, at) => (at === 0 ? "---" : "--:"));
  return [titles, rule, ...rows].map((row) => line(row.map(String))).join("\n");
}

/** The hardware, the schedule and the head of the Markdown table. */
export function heading({ rounds, seconds, warmup }: Schedule, baseline: string): string {
  const labels = ["Client to server", "Workload", "Subject"];
  const figures = ["CPU µs/call", `Of ${baseline}`, "Of bare relay", "Busy", "Calls/s", "p50 ms", "p99 ms", "RSS MiB"];
  return [
    hardware(),
    `Medians of ${rounds} rounds of ${seconds} s, after ${warmup} s of warm-up.`,
    "",
    line([...labels, ...figures]),
    line([...labels.map(() => "---"), ...figures.map(() => "--:")]),
  ].join("\n");
}

export function row(
  labels: string[],
  contender: Contender,
  figures: Figures,
  baselines: (Figures | undefined)[],
): string {
  const ofGateway = (cell: string): string => (contender.subject.isGateway ? cell : "");
  return line([
    ...labels,
    contender.title,
    ofGateway(threeDigits(figures.cpuMicros)),
    ...baselines.map((baseline) => ofGateway(baseline ? fraction(figures.cpuMicros / baseline.cpuMicros) : "")),
    ofGateway(`${Math.round(figures.busy * 100)}%`),
    threeDigits(figures.callsPerSecond),
    threeDigits(figures.p50Millis),
    threeDigits(figures.p99Millis),
    ofGateway(threeDigits(figures.residentBytes / 2 ** 20)),
  ]);
}

export function fraction(ratio: number): string {
  return ratio < 2 / 3 ? `1/${(1 / ratio).toFixed(1)}` : ratio.toFixed(2);
}

function line(cells: string[]): string {
  return `| ${cells.join(" | ")} |`;
}
