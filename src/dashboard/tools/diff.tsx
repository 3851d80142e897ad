import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Change } from "../../admin/model.ts";
import { type Hunk, type Part, readableDiff } from "../../json/diff.ts";
import { type DrawPiece, isolated } from "../parts/code.tsx";

/** Marks the changed ones among `words`, which spell the whole text. */
function markingChanges(words: Part[]): DrawPiece {
  return (piece, from, plain) => {
    let start = -from;
    return words.flatMap(({ text, sign }) => {
      const within = piece.slice(Math.max(start, 0), Math.max(start + text.length, 0));
      start += text.length;
      if (!within) return [];
      return sign ? <mark class="changed">{plain(within)}</mark> : plain(within);
    });
  };
}

function side(sign: "-" | "+", whole: string, words: Part[]): VNode | undefined {
  if (!whole) return undefined;
  const Line = sign === "-" ? "del" : "ins";
  const own = words.filter((part) => !part.sign || part.sign === sign);
  return <Line>{isolated(whole, own.length > 0 ? markingChanges(own) : undefined)}</Line>;
}

function drawn(hunk: Hunk): (VNode | undefined)[] {
  if ("same" in hunk) return [<span key="same">{isolated(hunk.same)}</span>];
  return [side("-", hunk.removed, hunk.words), side("+", hunk.added, hunk.words)];
}

export function Diff({ change: { pinned, current } }: { change: Change }): VNode {
  const hunks = useMemo(() => readableDiff(pinned, current), [pinned, current]);
  return <pre class="diff">{hunks.map(drawn)}</pre>;
}
