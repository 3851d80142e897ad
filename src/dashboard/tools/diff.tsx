import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Change } from "../../admin/model.ts";
import { type Hunk, type Part, readableDiff } from "../../json/diff.ts";

function side(sign: "-" | "+", whole: string, words: Part[]): VNode | undefined {
  if (!whole) return undefined;
  const Line = sign === "-" ? "del" : "ins";
  const own = words.filter((part) => !part.sign || part.sign === sign);
  return <Line>{own.length > 0 ? own.map((part) => (part.sign ? <mark>{part.text}</mark> : part.text)) : whole}</Line>;
}

function drawn(hunk: Hunk): (VNode | undefined)[] {
  if ("same" in hunk) return [<span key="same">{hunk.same}</span>];
  return [side("-", hunk.removed, hunk.words), side("+", hunk.added, hunk.words)];
}

export function Diff({ change: { pinned, current } }: { change: Change }): VNode {
  const hunks = useMemo(() => readableDiff(pinned, current), [pinned, current]);
  return <pre class="diff">{hunks.map(drawn)}</pre>;
}
