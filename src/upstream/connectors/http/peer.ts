import type { Dispatcher } from "undici";
import { dispatcherFor } from "../../../config/proxy.ts";
import type { HttpLaunch } from "../../../config/types.ts";
import { type Fragment, merged, toBuffer, toChunks } from "../../../json/splice.ts";
import { excerpt } from "../../../json/strings.ts";
import { IDENTITY } from "../../../protocol/eras.ts";
import { GatewayError, messageOf } from "../../../protocol/errors.ts";
import { SlotTable } from "../../../util/slot-table.ts";
import type { Authorizer } from "../../oauth/authorizer.ts";
import type { Headers, ServerContext } from "../../transport.ts";
import { HttpCall, type HttpRequest, type Sender } from "./client.ts";
import { CookieJar } from "./cookies.ts";
import { OneWayQueue } from "./one-way-queue.ts";
import { type Endpoint, endpointOf, mayFollowAction } from "./redirects.ts";

/** What a reverse proxy answers for a server that is down. */
export const PROXY_FAILURES = [502, 503, 504];

export const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

const UNTRUSTED_CERTIFICATE = [
  "DEPTH_ZERO_SELF_SIGNED_CERT",
  "SELF_SIGNED_CERT_IN_CHAIN",
  "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
  "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
];

/** The sockets that all of a pool's HTTP servers share. */
class Sockets implements AsyncDisposable {
  readonly dispatcher = dispatcherFor(process.env);

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispatcher.destroy();
  }
}

/** What both HTTP transports share: the configured headers, the open requests, and the wording of failures. */
export class HttpPeer implements Sender {
  readonly endpoint: Endpoint;
  /** Sent with every request. Only the config and the handshake add to them: a client's headers never do. */
  readonly headers: Headers;
  readonly oneWay: OneWayQueue;
  readonly dispatcher: Dispatcher;
  readonly open = new SlotTable<HttpCall>();
  readonly cookies = new CookieJar();
  readonly authorizer: Authorizer | undefined;
  private readonly context: ServerContext;

  constructor(context: ServerContext, launch: HttpLaunch, authorizer: Authorizer | undefined) {
    this.context = context;
    this.authorizer = authorizer;
    this.dispatcher = context.lifetime.shared(Sockets).dispatcher;
    this.endpoint = endpointOf(new URL(launch.url));
    this.oneWay = new OneWayQueue(context);
    this.headers = { "user-agent": IDENTITY.name, ...launch.headers };
  }

  /** Sends a request and returns the function that hangs it up. */
  request(request: HttpRequest, endpoint = this.endpoint): () => void {
    const call = new HttpCall(endpoint, merged(this.headers, request.headers), request, this);
    return () => call.hangUp();
  }

  hangUpAll(): void {
    for (const call of this.open) call.hangUp();
  }

  networkFailure(error: NodeJS.ErrnoException, unsent: boolean): GatewayError {
    if (error instanceof GatewayError) return error;
    const { name } = this.context.config;
    const untrusted = UNTRUSTED_CERTIFICATE.includes(error.code ?? "");
    const hint = untrusted ? " To trust a private CA, start the gateway with NODE_EXTRA_CA_CERTS set to its file." : "";
    const diagnosis = `Cause: ${this.context.scrub(messageOf(error))}.${hint}`;
    return unsent
      ? new GatewayError("unavailable", `Server "${name}" cannot be reached.`, { unsent, diagnosis })
      : new GatewayError("crashed", `The connection to server "${name}" was lost.`, { diagnosis });
  }

  statusFailure(status: number, body: Buffer = Buffer.alloc(0)): GatewayError {
    const { name } = this.context.config;
    if (status === 401 || status === 403) {
      const message = `Server "${name}" refused the gateway's credentials (HTTP ${status}).`;
      return new GatewayError("unavailable", message, { status });
    }
    const text = excerpt(
      this.context
        .scrub(body.toString("utf8", 0, 16384))
        .replace(/\s+/g, " ")
        .trim(),
    );
    const redirect = ", a redirect that is not safe to follow. Set its url to the address that it has moved to";
    const detail = status >= 300 && status < 400 ? redirect : text && `: ${text}`;
    // Only these say that the server did not act on the request.
    const kind = status >= 300 && status < 500 && !mayFollowAction(status) ? "unavailable" : "bad_reply";
    return new GatewayError(kind, `Server "${name}" answered HTTP ${status}${detail}.`, { status });
  }
}

export function bodyOf(message: Fragment): string | Buffer {
  const chunks = toChunks(message);
  return chunks.length === 1 ? (chunks[0] as string | Buffer) : toBuffer(chunks);
}
