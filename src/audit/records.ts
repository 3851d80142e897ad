// The text of each kind of record, as a body for `Chain.seal`. Calls and results are on the hot path, so they are
// built from cached pieces rather than by JSON.stringify.

import type { Json } from "../json/json.ts";
import { excerpt } from "../json/strings.ts";
import { maskUri } from "../secrets/mask.ts";

/** What a record shows when `audit.arguments` asks for more than names. */
export interface Disclosure {
  /** Masks an argument's name. */
  name?(key: string): string;
  /** The record's further members, each after a comma. */
  values(members: readonly Json[]): string;
  uri(uri: string): string;
}

export interface CallEntry {
  caller: string;
  client: string;
  method: string;
  server: string | undefined;
  /** The server's own tool or prompt name, or the resource URI; for an unknown name, what was asked for. */
  tool: string | undefined;
  /** The members of the call's `arguments`. */
  arguments: readonly Json[];
  decision: "allow" | "deny";
  reason: string;
  /** What the rules that only observe would have done. */
  observed?: string[];
  requestBytes: number;
  /** What the lists and rules made of it. It is recorded if it is not the decision. */
  effect?: string | undefined;
  address?: string | undefined;
  marks?: readonly string[] | undefined;
  digest?: string | undefined;
  /** The seq of the call record of the script that made this call. */
  script?: number | undefined;
  /** Further members, each after a comma, from `caller-fields.ts`. */
  fields?: string;
}

export interface ResultEntry {
  /** The seq of the call record. */
  call: number;
  outcome: string;
  durationMs: number;
  resultBytes: number;
}

export const MAX_TEXT = 512;
export const MAX_ARGUMENTS = 32;
const MAX_CACHED = 4096;
const RESERVED = new Set(["seq", "time", "type", "hash"]);

export function bounded(text: string, most = MAX_TEXT): string {
  return excerpt(text, most);
}

/** Returns a function that cleans text and quotes it as JSON, remembering recent answers. */
function quoter(clean: (text: string) => string): (text: string | undefined) => string {
  const cache = new Map<string, string>();
  return (text) => {
    if (text === undefined) return "null";
    if (text.length > MAX_TEXT) return JSON.stringify(clean(text));
    let quoted = cache.get(text);
    if (quoted === undefined) {
      if (cache.size >= MAX_CACHED) cache.clear();
      quoted = JSON.stringify(clean(text));
      cache.set(text, quoted);
    }
    return quoted;
  };
}

const quote = quoter(bounded);
const quoteTarget = quoter((target) => maskUri(target, MAX_TEXT));

let second = 0;
let secondText = "";
let timeMs = 0;
let timeText = "";

function opening(seq: number): string {
  const now = Date.now();
  if (now !== timeMs) {
    timeMs = now;
    const fraction = now % 1000;
    if (now - fraction !== second) {
      second = now - fraction;
      secondText = `,"time":"${new Date(now).toISOString().slice(0, -4)}`;
    }
    timeText = `${secondText}${threeDigits(fraction)}Z","type":`;
  }
  return `{"seq":${seq}${timeText}`;
}

function argumentMembers(names: readonly Json[], disclosure?: Disclosure): string {
  const shown = Math.min(names.length, MAX_ARGUMENTS);
  let list = "";
  for (let i = 0; i < shown; i++) {
    const key = names[i]?.key ?? "";
    list += (i === 0 ? "" : ",") + quote(disclosure?.name?.(key) ?? key);
  }
  return `,"arguments":[${list}${shown < names.length ? `],"moreArguments":${names.length - shown}` : "]"}`;
}

export function callRecord(seq: number, entry: CallEntry, disclosure?: Disclosure): string {
  const tool = disclosure && entry.tool ? JSON.stringify(disclosure.uri(entry.tool)) : quoteTarget(entry.tool);
  return (
    `${opening(seq)}"call","caller":${quote(entry.caller)},"client":${quote(entry.client)}` +
    `,"method":${quote(entry.method)},"server":${quote(entry.server)},"tool":${tool}` +
    `${argumentMembers(entry.arguments, disclosure)},"decision":"${entry.decision}","reason":${quote(entry.reason)}` +
    `${entry.observed ? `,"observed":[${entry.observed.map(quote)}]` : ""},"requestBytes":${entry.requestBytes}` +
    (entry.effect && entry.effect !== entry.decision ? `,"effect":"${entry.effect}"` : "") +
    (entry.fields ?? "") +
    (entry.script === undefined ? "" : `,"script":${entry.script}`) +
    (entry.address ? `,"address":${quote(entry.address)}` : "") +
    (entry.marks?.length ? `,"marks":[${entry.marks.map(quote)}]` : "") +
    (entry.digest ? `,"digest":"${entry.digest}"` : "") +
    (disclosure ? disclosure.values(entry.arguments) : "")
  );
}

const threeDigits = (whole: number): string => String(whole).padStart(3, "0");

export function resultRecord(seq: number, entry: ResultEntry): string {
  const microseconds = Math.round(entry.durationMs * 1000);
  return (
    `${opening(seq)}"result","call":${entry.call},"outcome":${quote(entry.outcome)}` +
    `,"durationMs":${Math.floor(microseconds / 1000)}.${threeDigits(microseconds % 1000)},"resultBytes":${entry.resultBytes}`
  );
}

export function eventRecord(seq: number, type: string, fields: Record<string, unknown>): string {
  const own = Object.fromEntries(Object.entries(fields).filter(([name]) => !RESERVED.has(name)));
  const members = JSON.stringify(own, (_, value) => (typeof value === "string" ? bounded(value) : value)).slice(1, -1);
  return `${opening(seq)}${quote(type)}${members && `,${members}`}`;
}

/** The `cause` of a gap after a file was moved or edited. Its `lostRecords` counts all that the file had been given. */
export const FILE_CHANGED = "the file was removed or changed";
