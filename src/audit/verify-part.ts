import type { Hash } from "node:crypto";
import { linesForward } from "../util/line-files.ts";
import { Chain, GENESIS, type Hashing, hashingFor, isSealed, KEYED } from "./chain.ts";
import { FORMAT_VERSION, fieldText, type Header, type Part, parseHeader, parseRecord } from "./parts.ts";
import { FILE_CHANGED } from "./records.ts";

export interface Finding {
  file: string;
  line?: number;
  message: string;
  /** The file is keyed and no key was given, so nothing is known of it. */
  needsKey?: true;
}

/** A file, as far as its chain holds. */
export interface CheckedPart {
  header?: Header;
  lines: number;
  head: string;
  /** The offset after `lines`, unless the last of them lacks its line break or there is a fault. */
  end?: number;
  /** The hash of the line that was asked for. */
  marked?: string;
  /** Why the line after `lines` is bad. */
  fault?: string;
  needsKey?: true;
  /** Whether it stops in the middle of a line, as an interrupted write leaves it. */
  torn: boolean;
  gaps: Finding[];
  /** The latest cut-off that a retention record in it gives. */
  deletedBefore: string;
}

/** Anchored, because a call's values may hold the same text. */
const NOTABLE = /^\{"seq":\d+,"time":"[^"]*","type":"(?:retention|gap)"/;
const OPENING = '{"seq":';
const NOT_UTF8 = "The line is not UTF-8, as all that Manifold writes is: the file was edited.";

interface CheckOptions {
  markedLine?: number;
  /** An earlier check of this file, to go on from. */
  from?: CheckedPart;
  /** Stop at the first line break read past this offset: a busy writer may never let the check reach the end. */
  until?: number;
  /** Is given the bytes up to `end`. */
  hash?: Hash;
  /** Awaited between reads, with the number of lines just checked. */
  afterSlice?(lines: number): Promise<void>;
}

export async function checkPart(
  part: Part,
  hashings: readonly Hashing[],
  options: CheckOptions = {},
): Promise<CheckedPart> {
  const { markedLine, from, until = Infinity, hash, afterSlice } = options;
  const checked: CheckedPart = from?.end
    ? { ...from, torn: false, gaps: [...from.gaps] }
    : { lines: 0, head: GENESIS, torn: false, gaps: [], deletedBefore: "" };
  const hashingOf = (header: Header | undefined): Hashing =>
    hashings.find(({ keyId }) => keyId === header?.keyId) ?? (hashings[0] as Hashing);
  let chain = new Chain(checked.head, hashingOf(checked.header).digest);
  for await (const { lines, end, bytes, unfinished, notUtf8 } of linesForward(part.path, checked.end)) {
    checked.end = undefined;
    if (bytes) hash?.update(bytes);
    if (unfinished && isTorn(unfinished)) checked.torn = true;
    else if (unfinished) lines.push(unfinished);
    for (let index = 0; index < lines.length; index++) {
      const line = lines[index] as string;
      if (checked.lines === 0) {
        const header = parseHeader(line);
        checked.fault = headerFault(header, part, hashingOf(header));
        if (checked.fault && header?.keyId && header.algorithm === KEYED && !hashingOf(header).keyId)
          checked.needsKey = true;
        if (!header || checked.fault) return checked;
        checked.header = header;
        chain = new Chain(header.previous, hashingOf(header).digest);
      }
      if (index === notUtf8) return { ...checked, fault: NOT_UTF8 };
      if (!chain.check(line)) return { ...checked, fault: lineFault(line) };
      checked.head = chain.head;
      if (++checked.lines === markedLine) checked.marked = chain.head;
      if (NOTABLE.test(line)) note(checked, part, line);
    }
    if (!unfinished || checked.torn) checked.end = end;
    if (end > until) break;
    if (unfinished === undefined) await afterSlice?.(lines.length);
  }
  checked.torn ||= checked.lines === 0;
  return checked;
}

/** The start of a record without its end. After a power failure, a file system may fill the rest with zeros. */
function isTorn(text: string): boolean {
  // A whole record is followed by its line break, and by no other character.
  if (isSealed(text) || (!text.endsWith("\0") && parseRecord(text.slice(0, -1)))) return false;
  return OPENING.startsWith(text.slice(0, OPENING.length).replaceAll("\0", ""));
}

function headerFault(header: Header | undefined, part: Part, { algorithm, keyId }: Hashing): string | undefined {
  if (!header) return "The file does not start with a header: its first lines were removed or changed.";
  if (header.version !== FORMAT_VERSION)
    return `The file has format ${fieldText(header.version)}, and this Manifold reads format ${FORMAT_VERSION}.`;
  if (header.series !== part.series || header.part !== part.number)
    return `The file says that it is part ${fieldText(header.part)} of ${fieldText(header.series)}: it was renamed or reordered.`;
  const { previous, previousOpened = "", configPath = "" } = header;
  if ([previous, previousOpened, configPath].some((field) => typeof field !== "string"))
    return "The header is not as Manifold writes it: the file was edited.";
  if (header.algorithm === algorithm && header.keyId === keyId) return undefined;
  if (!keyId) return "The chain is keyed, so it cannot be checked without a config that has its audit.hmacKey.";
  return header.algorithm === hashingFor(undefined).algorithm
    ? "The chain is not keyed: it was hashed again without the key, or written before audit.hmacKey was set."
    : "The chain was made with another key than audit.hmacKey. If you changed it, list both: [NEW, OLD].";
}

function lineFault(line: string): string {
  if (line.endsWith("\r")) return "The line ends in CR LF: the file's line endings were converted.";
  return isSealed(line)
    ? "The hash does not match: this record was changed, inserted or moved, or the one before it was removed."
    : "This is not a whole record, and not what a crash leaves: the file was edited.";
}

function note(checked: CheckedPart, { path }: Part, line: string): void {
  const record = parseRecord(line);
  if (record?.type === "gap") {
    const [cause, refused, lost] = [record.cause, record.refusedCalls, record.lostRecords].map(fieldText);
    const message =
      cause === FILE_CHANGED
        ? `The file before this one was moved, removed or edited while in use. Calls refused: ${refused}. Records that may be missing or changed: ${lost}.`
        : `Writing failed (${cause}). Calls refused: ${refused}. Records lost: ${lost}.`;
    checked.gaps.push({ file: path, line: checked.lines, message });
  } else if (typeof record?.before === "string" && record.before > checked.deletedBefore) {
    checked.deletedBefore = record.before;
  }
}
