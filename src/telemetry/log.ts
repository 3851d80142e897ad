import { pino } from "pino";
import { printable } from "./printable.ts";

export type LogLevel = "debug" | "info" | "warn" | "error" | "silent";
type Fields = Record<string, unknown>;
type Severity = Exclude<LogLevel, "silent">;

export interface LogLine {
  level: Severity;
  server?: string;
  /** The message, and then its other fields. */
  text: string;
}

const LEVELS: readonly string[] = ["debug", "info", "warn", "error", "silent"] satisfies LogLevel[];
const MAX_UNREAD = 1024 * 1024;
const FLOOD_WINDOW_MS = 1000;
const FLOOD_LIMIT = 100;

/** Lines dropped because nobody was reading stderr. */
let unread = 0;
/** Messages in the current window, by server. */
const recent = new Map<string, number>();
let diversion: ((line: LogLine) => void) | undefined;

const logger = pino(
  {
    base: { pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    // The message alone: an error's other properties can hold a command line or headers, and so secrets.
    serializers: { error: (error) => (error instanceof Error ? error.message : error) },
  },
  { write },
);

function write(json: string): void {
  const { stderr } = process;
  if (diversion) diversion(lineOf(json));
  else if (stderr.writableLength <= MAX_UNREAD)
    stderr.write(`${printable(stderr.isTTY ? readable(json) : json.trimEnd())}\n`, ignoreFailure);
  else if (unread++ === 0) stderr.once("drain", reportUnread);
}

/** A closed stderr (EPIPE) is no reason to stop serving. A permanent listener would hide an embedder's own errors. */
function ignoreFailure(error?: Error | null): void {
  if (error && process.stderr.listenerCount("error") === 0) process.stderr.once("error", () => {});
}

function reportUnread(): void {
  const dropped = unread;
  unread = 0;
  logger.warn({ dropped }, "Log messages were dropped because stderr was not being read.");
}

function lineOf(json: string): LogLine & { time: string } {
  const { level, time, pid: _, msg, server, ...fields } = JSON.parse(json);
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return { level, time, server, text: `${msg}${details.join("")}` };
}

function readable(json: string): string {
  const { level, time, server, text } = lineOf(json);
  const clock = new Date(time).toTimeString().slice(0, 8);
  return `${clock} ${level.padEnd(5)} ${server ? `[${server}] ` : ""}${text}`;
}

function isFlooding(server: string): boolean {
  if (recent.size === 0) setTimeout(endWindow, FLOOD_WINDOW_MS).unref();
  const count = (recent.get(server) ?? 0) + 1;
  recent.set(server, count);
  return count > FLOOD_LIMIT;
}

function endWindow(): void {
  for (const [server, count] of recent) {
    if (count > FLOOD_LIMIT) logger.warn({ server, dropped: count - FLOOD_LIMIT }, "Too many log messages.");
  }
  recent.clear();
}

function at(level: Severity): (message: string, fields?: Fields) => void {
  return (message, fields = {}) => {
    if (!logger.isLevelEnabled(level)) return;
    if (typeof fields.server === "string" && isFlooding(fields.server)) return;
    logger[level](fields, message);
  };
}

/** The gateway's own log. It goes to stderr, because stdout may be carrying MCP. */
export const log = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };

export function setLogLevel(level: LogLevel): void {
  logger.level = level;
}

/** Hands each line to `receive` in place of stderr. Whoever asked for `debug` wants the log as it is. */
export function divertLog(receive: (line: LogLine) => void): void {
  if (!logger.isLevelEnabled("debug")) diversion = receive;
}

const wanted = process.env.MANIFOLD_LOG?.trim().toLowerCase() || "info";
if (LEVELS.includes(wanted)) setLogLevel(wanted as LogLevel);
else log.warn(`MANIFOLD_LOG is "${wanted}", which is not one of ${LEVELS.join(", ")}. Using info.`);
