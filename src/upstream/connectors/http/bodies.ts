import type { IncomingHttpHeaders } from "node:http";
import { type Pieces, sizeOf } from "../../../json/pieces.ts";
import { type Edges, edgesOf, NO_EDGES } from "../../../protocol/edges.ts";
import { PieceList } from "../../../protocol/piece-list.ts";
import type { BodySink } from "./client.ts";
import { eventParser } from "./event-parser.ts";

export function isEventStream(status: number, headers: IncomingHttpHeaders): boolean {
  return status < 300 && status !== 204 && /^\s*text\/event-stream/i.test(String(headers["content-type"]));
}

/** As much of a refusal's body as can explain it. */
export const LONGEST_REFUSAL = 16 * 1024;

/** Collects a body of at most `limit` bytes. */
export function wholeBody(limit: number, done: (body: Pieces) => void, oversized: () => void): BodySink {
  const parts = new PieceList();
  let size = 0;
  return {
    push(chunk) {
      size += chunk.length;
      if (size <= limit) parts.add(chunk, 0, chunk.length);
      else oversized();
    },
    end() {
      if (size <= limit) done(parts.take());
    },
  };
}

/** Where a stream had got to, so that it can be resumed. */
export interface StreamPosition {
  lastEventId?: string | undefined;
  retryMs?: number;
}

export interface EventSink {
  event(name: string, data: Pieces): void;
  /** An event is past the limit. If its end has yet to come, `tail` is empty, and this is called again when it does. */
  oversized(edges: Edges): void;
  end(): void;
}

/** Room for an event's field names, id and line breaks, which do not count against its size. */
const FRAMING_BYTES = 1024;
export const BLANK_LINE = Buffer.from("\n\n");

/** Reads server-sent events of at most `limit` bytes each. */
export function eventStream(limit: number, position: StreamPosition, sink: EventSink): BodySink {
  let unfinished = 0;
  /** The two ends of an oversized event that is being dropped as it arrives. */
  let dropping: Edges | undefined;
  const feed = eventParser(
    ({ id, name, data }) => {
      unfinished = 0;
      if (id) position.lastEventId = id;
      const size = sizeOf(data);
      if (dropping) dropping.head = edgesOf(data).head;
      else if (size > limit) sink.oversized(edgesOf(data));
      else if (size > 0) sink.event(name, data);
    },
    (retryMs) => {
      position.retryMs = retryMs;
    },
  );

  /** Returns what follows the oversized event's end, once that has come. */
  function drop({ head, tail }: Edges, chunk: Buffer): Buffer | undefined {
    const bytes = Buffer.concat([tail, chunk]);
    const end = bytes.toString("latin1").search(/\n\r?\n|\r\r/);
    dropping = end < 0 ? { head, tail: edgesOf([bytes]).tail } : undefined;
    if (dropping) return undefined;
    sink.oversized({ head, tail: edgesOf([bytes.subarray(0, end)]).tail });
    return bytes.subarray(end);
  }

  return {
    push(arrived) {
      const chunk = dropping ? drop(dropping, arrived) : arrived;
      if (!chunk) return;
      unfinished += chunk.length;
      feed(chunk);
      // Keep-alive comments end in a blank line too, and must not add up to an oversized event.
      if (/\n\r?\n$/.test(chunk.toString("latin1", chunk.length - 3))) unfinished = 0;
      if (unfinished <= limit + FRAMING_BYTES) return;
      dropping = { head: NO_EDGES.head, tail: edgesOf([chunk]).tail };
      feed(BLANK_LINE);
      sink.oversized({ head: dropping.head, tail: NO_EDGES.tail });
    },
    end: () => sink.end(),
  };
}
