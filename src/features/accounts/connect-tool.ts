import { randomUUID } from "node:crypto";
import { baseOf } from "../../config/http.ts";
import type { Config, HttpLaunch, ServerConfig } from "../../config/types.ts";
import type { CallContext } from "../../gateway/call-context.ts";
import type { FeatureContext } from "../../gateway/feature.ts";
import type { BuiltInTool } from "../../gateway/hooks.ts";
import type { View } from "../../gateway/view.ts";
import { Json } from "../../json/json.ts";
import type { Call } from "../../protocol/call.ts";
import { type Caller, isOperator } from "../../protocol/client.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { toolError } from "../../protocol/tool-results.ts";
import type { Accounts } from "../../upstream/oauth/links/accounts.ts";
import { loginAccessOf } from "../../upstream/oauth/sharing.ts";
import { loginCommand } from "../../upstream/oauth/stored-login.ts";
import { ELICITATION } from "../../upstream/questions.ts";
import { timeoutSignal, withTimeout } from "../../util/timeout.ts";
import { ATTEMPT_MINUTES, Attempts, newSecret } from "./attempts.ts";
import type { LinkWaiters } from "./waiters.ts";

const QUESTION = "manifold-link";
/** How long a modern client's second round waits for the link. Clients give a request up after a minute. */
const ROUND_WAIT_MS = 25_000;

/** `SERVER__connect`, which stands in for a server's tools until its caller has linked an account. */
export class ConnectTool implements BuiltInTool {
  readonly name: string;
  private readonly listed: Json;
  private readonly server: ServerConfig;
  private readonly launch: HttpLaunch;
  private readonly gateway: FeatureContext;
  private readonly accounts: Accounts;
  private readonly waiters: LinkWaiters;

  constructor(server: ServerConfig, launch: HttpLaunch, gateway: FeatureContext, waiters: LinkWaiters) {
    this.server = server;
    this.launch = launch;
    this.gateway = gateway;
    this.accounts = gateway.operator.accounts;
    this.waiters = waiters;
    this.name = this.accounts.connectTool(server);
    const purpose = `Connect the user's own account at "${server.name}", whose tools need it. Returns a link for the user to open and log in.`;
    this.listed = Json.of({
      name: this.name,
      description: [purpose, server.description].join(" ").trim(),
      inputSchema: { type: "object", properties: {} },
      annotations: { destructiveHint: false, openWorldHint: false },
    });
  }

  definition(view: View): Json | undefined {
    const { server, accounts } = this;
    if (isOperator(view.caller) || !view.reveals(server.name)) return undefined;
    const link = accounts.linkOf(view.caller, server);
    const hasNoLogin = loginAccessOf(server, view.caller) !== "full";
    return (link ? link.status !== "linked" : hasNoLogin && accounts.wantsLogin(server)) ? this.listed : undefined;
  }

  /** A client may call it again once the account is linked. A server's own tool of this name comes first, though. */
  standsIn(call: Call, view: View): boolean {
    const { link, lists } = view.instances.get(this.server.name) ?? {};
    if (!link || !view.reveals(this.server.name)) return false;
    return !!answerIn(call) || (!!lists?.list("tools") && !view.fullTable("tools").routes.has(this.name));
  }

  async run({ call, view }: CallContext): Promise<Outcome> {
    const { client } = call;
    const { name } = this.server;
    if (this.isLinked(client.caller)) return this.linked(view);
    if (!canUseBrowser(client.caller, this.gateway.config)) {
      const command = loginCommand(name, client.caller.id);
      return toolError(
        `This caller cannot link an account in a browser. Ask the gateway's operator to run "${command}".`,
      );
    }
    let answer = answerIn(call);
    if (answer?.get("action")?.string === "accept") await this.waitForLink(call);
    if (this.isLinked(client.caller)) return this.linked(view);
    const url = await this.newLink(call);
    if (!answer && client.capabilities.declared.elicitation?.url) {
      const params = { mode: "url", url, message: `Link your account at "${name}" to the gateway.` };
      if (!call.channel.ask) {
        return {
          kind: "input_required",
          result: Json.of({ inputRequests: { [QUESTION]: { method: ELICITATION, params } } }),
        };
      }
      answer = await this.ask(call, params);
      if (this.isLinked(client.caller)) return this.linked(view);
    }
    if (answer?.get("action")?.string === "decline")
      return toolError(`The user chose not to link an account at "${name}".`);
    return text(
      `To link an account at "${name}", the user must open this link. It works once, for them alone, within ` +
        `${ATTEMPT_MINUTES} minutes. The server's tools appear when that is done.\n\n${url}`,
    );
  }

  private isLinked(caller: Caller): boolean {
    return this.accounts.linkOf(caller, this.server)?.status === "linked";
  }

  /** The client's next list has the server's tools. */
  private async linked(view: View): Promise<Outcome> {
    await view.instances.get(this.server.name)?.waits.awaiting("tools");
    return text(`The user's account at "${this.server.name}" is linked, and its tools can be used.`);
  }

  private async newLink({ client, source }: Call): Promise<string> {
    const { accounts, server, launch } = this;
    const { publicUrl, tls } = this.gateway.config.http;
    const base = publicUrl ? baseOf(publicUrl) : `${tls ? "https" : "http"}://${source.headers?.host}`;
    const ticket = newSecret();
    await new Attempts(accounts.storage, accounts.ownerOf(client.caller.id), server.name, launch)
      .add(ticket)
      .catch((error) => {
        throw new GatewayError("unavailable", "The gateway cannot store a link at the moment. Try again later.", {
          diagnosis: messageOf(error),
        });
      });
    return `${base}/accounts/link/${encodeURIComponent(server.name)}?ticket=${ticket}`;
  }

  /** A legacy client is asked within the call, and told later that the link is complete. */
  private async ask(call: Call, params: object): Promise<Json | undefined> {
    const { client } = call;
    const elicitationId = randomUUID();
    const notify = (): void => client.notify("notifications/elicitation/complete", Json.of({ elicitationId }));
    // The link may be opened at its last moment, and the provider's page then has as long again.
    this.waiters.add(client, this.server, 2 * ATTEMPT_MINUTES * 60_000, notify);
    const aborted = new AbortController();
    call.onAbort((reason) => aborted.abort(reason));
    const { closing, config } = this.gateway;
    const signal = AbortSignal.any([aborted.signal, closing, timeoutSignal(config.limits.question)]);
    const question = { method: ELICITATION, params: Json.of({ ...params, elicitationId }), signal };
    const answer = await call.channel.ask?.(question).catch(() => undefined);
    return answer?.kind === "complete" ? answer.result : undefined;
  }

  /** The modern era has no notification for it, so the result tells the client. */
  private async waitForLink(call: Call): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.waiters.add(call.client, this.server, ROUND_WAIT_MS, resolve);
    const signal = this.gateway.closing;
    await withTimeout(call.untilAborted(promise), { milliseconds: ROUND_WAIT_MS, signal }).catch(() => {});
  }
}

/** Only the hosted sign-in can tell that a browser is this caller's. */
function canUseBrowser({ id }: Caller, { auth }: Config): boolean {
  return id.startsWith("user:") && auth !== "none" && auth.oidc?.clientId !== undefined;
}

function answerIn({ params }: Call): Json | undefined {
  return params.get("inputResponses")?.get(QUESTION);
}

function text(text: string): Outcome {
  return complete(Json.of({ content: [{ type: "text", text }] }));
}
