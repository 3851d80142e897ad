// Relays an answer under another id without joining or scanning it, which its window will do anyway.
import type { Pieces } from "../../json/pieces.ts";
import type { Fragment } from "../../json/splice.ts";
import { type Edges, hintsFromEdges, NO_EDGES } from "../../protocol/edges.ts";

const FIRST_ID = /(?<="id"\s*:\s*)"?\d+"?/;
const LAST_ID = /(?<="id"\s*:\s*)"?\d+"?(?!.*"id"\s*:)/;

/** `edges` must show the frame's id, as `hintsFromEdges` finds it. */
export function withId(pieces: Pieces, { head, tail }: Edges, size: number, id: number): Fragment {
  const isFirst = hintsFromEdges({ head, tail: NO_EDGES.tail }).id !== undefined;
  const found = isFirst ? FIRST_ID.exec(head.toString("latin1")) : LAST_ID.exec(tail.toString("latin1"));
  if (!found) return `{"jsonrpc":"2.0","id":${id}}`;
  const start = found.index + (isFirst ? 0 : size - tail.length);
  return [slice(pieces, 0, start), String(id), slice(pieces, start + found[0].length, size)];
}

function slice(pieces: Pieces, from: number, to: number): Buffer[] {
  let end = 0;
  return pieces.flatMap((piece) => {
    const start = end;
    end += piece.length;
    return end > from && start < to ? piece.subarray(Math.max(from - start, 0), to - start) : [];
  });
}
