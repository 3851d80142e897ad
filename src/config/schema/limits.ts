import * as z from "zod";
import { duration, integer, size } from "./values.ts";

const count = integer(1);

export const limitsSchema = z.strictObject({
  requestSize: size.prefault("16MiB").describe("The largest message from a client."),
  pendingInput: size
    .optional()
    .describe(
      "The most bytes of HTTP requests being received at once. One caller may have 3/4. A further request gets 503 with `Retry-After`, but bodies up to 64 KiB always pass. Default: `256MiB`, or 4 × `requestSize` if more.",
    ),
  resultSize: size.prefault("128MiB").describe("The largest message from a server. A larger reply fails its own call."),
  nesting: count.default(512).describe("The deepest nesting of JSON in a message."),
  batchLength: count.default(100).describe("The most messages in one batch."),
  members: count
    .default(10_000)
    .describe(
      "The most members of a request's `params`, or of an object directly in it, such as `arguments`. Data inside an argument or a result may be of any width.",
    ),
  nameSize: size.prefault("64KiB").describe("The longest key, id, name, URI or cursor in a request."),
  listLength: count
    .default(50_000)
    .describe("The most items read of one server's list. The rest are left out, and logged."),
  definitionSize: size
    .prefault("1MiB")
    .describe("The largest item of a server's list, or its instructions. A larger one is left out, and logged."),
  pages: count.default(1000).describe("The most pages read of one server's list."),
  callsInFlight: count.default(10_000).describe("The most calls open at once."),
  callsPerCaller: count.default(2000).describe("The most calls open at once for one caller."),
  sessions: count.default(20_000).describe("The most HTTP sessions."),
  sessionsPerCaller: count.optional().describe("The most HTTP sessions of one caller. Default: 3/4 of `sessions`."),
  listenStreams: count.default(1000).describe("The most `subscriptions/listen` streams of one caller."),
  capabilitySets: count.default(64).describe("The most different sets of client capabilities of one caller."),
  notifications: count
    .default(10_000)
    .describe(
      "The most log and progress messages a second from one instance. Further ones are dropped. A large one counts once for each KiB.",
    ),
  subscriptions: count.default(1000).describe("The most resource subscriptions of one client."),
  unreadOutput: size
    .prefault("256MiB")
    .describe(
      "The most output held for a peer that is not reading. Past it, HTTP clients that have stopped reading are cut off, slow ones miss notifications, and after five seconds callers with unread output get 503. On stdio, the gateway stops reading requests until the client catches up.",
    ),
  instances: count
    .default(256)
    .describe(
      "The most server instances. At the limit, `serve` stops the longest unused one whose callers have nothing open, or else one of a caller that holds more than half. Failing that, no more start.",
    ),
  rounds: count.default(32).describe("The most rounds of questions and answers in one call."),
  sessionIdle: duration
    .prefault("1h")
    .describe(
      "How long an unused HTTP session is kept. After that, or after a block of its caller, it gets 404. Use is stored every quarter of this time, so after a crash a session can expire that much early.",
    ),
  instanceIdle: duration
    .prefault("30m")
    .describe(
      "How long an unused server instance is kept. It then stops, and loses what it held in memory. Open calls and resource subscriptions keep it running. Under `stdio` only lazy servers stop, and those that were only listed.",
    ),
  question: duration
    .prefault("15m")
    .describe(
      "How long a call waits for its caller's answer. Its other timeouts pause meanwhile. When this ends, the server is told to cancel.",
    ),
  firstHandshake: duration.prefault("2s").describe("How long the first handshake waits for servers."),
  firstList: duration
    .optional()
    .describe(
      "How long the first list waits for servers that are starting and have no cached lists. Later arrivals are announced, but some clients never ask again. Default: `10s`, or `55s` while it would be empty.",
    ),
  restartWait: duration.prefault("10s").describe("How long a call waits for a server that is restarting."),
  drain: duration.prefault("10s").describe("How long open calls may run on when the gateway stops."),
});
