import type { Ending } from "../admin/model.ts";

export type Tone = "good" | "bad" | "warn" | "info" | "quiet";

export const ENDINGS: Record<Ending, { label: string; tone: Tone }> = {
  ok: { label: "OK", tone: "good" },
  toolError: { label: "Tool error", tone: "bad" },
  timeout: { label: "Timeout", tone: "warn" },
  crashed: { label: "Crashed", tone: "bad" },
  denied: { label: "Denied", tone: "info" },
  other: { label: "Other", tone: "quiet" },
};

const NONE = "–";
const UNITS = [
  [86_400, "d"],
  [3600, "h"],
  [60, "min"],
] as const;

export const integer = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }).format;
export const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }).format;

export function count(n: number, noun: string): string {
  return `${integer(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function percent(part: number, total: number): string {
  if (total === 0) return NONE;
  return part > 0 && part < total / 1000 ? "<0.1%" : `${Number(((100 * part) / total).toFixed(1))}%`;
}

export function latency(ms: number | null | undefined): string {
  if (ms === null || ms === undefined) return NONE;
  return ms < 999.5 ? `${compact(Number(ms.toFixed(2)))} ms` : `${compact(ms / 1000)} s`;
}

export function span(ms: number): string {
  const seconds = Math.max(0, ms / 1000);
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** The time of day, with the date unless it is today's. */
export function moment(time: number): string {
  return day(time) === day(Date.now()) ? clock(time) : `${day(time)} ${clock(time)}`;
}
