import type { EventEmitter } from "node:events";
import type { FastifyReply, FastifyRequest } from "fastify";
import type Provider from "oidc-provider";
import type { OidcConfig } from "../../../config/types.ts";
import type { Caller } from "../../../protocol/client.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { Keyring } from "../../../state/keyring.ts";
import { log } from "../../../telemetry/log.ts";
import { PAGE_HEADERS } from "../../../util/html.ts";
import { LoginFailure } from "../login-failures.ts";
import { AccessTokens, type StoredToken } from "./access-tokens.ts";
import { authorizationServer } from "./authorization-server.ts";
import { BrowserFlow, SESSION_COOKIE } from "./browser.ts";
import { type PageRole, SignInContext, type SignInSite } from "./context.ts";
import { SealedCookies } from "./cookies.ts";
import { SECONDS } from "./lifetimes.ts";
import { noAccessPage, problemPage } from "./pages.ts";

const RECHECK_MS = 10_000;
const UNAVAILABLE = new LoginFailure(503, "unavailable", "The sign-in cannot be confirmed just now. Try again later.");

export interface BrowserSession {
  /** As the provider last described them. */
  readonly caller: Caller;
  /** Whether the person still has the role. It follows the provider and the config for as long as it is asked. */
  isValid(): boolean;
}

/** The gateway as the authorization server of its MCP clients, in front of the organization's identity provider. */
export class HostedSignIn {
  readonly config: OidcConfig;
  readonly tokens: AccessTokens;
  private readonly context: SignInContext;
  /** Each config has its own keyring, so these follow a reload. */
  private readonly servers = new WeakMap<Keyring, { server: Provider; cookies: SealedCookies }>();

  constructor(config: OidcConfig, site: SignInSite) {
    this.config = config;
    this.context = new SignInContext(config, site, (id) => this.tokens.revoke(id));
    this.tokens = new AccessTokens(
      (token) => this.readToken(token),
      site.gateway,
      () => site.front().disconnectRevoked(),
    );
    if (config.audience)
      log.warn("auth.oidc.audience is not used with clientId: the provider's own tokens are refused.");
  }

  identify(token: string, hash: string): ReturnType<AccessTokens["identify"]> {
    return this.tokens.identify(token, hash);
  }

  knows(caller: Caller): boolean {
    return this.context.callers.has(caller);
  }

  /** Hands a request to the authorization server. Never rejects. */
  async serve({ raw, ip, url }: FastifyRequest, reply: FastifyReply): Promise<void> {
    try {
      const { server } = await this.current();
      // Its addresses and cookies follow `http.publicUrl`, whatever a proxy or a stranger put in the headers.
      const { protocol, host, pathname } = new URL(server.issuer);
      Object.assign(raw.headers, { "x-forwarded-proto": protocol.slice(0, -1), "x-forwarded-host": host });
      const path = url.startsWith("/oauth/") ? url : "/.well-known/oauth-authorization-server";
      Object.assign(raw, { url: path, originalUrl: undefined, baseUrl: pathname.replace(/\/$/, "") });
      this.context.addresses.set(raw, ip);
      reply.hijack();
      await server.callback()(raw, reply.raw);
    } catch (error) {
      void reply.send(error);
    }
  }

  async personAt(request: FastifyRequest, reply: FastifyReply, role: PageRole): Promise<BrowserSession | undefined> {
    const account = (await this.current()).cookies.get<string>(request.raw, SESSION_COOKIE);
    const caller = account && (await this.callerFor(account).catch(() => UNAVAILABLE));
    if (!account || !caller) {
      // A form cannot be sent again, so its sender returns to the first page of the same section.
      const path = request.method === "GET" ? request.url : request.url.replace(/(?<=.)[/?].*/, "");
      return void reply.redirect(`${this.context.base}/oauth/sign-in?${new URLSearchParams({ return: path })}`, 303);
    }
    const refusal = caller instanceof LoginFailure ? caller : this.context.authenticator.checkRole(caller, role);
    if (!refusal) return this.sessionOf(account, caller as Caller, role);
    this.context.site.front().admission.failures.record(request.ip, refusal);
    const isKnown = !(caller instanceof LoginFailure) && refusal.status === 403;
    const text = isKnown ? noAccessPage(caller.email ?? caller.id, refusal.message) : problemPage(refusal.message);
    return void reply.code(refusal.status).headers(PAGE_HEADERS).send(text);
  }

  close(): Promise<void> {
    return this.context.close();
  }

  private async current(): Promise<{ server: Provider; cookies: SealedCookies }> {
    return this.servers.getOrInsertComputed(await this.context.site.gateway.storage.keyring(), (keyring) => {
      const server = authorizationServer(this.context, keyring);
      const cookies = new SealedCookies(keyring, this.context.base);
      const flow = new BrowserFlow(this.context, server, cookies);
      server.use((ctx, next) => flow.handle(ctx, next));
      // Koa would print these itself.
      (server as EventEmitter).on("error", (error) => log.error(`A sign-in failed: ${messageOf(error)}`));
      return { server, cookies };
    });
  }

  private async readToken(value: string): Promise<StoredToken | undefined> {
    const { server } = await this.current();
    const token = await server.AccessToken.find(value);
    if (!token?.exp || !this.context.isOwnResource(String(token.aud))) return undefined;
    const { accountId, grantId, extra: asserted } = token;
    const stored = { expires: token.exp * 1000, providerToken: undefined, dependsOn: [value, grantId, accountId] };
    if (asserted)
      return asserted.iss === this.config.issuer
        ? { ...stored, caller: this.context.callers.of(accountId, asserted) }
        : undefined;
    const [grant, person] = await Promise.all([server.Grant.find(grantId), this.context.people.find(accountId)]);
    if (!grant || !person) return undefined;
    const providerToken = this.context.exchangesTokens ? person.access : undefined;
    return { ...stored, providerToken, caller: this.context.callerOf(person) };
  }

  /** A browser has nothing to refresh, so the provider is asked as often as it would be for a client. */
  private async callerFor(account: string): Promise<Caller | undefined> {
    let person = await this.context.people.find(account);
    if (person && Date.now() - person.confirmedAt > SECONDS.accessToken * 1000)
      person = await this.context.people.confirm(account);
    return person && this.context.callerOf(person);
  }

  private sessionOf(account: string, caller: Caller, role: PageRole): BrowserSession {
    let latest: Caller | undefined = caller;
    let checkedAt = Date.now();
    const recheck = async (): Promise<void> => {
      checkedAt = Date.now();
      latest = await this.callerFor(account).catch(() => latest);
    };
    const isValid = (): boolean => {
      // The answer cannot wait for the provider, so a session that has lain idle must not rely on an old one.
      if (Date.now() - checkedAt > SECONDS.accessToken * 1000) return false;
      if (Date.now() - checkedAt > RECHECK_MS) void recheck();
      return (
        latest !== undefined &&
        this.context.authenticator.knows(latest) &&
        !this.context.authenticator.checkRole(latest, role)
      );
    };
    return {
      get caller() {
        return latest ?? caller;
      },
      isValid,
    };
  }
}
