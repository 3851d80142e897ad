// What a call record tells of its call, and what it leaves open.

import { EFFECTS } from "../../config/schema/policy.ts";
import { Json } from "../../json/json.ts";
import type { Effect } from "../../policy/subject.ts";
import type { Caller } from "../../protocol/client.ts";
import { MASK } from "../../secrets/mask.ts";
import { REDACTED } from "../../secrets/spans.ts";
import { type AuditRecord, textsIn } from "../parts.ts";
import type { Entry } from "../reader.ts";

/** What a rule needs that a record may not have. */
export type Lack = "arguments" | "uri" | "groups" | "email" | "claims" | "project" | "annotations" | "marks";

/** What a condition fails with when it reads an argument whose value the record lacks. */
export const NOT_RECORDED = "the argument is not recorded";

const NOT_DENY = EFFECTS.filter((effect) => effect !== "deny");
/** Refusals that come before the rules have decided. */
const BEFORE_RULES = /^(lock\b|profiles\.)/;
/** Refusals of a call that the rules had let through: by a setting, a plug-in, or an error that is named by its kind. */
const AFTER_RULES =
  /^((limits|policy|oauth|cluster)\.|plugin:|(allowOwnFiles|call_read_only_tool|header_mismatch|invalid_params|over_limit|cancelled|denied|timeout|internal)$)|\((shutdown|configs differ)\)$/;

/** Whether the record is from before groups and the like were recorded. */
const isBare = (record: AuditRecord): boolean => record.groups === undefined;

export function mayBeAltered(text: string): boolean {
  return text.includes(MASK) || text.includes(REDACTED) || text.endsWith("…");
}

/** A reason without its note, such as `(confirmed)`. */
export function ruleIn(reason: unknown): string {
  return String(reason).replace(/ \(.*\)$/s, "");
}

/** What the lists and rules may have made of the call at the time, whatever a person, limit or plug-in then did. */
export function pastEffects(record: AuditRecord): readonly Effect[] {
  const reason = String(record.reason);
  const isDenied = record.decision === "deny";
  const recorded = EFFECTS.find((effect) => effect === record.effect);
  if (recorded) return [recorded];
  if (isDenied && BEFORE_RULES.test(reason)) return EFFECTS;
  if (isBare(record)) {
    if (/ \((not )?confirmed\)$/.test(reason)) return ["confirm"];
    if (/ \(approval /.test(reason)) return ["approve"];
    if (/ \((no answer|nobody to ask|cannot be asked|reloaded|cancelled)\)$/.test(reason))
      return ["confirm", "approve"];
    if (isDenied && AFTER_RULES.test(reason)) return NOT_DENY;
  }
  return [isDenied ? "deny" : "allow"];
}

export function pastCaller(record: AuditRecord): { caller: Caller; lacks: Lack[] } {
  const id = String(record.caller);
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const lacks: Lack[] = [];
  if (record.groupsIncomplete || (isBare(record) && id !== "local")) lacks.push("groups");
  if (isBare(record) && id === "local") lacks.push("project");
  if (id.startsWith("user:")) lacks.push("claims", ...(isBare(record) ? (["email"] as const) : []));
  const caller: Caller = {
    id,
    groups: textsIn(record.groups),
    email: text(record.email),
    project: text(record.project),
  };
  if (lacks.includes("groups")) caller.groupDoubt = { possible: "any", report() {} };
  return { caller, lacks };
}

/** Nothing if even their names are not all known. Reading a value that was left out, masked or cut throws. */
export function pastArguments({ record, line }: Entry): Json | undefined {
  const names = textsIn(record.arguments);
  if (record.moreArguments || names.some(mayBeAltered)) return undefined;
  // From the line, where numbers have all their digits.
  const written = record.values ? Json.scan(Buffer.from(line)) : undefined;
  const args = Json.of({});
  args.noted = names.map((name) => {
    const value = written?.get("values")?.get(name);
    return value && !written?.get("cut")?.get(name) && !mayBeAltered(value.text) ? value : unreadable(name);
  });
  return args;
}

function unreadable(name: string): Json {
  return Object.defineProperty(Json.trusted(Buffer.from("null"), name), "bytes", {
    get() {
      throw new Error(NOT_RECORDED);
    },
  });
}
