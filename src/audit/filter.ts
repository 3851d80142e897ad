// The filter by which `audit query`, `tail`, `replay` and the dashboard's Activity choose records.
import { UsageError } from "../config/error.ts";
import { glob } from "../config/patterns.ts";
import { period } from "../config/schema/values.ts";
import { foldEmail } from "../config/who.ts";
import { type AuditRecord, textsIn } from "./parts.ts";
import type { Selection } from "./selection.ts";

/** In all but the times, `*` stands for any text. */
export interface Filter {
  since?: string;
  until?: string;
  who?: string;
  server?: string;
  tool?: string;
  decision?: string;
  session?: string;
  address?: string;
  mark?: string;
}

type Test = (record: AuditRecord) => boolean;

interface Condition {
  test: Test;
  hints: RegExp[];
}

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;
/** What JSON writes as it is, but for `*`, and the `/` that joins a server to its tool. */
const LITERAL = /[\w:.@ +-]+/g;
const LITERAL_WITHOUT_UNDERSCORE = /[a-zA-Z\d:.@ +-]+/g;

/** `names` are what the user knows the two times as. Throws a `UsageError` if one is wrong. */
export function selectionFor(
  filter: Filter,
  names: [string, string] = ["--since", "--until"],
): Selection & { matches: Test; hints: RegExp[] } {
  const [since, until] = [moment(names[0], filter.since), moment(names[1], filter.until, "24:00")];
  if (since && until && since >= until) throw new UsageError(`${names[0]} must be earlier than ${names[1]}.`);
  const { who, server, tool, decision, session, address, mark } = filter;
  const conditions: Condition[] = [];
  if (who !== undefined) conditions.push(byWho(who));
  if (tool !== undefined) conditions.push(byTool(tool));
  for (const [field, pattern] of Object.entries({ server, decision, session, marks: mark }))
    if (pattern !== undefined) conditions.push(byField([field], pattern));
  if (address !== undefined) conditions.push(byField(["address"], address, /^::ffff:/));
  return {
    since,
    until,
    matches: (record) => conditions.every(({ test }) => test(record)),
    hints: conditions.flatMap(({ hints }) => hints),
  };
}

/** The literal pieces of a pattern. The one that ends it also ends a JSON string. */
function hintsIn(pattern: string, literal = LITERAL): RegExp[] {
  return [...pattern.matchAll(literal)].map(
    ({ 0: piece, index }) =>
      new RegExp(RegExp.escape(piece) + (index + piece.length === pattern.length ? '"' : ""), "g"),
  );
}

/** Whether any of these fields is, or lists, a text that fits, with or without the prefix. */
function byField(fields: readonly string[], pattern: string, prefix?: RegExp): Condition {
  const fitsWhole = glob(pattern);
  const fits = (text: string): boolean => fitsWhole(text) || (!!prefix && fitsWhole(text.replace(prefix, "")));
  return {
    test: (record) => fields.some((field) => textsIn([record[field]].flat()).some(fits)),
    hints: hintsIn(pattern),
  };
}

/** A bare name is a key's or a user's, unless the log has it as it stands. */
function byWho(who: string): Condition {
  if (who.startsWith("group:")) return byField(["groups"], who.slice("group:".length));
  if (who.startsWith("email:")) return byField(["email"], foldEmail(who.slice("email:".length)));
  const isExact = /^(local$|operator$|key:|user:)/.test(who);
  return byField(["caller", "approver"], who, isExact ? undefined : /^(key|user):/);
}

function byTool(pattern: string): Condition {
  const fits = glob(pattern);
  // The log does not have the name that clients see, but unless the config changes it, it is SERVER__TOOL.
  const isJoined = pattern.includes("__");
  return {
    test: ({ server, tool }) =>
      typeof tool === "string" &&
      (fits(tool) ||
        (typeof server === "string" && (fits(`${server}/${tool}`) || (isJoined && fits(`${server}__${tool}`))))),
    hints: hintsIn(pattern, isJoined ? LITERAL_WITHOUT_UNDERSCORE : LITERAL),
  };
}

/** A time without a zone is in UTC, as the log is. A date alone is taken at `dayClock`. */
export function moment(name: string, text: string | undefined, dayClock = "00:00"): Date | undefined {
  if (text === undefined) return undefined;
  const ago = period.safeParse(text).data;
  if (ago !== undefined) return new Date(Math.max(0, Date.now() - ago));
  const [, day, clock = dayClock, zone = "Z"] = MOMENT.exec(text) ?? [];
  const time = new Date(`${day}T${clock}${zone}`);
  // Date reads February 30 as a day in March.
  if (day && time.toJSON() && new Date(day).toJSON().startsWith(day)) return time;
  throw new UsageError(`${name} takes a time such as 2h, 7d, 2026-12-29 or 2026-12-29T14:30:00+01:00.`);
}
