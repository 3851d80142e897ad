import type { Config } from "../../config/types.ts";
import { type Naming, RuleIndex } from "../../policy/rules.ts";
import { type Seen, seenNamed, type Target } from "../../policy/subject.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { WINDOW_SESSION } from "../caller-fields.ts";
import type { Entry } from "../reader.ts";

const MAX_CALLERS = 100_000;
/** With more open marks than this, each is tried alone and with all the others, and not in every combination. */
const MAX_COMBINED = 6;
export const NO_MARKS: readonly Seen[] = [seenNamed([])];

interface Held {
  lastCall: number;
  /** False for a mark whose call might not have been sent. */
  isSure: Map<string, boolean>;
  possible: readonly Seen[];
}

/** The marks that callers would have had under a config, from their calls in time order. */
export class ReplayMarks {
  private readonly held = new RecentMap<Held>(MAX_CALLERS);
  private readonly index: RuleIndex<Naming & { name: string }>;
  private readonly idle: number;

  constructor({ marks, markIdle }: Config["policy"]) {
    this.idle = markIdle;
    this.index = new RuleIndex(
      Object.entries(marks).map(([name, all]) => ({ name, tools: all, prompts: all, resources: all })),
    );
  }

  /** Notes a call, and gives each set of marks that its caller may have. */
  atCall(entry: Entry): readonly Seen[] {
    const holder = holderOf(entry);
    const held = this.held.get(holder);
    const time = Date.parse(entry.record.time);
    if (!held || time - held.lastCall > this.idle) {
      this.held.delete(holder);
      return NO_MARKS;
    }
    this.held.set(holder, Object.assign(held, { lastCall: time }));
    return held.possible;
  }

  add(entry: Entry, target: Target, isSent: boolean): void {
    const marks = this.index.naming(target);
    if (marks.length === 0) return;
    const holder = holderOf(entry);
    const isSure = this.held.get(holder)?.isSure ?? new Map<string, boolean>();
    for (const { name } of marks) isSure.set(name, isSent || isSure.get(name) === true);
    this.held.set(holder, { lastCall: Date.parse(entry.record.time), isSure, possible: combinations(isSure) });
  }

  /** For the record of an admin's clear, which a window writes in its own series. */
  clear({ series, record }: Entry): void {
    this.held.delete(String(record.caller));
    if (record.caller === "local") this.held.delete(series);
  }
}

/** A window is a process, and so a series. Records from before sessions were recorded tell it only by its caller. */
function holderOf({ series, record: { caller, session, groups } }: Entry): string {
  const isWindow = groups === undefined || String(session).startsWith(WINDOW_SESSION);
  return caller === "local" && isWindow ? series : String(caller);
}

function combinations(isSure: ReadonlyMap<string, boolean>): Seen[] {
  const names = [...isSure.keys()];
  const open = names.filter((name) => !isSure.get(name));
  const subset = (_: unknown, bits: number): string[] => open.filter((_name, at) => bits & (1 << at));
  const sets =
    open.length > MAX_COMBINED
      ? [[], open, ...open.map((name) => [name])]
      : Array.from({ length: 2 ** open.length }, subset);
  return sets.map((set) => seenNamed(names.filter((name) => isSure.get(name) || set.includes(name))));
}
