import { Json } from "../json/json.ts";
import { type Pieces, sizeOf } from "../json/pieces.ts";
import { usableId } from "./message.ts";

/** The two ends of a frame that is too large to keep, or to read at once. */
export interface Edges {
  head: Buffer;
  tail: Buffer;
}

/** What a frame is about, as far as can be told without reading it. */
export interface FrameHints {
  id: Json | undefined;
  /** A `stray` one has none of JSON-RPC's members but an id, which any record may have. */
  kind: "request" | "response" | "unclear" | "stray";
}

const EDGE_BYTES = 256;
const SCALAR = String.raw`(?:"(?:[^"\\]|\\.)*"|-?\d+)`;
const OTHER_MEMBER = String.raw`\s*"(?:jsonrpc|method)"\s*:\s*${SCALAR}\s*`;
const ID_FIRST = new RegExp(String.raw`^\s*\{(?:${OTHER_MEMBER},)*\s*"id"\s*:\s*(${SCALAR})\s*,`);
const ID_LAST = new RegExp(String.raw`,\s*"id"\s*:\s*(${SCALAR})\s*(?:,${OTHER_MEMBER})*\}\s*$`);

export const NO_EDGES: Readonly<Edges> = edgesOf([]);

/** Copies, which do not keep the frame in memory. */
export function edgesOf(pieces: Pieces): Edges {
  const last = pieces.slice(-EDGE_BYTES).map((piece) => piece.subarray(-EDGE_BYTES));
  return {
    head: Buffer.concat(pieces, Math.min(EDGE_BYTES, sizeOf(pieces))),
    tail: Buffer.concat(last).subarray(-EDGE_BYTES),
  };
}

/** Lets the request that an unreadable or oversized frame concerns fail at once, rather than wait for its timeout. */
export function hintsFromEdges({ head, tail }: Edges): FrameHints {
  const [first, last] = [head.toString(), tail.toString()];
  const outermost = /^\s*\{[^{[]*/.exec(first)?.[0] ?? "";
  const keys: string[] = outermost.match(/(?<=")\w+(?="\s*:)/g) ?? [];
  const kind = kindOf((key) => keys.includes(key));
  const id = (ID_FIRST.exec(first) ?? ID_LAST.exec(last))?.[1];
  try {
    return { id: id === undefined ? id : Json.scan(Buffer.from(id)), kind };
  } catch {
    return { id: undefined, kind };
  }
}

/** For JSON that is no JSON-RPC message. */
export function hintsFromJson(envelope: Json): FrameHints {
  return { id: usableId(envelope.get("id")), kind: kindOf((key) => envelope.get(key) !== undefined) };
}

function kindOf(has: (key: string) => boolean): FrameHints["kind"] {
  if (has("method") || has("params")) return "request";
  if (has("result") || has("error")) return "response";
  return has("jsonrpc") ? "unclear" : "stray";
}
