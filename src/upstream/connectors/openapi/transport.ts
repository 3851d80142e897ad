import { readFile } from "node:fs/promises";
import type { HttpLaunch, OpenApiSource } from "../../../config/types.ts";
import { Json } from "../../../json/json.ts";
import { joined } from "../../../json/pieces.ts";
import { type Fragment, toBuffer } from "../../../json/splice.ts";
import { NO_EDGES } from "../../../protocol/edges.ts";
import { IDENTITY, MODERN_VERSION } from "../../../protocol/eras.ts";
import { GatewayError, messageOf } from "../../../protocol/errors.ts";
import { complete, failed, type Outcome } from "../../../protocol/outcome.ts";
import { toolError } from "../../../protocol/tool-results.ts";
import { withTimeout } from "../../../util/timeout.ts";
import { LEFT_OUT } from "../../lists/listing.ts";
import type { Authorizer } from "../../oauth/authorizer.ts";
import type { Exchange, Receiver, ServerContext, Transport } from "../../transport.ts";
import { wholeBody } from "../http/bodies.ts";
import { HttpCall, type HttpRequest } from "../http/client.ts";
import { CookieJar } from "../http/cookies.ts";
import { HttpPeer, PROXY_FAILURES } from "../http/peer.ts";
import { type Endpoint, endpointOf } from "../http/redirects.ts";
import { type Api, apiOf } from "./api.ts";
import { ApiDocument } from "./document.ts";
import { type HttpReply, resultOf } from "./reply.ts";
import { type ApiRequest, requestOf } from "./request.ts";

/** How long a remote document is trusted to be the same. */
const TTL_MS = 5 * 60_000;
const ANONYMOUS = { "user-agent": IDENTITY.name };
const DISCOVERY = { supportedVersions: [MODERN_VERSION], capabilities: { tools: {} } };
const NO_SUCH_METHOD: Outcome = { kind: "error", error: Json.of({ code: -32601, message: "Method not found" }) };

/** A local document is read once for all of a server's connections. An edit makes a new `OpenApiSource`. */
const localApis = new WeakMap<OpenApiSource, Api>();

/** Answers as a modern server would, and turns each call of a tool into one HTTP request. */
export class OpenApiTransport implements Transport {
  readonly streamsPerRequest = true;
  private readonly peer: HttpPeer;
  private readonly server: ServerContext;
  private readonly launch: HttpLaunch;
  private readonly source: OpenApiSource;
  private readonly receiver: Receiver;
  private api: Api | undefined;
  private loadedAt = 0;
  private isClosed = false;

  constructor(
    server: ServerContext,
    launch: HttpLaunch,
    source: OpenApiSource,
    receiver: Receiver,
    authorizer: Authorizer | undefined,
  ) {
    this.server = server;
    this.launch = launch;
    this.source = source;
    this.receiver = receiver;
    // Without `oauth`, a 401 is one operation's answer, and no reason to ask for a login.
    this.peer = new HttpPeer(server, launch, launch.oauth && authorizer);
  }

  send(message: Fragment, exchange?: Exchange): undefined {
    if (!exchange) return;
    void this.answer(message, exchange)
      .catch((thrown) => failed(GatewayError.from(thrown)))
      .then((outcome) => this.receiver.settle(exchange, outcome));
  }

  /** Any answer of the API's own will do. With no credentials, no query and a safe method, it can change nothing. */
  async probe(): Promise<void> {
    const { name, startTimeout } = this.server.config;
    const { origin, pathname: path } = new URL(this.launch.url);
    const asked = this.fetch({ origin, path }, { method: "HEAD", headers: ANONYMOUS }, false);
    const message = new GatewayError("unavailable", `Server "${name}" did not answer within its startTimeout.`);
    const { status } = await withTimeout(asked, { milliseconds: startTimeout, message });
    if (PROXY_FAILURES.includes(status)) throw this.peer.statusFailure(status);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.peer.hangUpAll();
  }

  private async answer(message: Fragment, exchange: Exchange): Promise<Outcome> {
    const request = Json.scan(toBuffer(message));
    const method = request.get("method")?.string;
    const isStale = method === "tools/list" && performance.now() - this.loadedAt >= TTL_MS;
    const api = this.api && !isStale ? this.api : await this.load();
    if (method === "tools/call") return this.call(api, request.get("params"), exchange);
    if (method === "server/discover") return complete(Json.of(DISCOVERY));
    if (method !== "tools/list") return NO_SUCH_METHOD;
    const meta = JSON.stringify({ [LEFT_OUT]: api.leftOut });
    return complete(Json.scan(Buffer.from(`{"tools":${api.tools},"ttlMs":${TTL_MS},"_meta":${meta}}`)));
  }

  private async load(): Promise<Api> {
    const { source } = this;
    try {
      this.api =
        localApis.get(source) ?? apiOf(await ApiDocument.load(source.document, (file) => this.read(file)), this.launch);
    } catch (thrown) {
      if (thrown instanceof GatewayError) throw thrown;
      const message = `The OpenAPI document of server "${this.server.config.name}" cannot be used.`;
      throw new GatewayError("unavailable", message, { diagnosis: `Cause: ${this.server.scrub(messageOf(thrown))}.` });
    }
    if (source.digest) localApis.set(source, this.api);
    this.loadedAt = performance.now();
    return this.api;
  }

  private async read(address: string): Promise<string> {
    const url = new URL(address);
    if (url.protocol === "file:") return readFile(url, "utf8");
    // The credentials are the API's, and its document may be kept elsewhere.
    const isOwn = url.origin === this.peer.endpoint.origin;
    const headers = isOwn ? { ...this.peer.headers } : ANONYMOUS;
    const { status, body } = await this.fetch(endpointOf(url), { method: "GET", headers }, isOwn);
    if (status === 401 || status === 403) throw this.peer.statusFailure(status);
    if (status >= 300) throw new Error(`its address answered HTTP ${status}`);
    return body.toString();
  }

  private async call(api: Api, params: Json | undefined, exchange: Exchange): Promise<Outcome> {
    const name = params?.get("name")?.string ?? "";
    const operation = api.operations.get(name);
    if (!operation) return toolError(`The API no longer has the operation ${name}.`);
    let request: ApiRequest;
    try {
      request = requestOf(api, operation, params?.get("arguments"), this.peer.headers);
    } catch (error) {
      return toolError(`The request was not sent: ${messageOf(error)}.`);
    }
    const endpoint = { origin: operation.base.origin, path: request.path };
    const reply = await this.fetch(endpoint, { ...request, method: operation.method }, true, exchange);
    return complete(Json.of(resultOf(reply, `openapi:${name}`, (text) => this.server.scrub(text))));
  }

  private fetch(
    endpoint: Endpoint,
    request: Pick<HttpRequest, "method" | "headers" | "body">,
    isAuthorized: boolean,
    exchange?: Exchange,
  ): Promise<HttpReply> {
    const { peer, server } = this;
    const { dispatcher, open } = peer;
    // A cookie that one call is given must not make another caller's call part of its session.
    const sender = {
      dispatcher,
      open,
      authorizer: isAuthorized ? peer.authorizer : undefined,
      cookies: new CookieJar(),
    };
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new GatewayError("unavailable", `Server "${server.config.name}" was stopped.`);
      const oversized = (): void => {
        if (exchange) this.receiver.oversized(NO_EDGES, exchange);
        call.hangUp();
        reject(new GatewayError("bad_reply", `Server "${server.config.name}" sent more than limits.resultSize.`));
      };
      const handlers: HttpRequest = {
        ...request,
        repeatable: request.method === "GET" || request.method === "HEAD",
        response: (status, headers) =>
          wholeBody(server.limits.resultSize, (body) => resolve({ status, headers, body: joined(body) }), oversized),
        error: (error, unsent) => reject(peer.networkFailure(error, unsent)),
      };
      const call = new HttpCall(endpoint, request.headers, handlers, sender);
      // Not a function literal, for the reason at `Reply.onHangUp`.
      if (exchange) exchange.hangUp = call.hangUp.bind(call);
    });
  }
}
