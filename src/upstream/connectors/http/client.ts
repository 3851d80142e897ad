import type { IncomingHttpHeaders } from "node:http";
import { createBrotliDecompress, createUnzip, createZstdDecompress, type Unzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { SlotTable } from "../../../util/slot-table.ts";
import { atTurnEnd } from "../../../util/turn.ts";
import type { Authorizer } from "../../oauth/authorizer.ts";
import { type Challenge, challengeIn } from "../../oauth/challenge.ts";
import type { Headers } from "../../transport.ts";
import type { CookieJar } from "./cookies.ts";
import { type Endpoint, redirectOf } from "./redirects.ts";

/** Takes a response body as it arrives. */
export interface BodySink {
  push(chunk: Buffer): void;
  end(): void;
}

export interface HttpRequest {
  method: Dispatcher.HttpMethod;
  headers: Headers;
  body?: string | Buffer;
  /** Whether it does no harm if it runs twice. */
  repeatable?: boolean;
  /** `path` is the one that answered, after any redirects. `moved` is whether those hold for later requests too. */
  response(status: number, headers: IncomingHttpHeaders, path: string, moved: boolean): BodySink;
  /** `unsent` is true if no connection was ever made. A missing token is a `GatewayError`. Not called after `hangUp`. */
  error(error: Error, unsent: boolean): void;
}

/** What the requests of one connection share. */
export interface Sender {
  readonly dispatcher: Dispatcher;
  readonly open: SlotTable<HttpCall>;
  readonly authorizer: Authorizer | undefined;
  readonly cookies: CookieJar;
}

const MAX_REDIRECTS = 5;
/** A request that names no coding allows any, and `dispatch` decodes none. */
const DECODERS = new Map<string, () => Unzip>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["zstd", createZstdDecompress],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** One HTTP request through undici's `dispatch`, which makes no stream and no promise. */
export class HttpCall implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;
  private sink: BodySink | undefined;
  private decoder: Unzip | undefined;
  private redirects = 0;
  private path: string;
  private lasting = true;
  private challenge: Challenge | undefined;
  private resent = false;
  private readonly ticket: number;
  private readonly endpoint: Endpoint;
  private readonly headers: Headers;
  private readonly request: HttpRequest;
  private readonly open: SlotTable<HttpCall>;
  private readonly authorizer: Authorizer | undefined;
  private readonly dispatcher: Dispatcher;
  private readonly cookies: CookieJar;

  constructor(endpoint: Endpoint, headers: Headers, request: HttpRequest, sender: Sender) {
    const { dispatcher, open, authorizer, cookies } = sender;
    this.cookies = cookies;
    this.dispatcher = dispatcher;
    this.endpoint = endpoint;
    this.headers = headers;
    this.request = request;
    this.open = open;
    this.authorizer = authorizer;
    this.ticket = open.add(this);
    this.path = endpoint.path;
    if (authorizer && Date.now() >= authorizer.renewAt) this.dispatchAfter(authorizer.renew());
    else this.dispatch();
  }

  hangUp(): void {
    this.decoder?.destroy();
    if (this.open.delete(this.ticket)) this.controller?.abort(new Error("hung up"));
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (!this.open.get(this.ticket)) controller.abort(new Error("hung up"));
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    if (headers["set-cookie"]) this.cookies.take(headers["set-cookie"]);
    if (status > 300 && status < 400 && this.follow(status, headers.location)) return;
    if (this.authorizer && (status === 401 || status === 403)) {
      const implied = status === 401 && this.authorizer.expected ? { stepUp: false } : undefined;
      this.challenge = challengeIn(status, headers["www-authenticate"]) ?? implied;
      if (this.challenge) return;
    }
    this.sink = this.request.response(status, headers, this.path, this.redirects > 0 && this.lasting);
    const coding = headers["content-encoding"];
    if (coding) this.decoder = this.decode(String(coding).toLowerCase(), controller);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.sink) return;
    if (!this.decoder) atTurnEnd(() => this.deliver(chunk));
    else if (!this.decoder.write(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    if (this.authorizer && this.challenge) this.dispatchAfter(this.recover(this.authorizer, this.challenge));
    else if (!this.sink) this.dispatch();
    // A refusal may name a coding and have no body, which the decoder would take for a broken one.
    else if (this.decoder?.bytesWritten || this.decoder?.writableLength) this.decoder.end();
    else atTurnEnd(() => this.finish());
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    this.decoder?.destroy();
    // What came before the error may be the answer.
    atTurnEnd(() => this.open.delete(this.ticket) && this.request.error(error, !this.controller));
  }

  private deliver(chunk: Buffer): void {
    if (this.open.get(this.ticket)) this.sink?.push(chunk);
  }

  private finish(): void {
    if (this.open.delete(this.ticket)) this.sink?.end();
  }

  /** The sink gets the body as it is decoded, so its size limit applies to that. */
  private decode(coding: string, controller: Dispatcher.DispatchController): Unzip | undefined {
    return DECODERS.get(coding)?.()
      .on("data", (chunk: Buffer) => this.deliver(chunk))
      .on("drain", () => controller.resume())
      .on("end", () => this.finish())
      .on("error", (error) => {
        this.onResponseError(controller, new Error(`its ${coding} body cannot be decoded: ${error.message}`));
        controller.abort(error);
      });
  }

  /** A request that was refused for its token did not run, so it may be sent once more with another. */
  private async recover(authorizer: Authorizer, challenge: Challenge): Promise<void> {
    if (this.resent) throw await authorizer.refusal(challenge);
    this.resent = true;
    if (authorizer.header === this.headers.authorization) await authorizer.renew(challenge);
  }

  private dispatchAfter(token: Promise<void>): void {
    this.controller = this.challenge = undefined;
    token.then(
      () => this.open.get(this.ticket) && this.dispatch(),
      (error) => this.open.delete(this.ticket) && this.request.error(error, false),
    );
  }

  private dispatch(): void {
    const { path } = this;
    let { headers } = this;
    const { method, body } = this.request;
    const { origin } = this.endpoint;
    this.controller = undefined;
    if (this.authorizer?.header) headers.authorization = this.authorizer.header;
    else if (this.authorizer && headers.authorization) delete headers.authorization;
    const cookie = this.cookies.header(headers.cookie);
    if (cookie) headers = { ...headers, cookie };
    // A call has its own deadlines, and a stream may rightly be silent for hours.
    this.dispatcher.dispatch(
      { origin, path, method, headers, body, blocking: true, idempotent: false, headersTimeout: 0, bodyTimeout: 0 },
      this,
    );
  }

  private follow(status: number, location: unknown): boolean {
    const { endpoint, path, request } = this;
    const to = redirectOf({ origin: endpoint.origin, path }, status, location, request.repeatable === true);
    if (!to || this.redirects++ >= MAX_REDIRECTS) return false;
    this.path = to.path;
    this.lasting &&= to.lasting;
    return true;
  }
}
