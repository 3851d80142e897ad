// The steps of a sign-in that a person sees: consent, the way to the provider, and the way back.
import { text } from "node:stream/consumers";
import type Provider from "oidc-provider";
import { errors, type Interaction, type InteractionResults } from "oidc-provider";
import { log } from "../../../telemetry/log.ts";
import { LoginFailure } from "../login-failures.ts";
import { HOSTED_SCOPE } from "../scopes.ts";
import type { SignInContext } from "./context.ts";
import type { SealedCookies } from "./cookies.ts";
import { type Checks, DISPENSABLE_SCOPES, providerFault } from "./identity-provider.ts";
import { SECONDS } from "./lifetimes.ts";
import { consentPage, problemPage, START_AGAIN, show } from "./pages.ts";
import type { Person } from "./people.ts";

export const SESSION_COOKIE = "session";
const MAX_FORM_BYTES = 1024;
const MAX_PATH_LENGTH = 2000;

type Context = Parameters<Parameters<Provider["use"]>[0]>[0];
/** A client's authorization request, or a page of the gateway's own. */
type Purpose = { interaction: string } | { path: string };

const STALE = new LoginFailure(403, "stale_sign_in", START_AGAIN);

export class BrowserFlow {
  private readonly signIn: SignInContext;
  private readonly server: Provider;
  private readonly cookies: SealedCookies;

  constructor(signIn: SignInContext, server: Provider, cookies: SealedCookies) {
    this.signIn = signIn;
    this.server = server;
    this.cookies = cookies;
  }

  async handle(ctx: Context, next: () => Promise<unknown>): Promise<void> {
    const route = `${ctx.method} ${ctx.path.replace(/^(\/oauth\/consent)\/[\w-]+$/, "$1")}`;
    try {
      if (route === "GET /oauth/consent") await this.askConsent(ctx);
      else if (route === "POST /oauth/consent") await this.takeAnswer(ctx);
      else if (route === "GET /oauth/sign-in") await this.goToProvider(ctx, { path: ownPath(ctx.query.return) });
      else if (route === "GET /oauth/callback") await this.comeBack(ctx);
      else if (route === "POST /oauth/sign-out") this.signOut(ctx);
      else await next();
    } catch (thrown) {
      const failure = thrown instanceof errors.SessionNotFound ? STALE : thrown;
      if (!(failure instanceof LoginFailure)) throw failure;
      this.signIn.refused(ctx.req, failure);
      show(ctx, failure.status, problemPage(failure.message));
    }
  }

  private signOut(ctx: Context): void {
    this.cookies.delete(ctx.res, SESSION_COOKIE);
    ctx.body = {};
  }

  private async askConsent(ctx: Context): Promise<void> {
    const { params, cid: csrf } = await this.server.interactionDetails(ctx.req, ctx.res);
    const client = await this.server.Client.find(String(params.client_id));
    if (!client) throw STALE;
    const { provider, config } = this.signIn;
    const scopes = await provider.scopes().catch(this.providerFailed);
    const redirectUri = String(params.redirect_uri);
    show(ctx, 200, consentPage({ client, redirectUri, issuer: config.issuer, scopes, csrf }));
  }

  private async takeAnswer(ctx: Context): Promise<void> {
    const interaction = await this.server.interactionDetails(ctx.req, ctx.res);
    const form = new URLSearchParams(ctx.request.length <= MAX_FORM_BYTES ? await text(ctx.req) : "");
    const isOwnPage = [new URL(this.signIn.base).origin, ""].includes(ctx.get("origin"));
    if (!isOwnPage || form.get("csrf") !== interaction.cid) throw STALE;
    if (form.get("answer") === "allow") await this.goToProvider(ctx, { interaction: interaction.uid });
    else await resume(ctx, interaction, { error: "access_denied", error_description: "The person did not allow it." });
  }

  /** The cookie binds the state to this browser, and exists only once the person has consented. */
  private async goToProvider(ctx: Context, purpose: Purpose, refusals = 0): Promise<void> {
    const { url, checks } = await this.signIn.provider
      .begin(this.signIn.redirectUri, refusals)
      .catch(this.providerFailed);
    this.cookies.set(ctx.res, stateCookie(checks.state), { ...purpose, ...checks, refusals }, SECONDS.signIn);
    redirect(ctx, url.href);
  }

  private async comeBack(ctx: Context): Promise<void> {
    const { signIn, cookies } = this;
    const name = stateCookie(String(ctx.query.state));
    const begun = cookies.get<Checks & Purpose & { refusals: number }>(ctx.req, name);
    if (!begun || begun.state !== ctx.query.state) throw STALE;
    cookies.delete(ctx.res, name);
    if (ctx.query.error === "invalid_scope" && begun.refusals < DISPENSABLE_SCOPES.length)
      return this.goToProvider(ctx, begun, begun.refusals + 1);
    if ("path" in begun) {
      await this.admit(ctx, begun);
      return redirect(ctx, signIn.base + begun.path);
    }
    const interaction = await this.server.Interaction.find(begun.interaction);
    if (!interaction || interaction.result) throw STALE;
    const clientId = String(interaction.params.client_id);
    try {
      const { account: accountId } = await this.admit(ctx, begun, clientId);
      const grant = new this.server.Grant({ accountId, clientId });
      grant.addOIDCScope(HOSTED_SCOPE);
      for (const resource of [interaction.params.resource].flat())
        grant.addResourceScope(String(resource), HOSTED_SCOPE);
      await signIn.store.keepClient(clientId);
      await resume(ctx, interaction, { login: { accountId }, consent: { grantId: await grant.save() } });
    } catch (failure) {
      // The client is waiting, and is told of a refusal. A fault in the set-up is for the person to see.
      if (!(failure instanceof LoginFailure) || failure.status === 503) throw failure;
      signIn.refused(ctx.req, failure);
      await resume(ctx, interaction, { error: "access_denied", error_description: failure.message });
    }
  }

  /** Takes the provider's answer, and signs the browser in. */
  private async admit(ctx: Context, checks: Checks, clientId?: string): Promise<Person> {
    const { signIn } = this;
    const { provider, people } = signIn;
    if (ctx.query.error === "access_denied")
      throw new LoginFailure(403, "provider_refused", "The identity provider refused the sign-in.");
    const described = await provider
      .finish(new URL(`${signIn.redirectUri}?${ctx.querystring}`), checks)
      .then((tokens) => people.describe(tokens))
      .catch(this.providerFailed);
    const caller = signIn.callerOf(described);
    const refusal = signIn.authenticator.checkCaller(caller);
    if (refusal) throw refusal;
    const person = await people.add(described);
    this.cookies.set(ctx.res, SESSION_COOKIE, person.account, SECONDS.browserSession);
    signIn.audit(ctx.req, caller, clientId);
    return person;
  }

  private readonly providerFailed = (error: unknown): never => {
    const { config, redirectUri } = this.signIn;
    const fault = providerFault(error);
    const advice = /invalid_scope|offline/i.test(fault)
      ? "An admin should allow those scopes at the provider, for the gateway's client and for this person."
      : `If it fails again, an admin should check auth.oidc, and that the provider has the redirect URI ${redirectUri}`;
    const message = `The sign-in at ${config.issuer} failed. ${fault} ${advice}`;
    log.warn(message);
    throw new LoginFailure(503, "provider_failed", message);
  };
}

/** One for each sign-in, since a browser may have several under way. */
function stateCookie(state: string): string {
  return `state_${state.slice(0, 8)}`;
}

/** It follows the gateway's own address, so it cannot lead to another site. */
function ownPath(path: unknown): string {
  return typeof path === "string" && path.startsWith("/") && path.length <= MAX_PATH_LENGTH ? path : "/";
}

async function resume(ctx: Context, interaction: Interaction, result: InteractionResults): Promise<void> {
  interaction.result = result;
  await interaction.persist();
  redirect(ctx, interaction.returnTo);
}

function redirect(ctx: Context, url: string): void {
  ctx.status = 303;
  ctx.set("cache-control", "no-store");
  ctx.redirect(url);
}
