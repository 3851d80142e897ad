// The files of an audit folder, and their headers.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { readBytes, unlessMissing } from "../util/line-files.ts";

export const FORMAT_VERSION = 1;

const NAME = /^(\d{8}T\d{6}Z-[\da-f]{8})-(\d{6,})\.jsonl$/;
/** A damaged time could sort after every bound, and so end a reading early. */
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
const HEADER_BYTES = 4096;

export interface AuditRecord {
  seq: number;
  /** In UTC, always of one length, so that times compare as text. */
  time: string;
  type: string;
  [field: string]: unknown;
}

export interface Header extends AuditRecord {
  version: number;
  series: string;
  part: number;
  algorithm: string;
  keyId?: string;
  configPath?: string;
  previous: string;
  previousOpened?: string;
}

export interface Part {
  series: string;
  number: number;
  path: string;
}

export function partPath(dir: string, series: string, number: number): string {
  return join(dir, `${series}-${String(number).padStart(6, "0")}.jsonl`);
}

/** When a series began, to the second. None of its records is older. */
export function startOf(series: string): string {
  return series.replace(/^(....)(..)(..T..)(..)(..)Z.*/, "$1-$2-$3:$4:$5.000Z");
}

/** Each series' parts in order, oldest series first. */
export async function listSeries(dir: string): Promise<Map<string, Part[]>> {
  const all = new Map<string, Part[]>();
  for (const name of ((await readdir(dir).catch(unlessMissing)) ?? []).sort()) {
    const [, series, number] = NAME.exec(name) ?? [];
    if (!series) continue;
    all.getOrInsert(series, []).push({ series, number: Number(number), path: join(dir, name) });
  }
  return all;
}

export function parseRecord(line: string): AuditRecord | undefined {
  try {
    const record = JSON.parse(line);
    const whole = typeof record.seq === "number" && typeof record.time === "string" && typeof record.type === "string";
    return whole && TIME.test(record.time) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** A scalar field, for a message. An edited file may hold an object there, which need not convert to text. */
export function fieldText(value: unknown): string {
  return typeof value === "object" ? "(unreadable)" : String(value);
}

export function parseHeader(line: string): Header | undefined {
  const record = parseRecord(line);
  return record?.type === "header" ? (record as Header) : undefined;
}

/** Undefined while it is still being written. */
export async function firstLine({ path }: Part): Promise<string | undefined> {
  const bytes = await readBytes(path, 0, HEADER_BYTES);
  const isWhole = bytes.includes("\n") || bytes.length === HEADER_BYTES;
  return isWhole ? bytes.toString().split("\n", 1)[0] : undefined;
}

export async function readHeader(part: Part): Promise<Header | undefined> {
  return parseHeader((await firstLine(part)) ?? "");
}

/** The strings of a field that should be a list of them. */
export function textsIn(field: unknown): string[] {
  return Array.isArray(field) ? field.filter((item) => typeof item === "string") : [];
}
