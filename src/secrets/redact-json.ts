import * as Byte from "../json/bytes.ts";
import { Json } from "../json/json.ts";
import { quote } from "../json/splice.ts";
import { decodeString } from "../json/strings.ts";
import { endOfString, isKey, nextString } from "../json/walk.ts";
import { scrubBlob } from "./blobs.ts";
import type { Label } from "./labels.ts";
import { isValueKey, labelAfterItem, MemberLabels } from "./members.ts";
import type { Scrub } from "./spans.ts";
import { isSecretValue, SCHEME } from "./values.ts";

/** A whole number that follows a key. */
const NUMBER = /^(\s*:?\s*)(\d+)(?![\d.eE])/;
const LONGEST_NUMBER = 80;

/** The protocol's own structure goes no deeper, and each level of it costs a pass over the bytes. */
const DEEPEST = 10;
const names = (list: string): ReadonlySet<string> => new Set(list.split(" "));
/** Members whose keys are the protocol's. Everything else is the server's data, keys included. */
const STRUCTURE = names(
  "content contents messages resource completion annotations icons result error task inputRequests params " +
    "elicitations events _meta io.modelcontextprotocol/related-task",
);
/** What a client must hand back exactly. */
const HANDLES = names("requestState taskId progressToken elicitationId requestId toolUseId cursor eventId");
/** Members that clients check against a fixed vocabulary or format. */
const TERMS = names(
  "type role audience mimeType status resultType cacheScope level method mode createdAt lastUpdatedAt lastModified timestamp",
);
const LONGEST_TERM = 40;
const MAX_REMEMBERED = 4096;

/** Collects the strings that change. The bytes between them are never parsed, so they stay exact. */
class Redaction {
  private readonly edits: { start: number; end: number; text: string }[] = [];
  private readonly keys = new Map<string, number>();
  private readonly root: Json;
  private readonly scrub: Scrub;
  private readonly mark: string | undefined;

  constructor(root: Json, scrub: Scrub, mark: string | undefined) {
    this.root = root;
    this.scrub = rememberingClean(scrub);
    this.mark = mark;
  }

  get result(): Json {
    const { root, edits } = this;
    if (edits.length === 0) return root;
    const growth = edits.reduce((sum, { start, end, text }) => sum + Buffer.byteLength(quote(text)) - (end - start), 0);
    // Memory of its own, which can be handed to another thread.
    const bytes = Buffer.allocUnsafeSlow(root.size + growth);
    let filled = 0;
    let copied = root.start;
    for (const { start, end, text } of edits) {
      filled += root.bytes.copy(bytes, filled, copied, start);
      filled += bytes.write(quote(text), filled);
      copied = end;
    }
    root.bytes.copy(bytes, filled, copied, root.end);
    return Json.trusted(bytes);
  }

  structure(node: Json, depth: number): void {
    if (depth > DEEPEST || !(node.isObject || node.isArray)) return void this.data(node);
    if (node.isArray) {
      // Without a string there is no key either, and so no number that is known by its name.
      if (!node.noted && !node.bytes.subarray(node.start, node.end).includes(Byte.Quote)) return;
      for (const item of node.each()) if (item.size > 2) this.structure(item, depth + 1);
      return;
    }
    const exempt = exemptIn(node);
    for (const member of node.each()) {
      const { key } = member;
      if (member.isString && key === "blob" && node.get("uri")) {
        this.blob(member);
        continue;
      }
      if (member.isString && (key === exempt || HANDLES.has(key))) continue;
      if (TERMS.has(key) && member.size <= LONGEST_TERM) continue;
      const nested =
        STRUCTURE.has(key) || node.key === "inputRequests" || (key === "data" && member.get("elicitations"));
      if (nested) this.structure(member, depth + 1);
      else this.data(member);
    }
  }

  /** Visits every string and key in one pass, however deep they lie. */
  data({ bytes: frame, start, end, key }: Json): this {
    const bytes = frame.subarray(0, end);
    const labels = this.mark === undefined ? undefined : new MemberLabels(key);
    let lastKey = "";
    /** Where the member before this one begins, after its key, if that key is `value`. */
    let valueBefore = -1;
    let lastItem = "";
    let afterKey = start;
    let after = start;
    if (labels?.label) this.hideNumber(bytes, start, labels.label);
    for (let open = nextString(bytes, start); open >= 0; open = nextString(bytes, after)) {
      const gap = after;
      after = endOfString(bytes, open);
      const text = decodeString(bytes, open, after);
      if ((labels?.pending || valueBefore >= 0) && holds(bytes, gap, open, Byte.CloseObject)) {
        if (labels) labels.pending = undefined;
        valueBefore = -1;
      }
      if (isKey(bytes, after)) {
        const clean = this.scrub(text);
        if (clean !== text) this.edits.push({ start: open, end: after, text: this.distinct(clean) });
        if (labels) {
          const isSibling = lastKey.length >= 5 && isValueKey(lastKey) && !holds(bytes, gap, open, Byte.OpenObject);
          valueBefore = isSibling && clean === text ? afterKey : -1;
          labels.enter(
            text,
            (labels.label !== undefined || text === "token") &&
              gap === afterKey &&
              holds(bytes, gap, open, Byte.OpenObject),
          );
          if (labels.label) this.hideNumber(bytes, after, labels.label);
        }
        lastKey = text;
        lastItem = "";
        afterKey = after;
        continue;
      }
      const given = labels?.noteString(text);
      if (given && valueBefore >= 0) this.hideEarlier(bytes, valueBefore, given);
      const decoded = lastKey === "blob" ? scrubBlob(text, this.scrub) : undefined;
      const isNextItem = labels && lastItem !== "" && !text.startsWith("--");
      const label = labels?.label ?? (isNextItem ? labelAfterItem(lastItem) : undefined);
      lastItem = text;
      const clean = this.hidden(text, label) ?? (decoded && decoded !== text ? decoded : this.scrub(text));
      if (clean !== text) this.edits.push({ start: open, end: after, text: clean });
    }
    return this;
  }

  private blob({ string = "", start, end }: Json): void {
    const text = scrubBlob(string, this.scrub) ?? string;
    if (text !== string) this.edits.push({ start, end, text });
  }

  /** What replaces a string that has this label, if it is a secret. */
  private hidden(text: string, label: Label | undefined): string | undefined {
    if (!label) return undefined;
    const scheme = SCHEME.exec(text)?.[0] ?? "";
    return isSecretValue(label, text.slice(scheme.length)) ? scheme + this.mark : undefined;
  }

  private hideNumber(bytes: Buffer, afterKey: number, label: Label): void {
    const [all = "", gap = "", digits] =
      NUMBER.exec(bytes.toString("latin1", afterKey, afterKey + LONGEST_NUMBER)) ?? [];
    const text = digits && gap.length + digits.length < LONGEST_NUMBER && this.hidden(digits, label);
    if (text) this.edits.push({ start: afterKey + gap.length, end: afterKey + all.length, text });
  }

  /** Hides a `value` that came before its `name`. */
  private hideEarlier(bytes: Buffer, afterKey: number, label: Label): void {
    const start = bytes.indexOf(Byte.Quote, afterKey);
    const end = endOfString(bytes, start);
    const last = this.edits.at(-1);
    if (last && last.start >= afterKey && last.start !== start) return;
    if (isKey(bytes, end)) return void this.hideNumber(bytes, afterKey, label);
    const text = this.hidden(decodeString(bytes, start, end), label);
    if (text && last?.start === start) last.text = text;
    else if (text) this.edits.push({ start, end, text });
  }

  /** Two keys that became the same would lose one's value. */
  private distinct(key: string): string {
    const count = (this.keys.get(key) ?? 0) + 1;
    this.keys.set(key, count);
    return count === 1 ? key : `${key} ${count}`;
  }
}

/** Rows repeat their keys and many of their values, and looking one up costs far less than searching it. */
function rememberingClean(scrub: Scrub): Scrub {
  const clean = new Set<string>();
  return (text) => {
    if (text.length > LONGEST_TERM) return scrub(text);
    if (clean.has(text)) return text;
    const scrubbed = scrub(text);
    if (scrubbed === text && clean.size < MAX_REMEMBERED) clean.add(text);
    return scrubbed;
  };
}

/** The member of a block that a change would only break: base64, or the page that a user is asked to open. */
function exemptIn(node: Json): string | undefined {
  const type = node.get("type")?.string;
  if (type === "image" || type === "audio") return "data";
  if (type === "tool_use") return "id";
  return node.get("mode")?.string === "url" ? "url" : undefined;
}

function holds(bytes: Buffer, start: number, end: number, byte: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === byte) return true;
  return false;
}

/**
 * Scrubs a result, an error or the params of a notification or question. Returns `message` itself if it is clean.
 * With a `mark`, that replaces each secret that is known by its member's name.
 */
export function redactMessage(message: Json, scrub: Scrub, mark?: string): Json {
  const redaction = new Redaction(message, scrub, mark);
  redaction.structure(message, 0);
  return redaction.result;
}

/** The same for any value, in which nothing is the protocol's. */
export function redactData(value: Json, scrub: Scrub, mark?: string): Json {
  return new Redaction(value, scrub, mark).data(value).result;
}
