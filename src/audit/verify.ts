import { stat } from "node:fs/promises";
import * as z from "zod";
import { unlessMissing } from "../util/line-files.ts";
import { GENESIS, type HmacKeys, hashingsFor } from "./chain.ts";
import { FORMAT_VERSION, listSeries, type Part, partPath } from "./parts.ts";
import { startOfDay } from "./retention.ts";
import { type CheckedPart, checkPart, type Finding } from "./verify-part.ts";

const headSchema = z.object({
  series: z.string(),
  configPath: z.string().optional(),
  part: z.int(),
  opened: z.string(),
  line: z.int(),
  hash: z.string(),
});
export const checkpointSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  time: z.string(),
  heads: z.array(headSchema),
});

/** Where a series ended. */
type Head = z.output<typeof headSchema>;
export type Checkpoint = z.output<typeof checkpointSchema>;

export interface VerifyOptions {
  hmacKey?: HmacKeys;
  retain?: number;
  against?: Checkpoint;
  /** For a caller that remembers what it has checked. */
  check?: typeof checkPart;
}

export interface Report {
  ok: boolean;
  series: number;
  files: number;
  records: number;
  problems: Finding[];
  notes: Finding[];
  cannotProve: string[];
  checkpoint: Checkpoint;
}

/** A file that should be there. Whether retention took it is known only once every series has been read. */
interface MissingFile extends Finding {
  opened: string | undefined;
  configPath: string | undefined;
  /** A later retention cut-off is not trusted. */
  limit?: string;
}

export async function verifyAudit(dir: string, options: VerifyOptions = {}): Promise<Report> {
  const { hmacKey, retain, against, check = checkPart } = options;
  const hashings = hashingsFor(hmacKey);
  const checkpoint: Checkpoint = { version: FORMAT_VERSION, time: new Date().toISOString(), heads: [] };
  const all = await listSeries(dir);
  const unseen = new Map(against?.heads.map((head) => [partPath(dir, head.series, head.part), head]));
  const cutoffs = new Map<string | undefined, string>();
  const missingFiles: MissingFile[] = [];
  const problems: Finding[] = [];
  const notes: Finding[] = [];
  let files = 0;
  let records = 0;

  for (const [series, parts] of all) {
    let before: Pick<CheckedPart, "head" | "fault"> & { number: number } = { number: 0, head: GENESIS };
    let head: Head | undefined;
    for (const part of parts) {
      const { path: file, number } = part;
      const mark = unseen.get(file);
      const checked = await check(part, hashings, { markedLine: mark?.line });
      // Retention may have deleted it since the listing. It is then judged as a missing file, not as an empty one.
      if (!(await stat(file).catch(unlessMissing))) continue;
      unseen.delete(file);
      const { header, lines, fault, needsKey, deletedBefore } = checked;
      files++;
      records += Math.max(0, lines - 1);
      notes.push(...checked.gaps);
      const problem = fault ?? tornTooEarly(checked, part, parts);
      if (problem) problems.push({ file, line: lines + 1, message: problem, needsKey });
      else if (checked.torn) notes.push({ file, line: lines + 1, message: TORN });
      if (mark && !fault && checked.marked !== mark.hash) problems.push(checkpointMismatch(file, mark, lines));
      if (header && lines > 0) {
        const { configPath, previousOpened: opened } = header;
        if (number > before.number + 1)
          missingFiles.push({ ...missing(dir, part, before.number + 1), opened, configPath });
        else if (!before.fault && header.previous !== before.head) problems.push({ file, line: 1, message: UNLINKED });
        if (deletedBefore > (cutoffs.get(configPath) ?? "")) cutoffs.set(configPath, deletedBefore);
        head = { series, configPath, part: number, opened: header.time, line: lines, hash: checked.head };
      } else if (!fault && number > before.number + 1) problems.push(missing(dir, part, before.number + 1));
      before = { number, head: checked.head, fault: problem };
    }
    if (head) checkpoint.heads.push(head);
  }

  // Without a key anyone can write a retention record, so against a checkpoint it counts only as far as `retain` goes.
  const limit = hmacKey ? undefined : retain ? startOfDay(Date.now() - retain) : "";
  for (const [file, { opened, configPath }] of unseen)
    missingFiles.push({ file, message: "The checkpoint has this file, and it is gone.", opened, configPath, limit });
  for (const { file, message, opened, configPath, limit } of missingFiles) {
    const expired = opened && opened < (cutoffs.get(configPath) ?? "") && (limit === undefined || opened < limit);
    if (!expired) problems.push({ file, message });
  }
  for (const [configPath, time] of cutoffs)
    notes.push({ file: configPath ?? dir, message: `Its retention deleted the records from before ${time}.` });
  const ok = problems.length === 0;
  return { ok, series: all.size, files, records, problems, notes, cannotProve: cannotProve(options), checkpoint };
}

const TORN = "The last line is unfinished, as a crash or a write in progress leaves it. The records before it hold.";
const UNLINKED = "This part does not follow from the one before, whose end was cut off or rewritten.";

function tornTooEarly({ torn }: CheckedPart, part: Part, parts: Part[]): string | undefined {
  return torn && part !== parts.at(-1) ? "The file is cut short, and not by a crash: a later part exists." : undefined;
}

function missing(dir: string, { series, number }: Part, first: number): Finding {
  const which = first === number - 1 ? `Part ${first} is` : `Parts ${first} to ${number - 1} are`;
  return { file: partPath(dir, series, first), message: `${which} missing, and no retention record says why.` };
}

function checkpointMismatch(file: string, { line }: Head, lines: number): Finding {
  return lines < line
    ? { file, line: lines + 1, message: `The end was cut off: at the checkpoint the file had ${line} lines.` }
    : { file, line, message: "The hash is not the checkpoint's: the series was rewritten at or before this line." };
}

function cannotProve({ hmacKey, against }: VerifyOptions): string[] {
  const what = against ? `what was written after ${against.time}` : "the log";
  return [
    hmacKey
      ? `that nobody who has ${[hmacKey].flat().length > 1 ? "one of the keys" : "the key"} rewrote ${what}`
      : `that nobody rewrote ${what} and its hashes, as no key was used (set audit.hmacKey)`,
    against
      ? `that no end was cut off and no series deleted in ${what}`
      : "that no series was deleted or had its end cut off (use `audit checkpoint`, then `audit verify --against`)",
  ];
}
