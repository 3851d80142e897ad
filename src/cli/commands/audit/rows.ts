// How `audit query` and `audit tail` show an entry.
import type { Entry } from "../../../audit/reader.ts";
import { Json } from "../../../json/json.ts";
import { printable } from "../../../telemetry/printable.ts";
import { pad, widthOf } from "../../terminal.ts";

/** Gives the text for the next entries of one listing, with any heading that is due. */
export type Format = (entries: readonly Entry[]) => string;

/** The fields that have a column, or that only the chain needs. Any other goes under `details`. */
const PLACED = new Set(["seq", "time", "type", "hash", "caller", "server", "tool", "decision"]);
const HEADING = ["TIME", "TYPE", "WHO", "TOOL", "DECISION", "OUTCOME", "MS", "DETAILS"];
/** A caller can ask for a tool by any name. A longer one than this overruns its own row, and widens no other. */
const WIDEST = 100;

function targetOf({ server, tool }: Entry["record"]): string {
  return server && tool ? `${server}/${tool}` : text(tool ?? server);
}

function text(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

/** Values are taken from the line, where numbers have all their digits. */
function argumentsOf({ record, line }: Entry): string {
  if (record.values) return Json.scan(Buffer.from(line)).get("values")?.text ?? "";
  return Array.isArray(record.arguments) ? record.arguments.join(" ") : "";
}

function details({ record }: Entry): string {
  if (record.type === "call") return record.observed ? `observed=${text(record.observed)}` : "";
  const others = Object.entries(record).filter(([name]) => !PLACED.has(name));
  return others.map(([name, value]) => `${name}=${text(value)}`).join(" ");
}

const linesOf = (rows: string[]): string => rows.map((row) => `${row}\n`).join("");

function cellsOf(entry: Entry): string[] {
  const { record, result } = entry;
  const notes = record.type === "call" ? [`(${text(record.reason)})`, argumentsOf(entry)] : [];
  return [
    record.time,
    record.type,
    text(record.caller),
    targetOf(record),
    text(record.decision),
    text(result?.outcome),
    text(result?.durationMs),
    [...notes, details(entry)].filter(Boolean).join(" "),
  ].map(printable);
}

/** A listing may be endless, so the columns fit what has come so far. When they widen, the heading is repeated. */
export function tableFormat(least: readonly number[] = []): Format {
  let widths: number[] = [];
  return (entries) => {
    const rows = entries.map(cellsOf);
    const needed = HEADING.slice(0, -1).map((title, at) => {
      const lengths = rows.map((row) => widthOf(row[at] ?? "")).filter((length) => length <= WIDEST);
      return lengths.reduce((a, b) => Math.max(a, b), widths[at] ?? least[at] ?? title.length);
    });
    if (needed.join() !== widths.join()) rows.unshift(HEADING);
    widths = needed;
    const aligned = (row: string[]): string => row.map((cell, at) => pad(cell, widths[at] ?? 0)).join("  ");
    return linesOf(rows.map((row) => aligned(row).trimEnd()));
  };
}

/** A spreadsheet runs a cell that starts like a formula, quoted or not. Some split cells at semicolons. */
function cell(value: unknown): string {
  if (typeof value === "number") return String(value);
  const raw = text(value);
  if (/^(?:\w[\w:./-]*)?$/.test(raw)) return raw;
  const safe = printable(raw).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${safe.replaceAll('"', '""')}"`;
}

const CALL_COLUMNS = ["time", "type", "caller", "client", "method", "server", "tool", "decision", "reason"];
const LAST_COLUMNS = ["email", "groups", "address", "session", "marks", "digest", "project"];

function csvRow(entry: Entry): string {
  const { record, result, series } = entry;
  const rest = [result?.outcome, result?.durationMs, argumentsOf(entry), details(entry), series, record.seq];
  const last = LAST_COLUMNS.map((name) => (String(record[name]) === "" ? undefined : record[name]));
  return [...CALL_COLUMNS.map((name) => record[name]), ...rest, ...last].map(cell).join();
}

export function csvFormat(): Format {
  const due = [
    [...CALL_COLUMNS, "outcome", "durationMs", "arguments", "details", "series", "seq", ...LAST_COLUMNS].join(),
  ];
  return (entries) => linesOf([...due.splice(0), ...entries.map(csvRow)]);
}

function jsonRow({ series, line, result }: Entry): string {
  return printable(
    `${line.trim().slice(0, -1).replaceAll("\t", " ")},"series":"${series}"${result ? `,"result":${JSON.stringify(result)}` : ""}}`,
  );
}

export const jsonFormat: Format = (entries) => linesOf(entries.map(jsonRow));
