import { stat } from "node:fs/promises";
import * as z from "zod";
import { linesForward, unlessMissing } from "../../util/line-files.ts";
import { configId, type HistoryFile, listHistory, type Tier } from "./files.ts";
import { type Rollup, VERSIONS } from "./rollup.ts";

const counts = z.array(z.int().nonnegative());
const rows = z.array(z.tuple([z.string(), counts, counts.optional()]));
const rollup = z.object({ version: z.literal(VERSIONS), at: z.int(), until: z.int(), tools: rows, callers: rows });

export type ProcessRollup = Rollup & { process: string };

interface Read {
  end: number;
  rollups: Rollup[];
}

/** Reads the history of one config's processes, or of all. Asked again, it reads only what has been appended. */
export class HistoryReader {
  private readonly known = new Map<string, Read>();
  private readonly dir: string;
  private readonly config: string | undefined;

  constructor(dir: string, config?: string) {
    this.dir = dir;
    this.config = config;
  }

  /** Each call counts once: in `coarsest` if it has got there, and else in the next finer tier that has it. */
  async since(since: number, coarsest: Tier): Promise<ProcessRollup[]> {
    const wanted = this.config && configId(this.config);
    const all = (await listHistory(this.dir)).filter((file) => !wanted || file.configId === wanted);
    const present = new Set(all.map(({ path }) => path));
    for (const path of this.known.keys()) if (!present.has(path)) this.known.delete(path);
    const files = all.filter(({ tier, end }) => tier.step <= coarsest.step && end > since);
    const covered = new Map<string, number>();
    const found: ProcessRollup[] = [];
    for (const file of files.sort((one, other) => other.tier.step - one.tier.step)) {
      if (file.end <= (covered.get(file.process) ?? 0)) continue;
      for (const each of await this.read(file)) {
        if (each.until <= (covered.get(file.process) ?? 0)) continue;
        covered.set(file.process, each.until);
        if (each.at >= since) found.push({ ...each, process: file.process });
      }
    }
    return found;
  }

  private async read({ path }: HistoryFile): Promise<Rollup[]> {
    const before = this.known.get(path) ?? { end: 0, rollups: [] };
    if (((await stat(path).catch(unlessMissing))?.size ?? 0) <= before.end) return before.rollups;
    // A copy, since two requests may be reading at once.
    const read = { ...before, rollups: [...before.rollups] };
    for await (const { lines, end } of linesForward(path, before.end)) {
      read.rollups.push(...lines.flatMap(parsed));
      read.end = end;
    }
    this.known.set(path, read);
    return read.rollups;
  }
}

/** Skips a line that a crash cut short, or that another release wrote. */
function parsed(line: string): Rollup[] {
  try {
    return [rollup.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
