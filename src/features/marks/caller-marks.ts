import type { Seen } from "../../policy/subject.ts";

/** How many of the calls that set a mark are remembered. */
const MAX_ORIGINS = 3;

/** One caller's marks, as they are stored. */
export interface CallerMarks {
  version: 1;
  caller: string;
  /** In milliseconds since 1970. */
  lastCall: number;
  /** Each with the first few things that were read, as `SERVER/NAME`. */
  marks: { name: string; origins: string[] }[];
}

export const NOTHING_SEEN: Seen = { names: [], marks: [] };

export function seenIn(record: CallerMarks | undefined): Seen {
  return record ? { names: record.marks.map(({ name }) => name), marks: record.marks } : NOTHING_SEEN;
}

/** Whether a read would add a mark, or an origin that is worth keeping. */
export function addsTo({ marks }: Pick<Seen, "marks">, names: readonly string[], origin: string): boolean {
  return names.some((name) => {
    const origins = marks.find((mark) => mark.name === name)?.origins;
    return !origins || (origins.length < MAX_ORIGINS && !origins.includes(origin));
  });
}

export function withRead(marks: Seen["marks"], names: readonly string[], origin: string): CallerMarks["marks"] {
  const origins = new Map(marks.map((mark) => [mark.name, mark.origins]));
  for (const name of names)
    origins.set(name, [...new Set([...(origins.get(name) ?? []), origin])].slice(0, MAX_ORIGINS));
  return [...origins].map(([name, each]) => ({ name, origins: [...each] }));
}

/** One use of something that is marked. */
export interface Read {
  caller: string;
  names: string[];
  origin: string;
}
