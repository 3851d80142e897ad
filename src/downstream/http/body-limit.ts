import type { IncomingMessage, ServerResponse } from "node:http";
import { type Readable, Transform } from "node:stream";
import type { Limits } from "../../config/types.ts";
import { Tally } from "../../util/tally.ts";

const DEFAULT_PENDING_BYTES = 256 * 1024 * 1024;
/** A body this small costs no more than its socket does. It is never refused, so uploads cannot keep ordinary calls out. */
const SMALL_BODY = 64 * 1024;
const CALLER_SHARE = 3 / 4;
/** All requests without a credential count as one caller, with a smaller share. */
const ANONYMOUS = "";
const ANONYMOUS_SHARE = 1 / 16;

/** Bounds the request bodies that are being received: each by `limits.requestSize`, their sum by `limits.pendingInput`. */
export class BodyLimits {
  private bytes = 0;
  private readonly byCaller = new Tally();
  private readonly limits: () => Limits;

  constructor(limits: () => Limits) {
    this.limits = limits;
  }

  /**
   * Returns the stream to read the body from, or the refusal. A declared length is counted at once, and has passed
   * `limits.requestSize` at admission. Any other body is counted as it arrives.
   */
  admit(request: IncomingMessage, response: ServerResponse, caller = ANONYMOUS): Readable | Error {
    const chunked = request.headers["transfer-encoding"] !== undefined;
    const declared = Number(request.headers["content-length"] ?? 0);
    if ((!chunked && declared <= SMALL_BODY) || request.destroyed) return request;
    let held = 0;
    let ended = false;
    const hold = (size: number): void => {
      this.bytes += size - held;
      this.byCaller.add(caller, size - held);
      held = size;
    };
    const release = (): void => {
      ended = true;
      hold(0);
    };
    const growTo = (size: number): Error | undefined => {
      if (ended || size <= SMALL_BODY) return undefined;
      const refusal = this.refusal(caller, held, size);
      hold(refusal ? 0 : size);
      return refusal;
    };
    request.once("close", release);
    response.once("close", release);
    return chunked ? counted(request, this.limits().requestSize, growTo) : (growTo(declared) ?? request);
  }

  /** A body that is alone always fits, so that `limits.requestSize` means what it says. */
  private refusal(caller: string, held: number, size: number): Error | undefined {
    const { requestSize, pendingInput = Math.max(DEFAULT_PENDING_BYTES, 4 * requestSize) } = this.limits();
    const exceeds = (others: number, most: number): boolean => others > 0 && others + size > most;
    const share = pendingInput * (caller === ANONYMOUS ? ANONYMOUS_SHARE : CALLER_SHARE);
    const reached =
      (exceeds(this.bytes - held, pendingInput) && "limits.pendingInput") ||
      (exceeds(this.byCaller.of(caller) - held, share) && "this caller's share of limits.pendingInput");
    if (!reached) return undefined;
    return httpError(
      503,
      `Too much is being received: ${reached} (${pendingInput} bytes) is reached. Try again shortly.`,
    );
  }
}

/** Counts against a limit that a reload may change, which fastify's own cannot. */
function counted(body: Readable, limit: number, growTo: (size: number) => Error | undefined): Readable {
  let size = 0;
  const counter = new Transform({
    transform(chunk: Buffer, _, pass) {
      size += chunk.length;
      pass(size > limit ? httpError(413, "The body is too large.") : growTo(size), chunk);
    },
  });
  // A route that takes no body never listens to this stream.
  return body.pipe(counter.on("error", () => body.resume()));
}

function httpError(statusCode: number, message: string): Error {
  return Object.assign(new Error(message), { statusCode });
}
