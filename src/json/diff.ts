// How two definitions differ, for a reviewer. The dashboard's page uses this too, so it needs nothing from Node.
import { diffArrays } from "diff";
import { readable } from "./readable.ts";

const CONTEXT_LINES = 2;
/** Bounds the work. Past this many edits, all of both sides counts as changed. */
const MAX_EDITS = 500;
/** An escape, a word, a run of spaces or any other character. Scripts without spaces go by character. */
const WORD = /\\u[\da-f]{4}|\\.|[[\p{L}\p{N}\p{M}_]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]+| +|./gsv;

export interface Part {
  text: string;
  /** Absent for what both sides have. */
  sign?: "-" | "+" | undefined;
}

/** Lines that are the same, or that have changed. Each text is whole lines, without the last line break. */
export type Hunk =
  | { same: string }
  /** `words` has both sides in order. It is empty if they have too little in common. */
  | { removed: string; added: string; words: Part[] };

/** Compares two lists of JSON texts by line, and changed lines by word. */
export function readableDiff(from: string[], to: string[]): Hunk[] {
  const lines = (texts: string[]): string[] => texts.flatMap((text) => readable(text).split("\n"));
  const [before, after] = [lines(from), lines(to)];
  const runs = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (!runs) return [changed(before, after)];
  return runs.flatMap(({ value, added, removed }, at): Hunk[] => {
    if (removed) return [changed(value, runs[at + 1]?.added ? runs[at + 1]?.value : [])];
    if (added) return runs[at - 1]?.removed ? [] : [changed([], value)];
    const head = at > 0 ? value.slice(0, CONTEXT_LINES) : [];
    const tail = at < runs.length - 1 ? value.slice(-CONTEXT_LINES) : [];
    return [{ same: (value.length > head.length + tail.length + 1 ? [...head, "…", ...tail] : value).join("\n") }];
  });
}

function changed(before: string[], after: string[] = []): Hunk {
  const [removed, added] = [before.join("\n"), after.join("\n")];
  const split = (text: string): string[] => text.match(WORD) ?? [];
  const runs = removed && added ? diffArrays(split(removed), split(added), { maxEditLength: MAX_EDITS }) : undefined;
  const words = (runs ?? []).map(
    (run): Part => ({ text: run.value.join(""), sign: run.added ? "+" : run.removed ? "-" : undefined }),
  );
  return { removed, added, words };
}
