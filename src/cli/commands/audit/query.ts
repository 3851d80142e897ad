import { followAudit } from "../../../audit/follow.ts";
import { type Entry, readAudit } from "../../../audit/reader.ts";
import { UsageError } from "../../../config/error.ts";
import { complain, write } from "../../output.ts";
import { type FilterOptions, selectionOf } from "./filter.ts";
import { auditSettings } from "./folder.ts";
import { csvFormat, type Format, jsonFormat, tableFormat } from "./rows.ts";

interface ReadOptions extends FilterOptions {
  csv?: boolean;
}

/** Of the log's lines: a few thousand records, whose columns are sized together. */
const BATCH_CHARACTERS = 1024 * 1024;
/** `tail` cannot see what is coming, so its columns start wide enough for most of it. */
const TAIL_WIDTHS = [24, 9, 16, 32, 8, 11, 9];
const MAX_RUNNING = 100_000;
const OWN_NAMES =
  'No record matches. The log has the server\'s own name for a tool, which "manifold explain NAME" shows as its target.';

export async function query(options: ReadOptions): Promise<void> {
  const format = formatOf(options);
  const { dir } = auditSettings(options);
  const batch: Entry[] = [];
  let characters = 0;
  let found = false;
  for await (const entry of readAudit(dir, await selectionOf(options))) {
    found = true;
    batch.push(entry);
    characters += entry.line.length;
    if (characters < BATCH_CHARACTERS) continue;
    if (!(await write(format(batch.splice(0))))) return;
    characters = 0;
  }
  await write(format(batch));
  if (!found && options.tool !== undefined) complain(OWN_NAMES);
}

export async function tail(options: ReadOptions & { lines: number }): Promise<void> {
  const format = formatOf(options, TAIL_WIDTHS);
  const { dir } = auditSettings(options, { mayBeGone: options.dir === undefined });
  const { matches, hints, onDamage } = await selectionOf(options);
  const following = await followAudit(dir, { onDamage });
  const recent: Entry[] = [];
  for await (const entry of readAudit(dir, { newestFirst: true, matches, hints, onDamage })) {
    if (recent.length >= options.lines) break;
    recent.push(entry);
  }
  complain(`Following ${dir}`);

  const running = new Set<string>();
  const show = ({ series, record, result }: Entry): void => {
    if (record.decision === "allow" && !result && running.size < MAX_RUNNING) running.add(`${series} ${record.seq}`);
  };
  /** What came while the recent records were read is in both. */
  const shown = new Map<string, number>();
  for (const entry of recent.reverse()) {
    shown.set(entry.series, entry.record.seq);
    show(entry);
  }
  if (!(await write(format(recent)))) return;
  for await (const entry of following) {
    const { series, record } = entry;
    if (record.type === "result") {
      if (!running.delete(`${series} ${record.call}`)) continue;
    } else if (record.seq <= (shown.get(series) ?? 0) || !matches(record)) continue;
    show(entry);
    if (!(await write(format([entry])))) return;
  }
}

function formatOf({ json, csv }: ReadOptions, widths?: readonly number[]): Format {
  if (json && csv) throw new UsageError("Choose one of --json and --csv.");
  return json ? jsonFormat : csv ? csvFormat() : tableFormat(widths);
}
