// The options by which `query`, `tail` and `replay` choose records.
import { type AuditRecord, textsIn } from "../../../audit/parts.ts";
import type { Selection } from "../../../audit/reader.ts";
import { UsageError } from "../../../config/error.ts";
import { glob } from "../../../config/patterns.ts";
import { period } from "../../../config/schema/values.ts";
import { foldEmail } from "../../../config/who.ts";
import { complain, EXIT } from "../../output.ts";
import type { AuditOptions } from "./folder.ts";
import { targetOf } from "./rows.ts";

export interface FilterOptions extends AuditOptions {
  since?: string;
  until?: string;
  who?: string;
  tool?: string;
  decision?: string;
  session?: string;
  address?: string;
  mark?: string;
  arguments?: string;
}

type Test = (record: AuditRecord) => boolean;

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

export async function selectionOf(options: FilterOptions): Promise<Selection & { matches: Test }> {
  const [since, until] = [moment("--since", options.since), moment("--until", options.until)];
  if (since && until && since >= until) throw new UsageError("--since must be earlier than --until.");
  const { who, tool, decision, session, address, mark, arguments: json } = options;
  const tests: Test[] = [];
  if (who !== undefined) tests.push(whoTest(who));
  if (tool !== undefined) tests.push(toolTest(tool));
  for (const [field, pattern] of Object.entries({ decision, session, marks: mark }))
    if (pattern !== undefined) tests.push(fieldTest([field], glob(pattern)));
  if (address !== undefined) tests.push(fieldTest(["address"], withoutPrefix(address, /^::ffff:/)));
  if (json !== undefined) tests.push(await (await import("./sent-arguments.ts")).sentArguments(json, options));
  return { since, until, matches: (record) => tests.every((test) => test(record)), onDamage };
}

const damaged = new Set<string>();

function onDamage(path: string): void {
  if (!damaged.has(path)) complain(`${path} has lines that are not records. Run: manifold audit verify`);
  damaged.add(path);
  process.exitCode = EXIT.failed;
}

/** Whether any of these fields is, or lists, a text that fits. */
function fieldTest(fields: readonly string[], fits: (text: string) => boolean): Test {
  return (record) => fields.some((field) => textsIn([record[field]].flat()).some((text) => fits(text)));
}

function withoutPrefix(pattern: string, prefix: RegExp): (text: string) => boolean {
  const fits = glob(pattern);
  return (text) => fits(text) || fits(text.replace(prefix, ""));
}

/** A bare name is a key's or a user's, unless the log has it as it stands. */
function whoTest(who: string): Test {
  if (who.startsWith("group:")) return fieldTest(["groups"], glob(who.slice("group:".length)));
  if (who.startsWith("email:")) return fieldTest(["email"], glob(foldEmail(who.slice("email:".length))));
  const isExact = /^(local$|operator$|key:|user:)/.test(who);
  return fieldTest(["caller", "approver"], isExact ? glob(who) : withoutPrefix(who, /^(key|user):/));
}

function toolTest(tool: string): Test {
  const fits = glob(tool);
  return (record) =>
    record.tool !== undefined &&
    ((typeof record.tool === "string" && fits(record.tool)) ||
      fits(targetOf(record)) ||
      // The log does not have the name that clients see, but unless the config changes it, it is this.
      (tool.includes("__") && Boolean(record.server) && fits(`${record.server}__${record.tool}`)));
}

/** A time without a zone is in UTC, as the log is. A date given to `--until` includes that day. */
export function moment(option: "--since" | "--until", text: string | undefined): Date | undefined {
  if (text === undefined) return undefined;
  const ago = period.safeParse(text).data;
  if (ago !== undefined) return new Date(Math.max(0, Date.now() - ago));
  const [, day, clock = option === "--until" ? "24:00" : "00:00", zone = "Z"] = MOMENT.exec(text) ?? [];
  const time = new Date(`${day}T${clock}${zone}`);
  // Date reads February 30 as a day in March.
  if (day && time.toJSON() && new Date(day).toJSON().startsWith(day)) return time;
  throw new UsageError(`${option} takes a time such as 2h, 7d, 2026-12-29 or 2026-12-29T14:30:00+01:00.`);
}
