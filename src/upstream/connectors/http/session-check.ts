import { joined, type Pieces } from "../../../json/pieces.ts";
import { withTimeout } from "../../../util/timeout.ts";
import { LONGEST_REFUSAL, wholeBody } from "./bodies.ts";
import { type HttpPeer, POST_HEADERS } from "./peer.ts";
import { ownError, refusesSession } from "./refusals.ts";

const PING = '{"jsonrpc":"2.0","id":"session-check","method":"ping"}';
const TIMEOUT_MS = 2000;

/**
 * `refused`: the server turns the session away. `broken`: it fails on anything in it. `gone`: it cannot be reached.
 * `kept`: none of these was shown.
 */
export type SessionState = "refused" | "broken" | "gone" | "kept";

/** Tells a lost session from a tool's own failure, with a ping: no tool has a say in the reply to that. */
export function checkSession(peer: HttpPeer): Promise<SessionState> {
  const { promise, resolve } = Promise.withResolvers<SessionState>();
  const hangUp = peer.request({
    method: "POST",
    headers: POST_HEADERS,
    body: PING,
    response(status) {
      if (status < 400) resolve("kept");
      const read = (pieces: Pieces = []): void => {
        const body = joined(pieces);
        if (status >= 500) resolve("broken");
        else resolve(refusesSession(status, body, ownError(body)) ? "refused" : "kept");
      };
      return wholeBody(LONGEST_REFUSAL, read, read);
    },
    error: (_, unsent) => resolve(unsent ? "gone" : "broken"),
  });
  const fallback = (): SessionState => {
    hangUp();
    return "kept";
  };
  return withTimeout(promise, { milliseconds: TIMEOUT_MS, fallback });
}
