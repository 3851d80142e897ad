import { Json } from "../json/json.ts";
import {
  atOnce,
  joined,
  joinedInSlices,
  LARGE_BYTES,
  type Pieces,
  type Sliced,
  SMALL_BYTES,
  scannedInSlices,
  sizeOf,
  soon,
} from "../json/pieces.ts";
import type { ScanRules } from "../json/scanner.ts";
import { withoutByteOrderMark } from "../protocol/byte-order-mark.ts";
import { edgesOf, hintsFromEdges } from "../protocol/edges.ts";
import { ownId } from "../protocol/message.ts";
import type { Exchange, ServerContext } from "./transport.ts";

export interface FrameSink {
  read(frame: Json, via: Exchange | undefined): void;
  unreadable(bytes: Buffer, via: Exchange | undefined, error: unknown): void;
}

interface Reading {
  /** The request that it answers, if it is an answer. */
  id: number | undefined;
  size: number;
  work: Sliced<void>;
}

/** The frames of one stream that are not read yet. */
class Backlog {
  readonly begun = new Set<Reading>();
  readonly waiting: Reading[] = [];
  waitingBytes = 0;
  readonly emptied = Promise.withResolvers<void>();
}

/** With more than this waiting on a stream, it is all read at once. That holds up other calls, but slows the server too. */
const MAX_WAITING_BYTES = 32 * 1024 * 1024;
const MAX_WAITING = 4096;

/**
 * Joins and scans what a server sends. A large frame is read in slices, so that it holds up no other call. The frames
 * after it on its stream wait their turn, except that one answer may overtake another.
 */
export class FrameReader {
  /** By the request whose own stream it is. */
  private readonly backlogs = new Map<Exchange | undefined, Backlog>();
  private readonly context: ServerContext;
  private readonly sink: FrameSink;

  constructor(context: ServerContext, sink: FrameSink) {
    this.context = context;
    this.sink = sink;
  }

  take(pieces: Pieces, via: Exchange | undefined): void {
    const size = sizeOf(pieces);
    if (size <= SMALL_BYTES && !this.backlogs.has(via))
      return void this.readSmall(withoutByteOrderMark(joined(pieces)), via);
    const backlog = this.backlogs.getOrInsertComputed(via, () => new Backlog());
    backlog.waiting.push({ id: answeredId(pieces), size, work: this.read(pieces, size, via) });
    backlog.waitingBytes += size;
    this.advance(backlog, via);
    if (backlog.waitingBytes > MAX_WAITING_BYTES || backlog.waiting.length > MAX_WAITING) this.catchUp(via);
  }

  /** Reads all that has come on a stream, now. */
  catchUp(via: Exchange | undefined): void {
    const backlog = this.backlogs.get(via);
    if (!backlog) return;
    const unread = [...backlog.begun, ...backlog.waiting.splice(0)];
    backlog.begun.clear();
    backlog.waitingBytes = 0;
    for (const { work } of unread) atOnce(work);
    this.advance(backlog, via);
  }

  /** Acts once the frames taken so far have been read: all of them, or those that came on one request's stream. */
  onceRead(action: () => void, via?: Exchange): void {
    if (via ? !this.backlogs.has(via) : this.backlogs.size === 0) return void action();
    const awaited = via ? [this.backlogs.get(via)] : [...this.backlogs.values()];
    void Promise.all(awaited.map((backlog) => backlog?.emptied.promise)).then(action);
  }

  private advance(backlog: Backlog, via: Exchange | undefined): void {
    const { begun, waiting } = backlog;
    while (waiting[0] && mayBegin(waiting[0], begun, via)) {
      const reading = waiting.shift() as Reading;
      backlog.waitingBytes -= reading.size;
      const rest = soon(reading.work);
      if (!rest) continue;
      begun.add(reading);
      void rest.then(() => begun.delete(reading) && this.advance(backlog, via));
    }
    if (begun.size > 0) return;
    this.backlogs.delete(via);
    backlog.emptied.resolve();
  }

  private get rules(): ScanRules {
    const { nesting, batchLength } = this.context.limits;
    return { nesting, batchLength, uniqueKeys: false };
  }

  private readSmall(bytes: Buffer, via: Exchange | undefined): void {
    try {
      this.sink.read(Json.scan(bytes, this.rules), via);
    } catch (error) {
      this.sink.unreadable(bytes, via, error);
    }
  }

  private *read(pieces: Pieces, size: number, via: Exchange | undefined): Sliced<void> {
    const isLarge = size > LARGE_BYTES;
    const bytes = withoutByteOrderMark(isLarge ? yield* joinedInSlices(pieces) : joined(pieces));
    try {
      const frame = isLarge ? yield* scannedInSlices(bytes, this.rules) : Json.scan(bytes, this.rules);
      const params = frame.get("params");
      const preparing = params && this.context.prepareRedacted(params);
      if (preparing) yield preparing;
      this.sink.read(frame, via);
    } catch (error) {
      this.sink.unreadable(bytes, via, error);
    }
  }
}

function mayBegin({ id }: Reading, begun: ReadonlySet<Reading>, via: Exchange | undefined): boolean {
  return begun.values().every((other) => !via && id !== undefined && other.id !== undefined && other.id !== id);
}

/** The request that a frame answers, if its first and last bytes show it to be one answer and nothing else. */
function answeredId(pieces: Pieces): number | undefined {
  const { id, kind } = hintsFromEdges(edgesOf(pieces));
  return id && kind !== "request" ? ownId(id) : undefined;
}
