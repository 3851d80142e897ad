// A gateway that hosts the sign-in, a real provider behind it, and people who sign in without a browser.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, request as send } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams } from "@modelcontextprotocol/sdk/client/auth.js";
import Provider, { type Configuration } from "oidc-provider";
import { defer } from "./cleanup.ts";
import { type HttpGateway, serve } from "./gateway.ts";
import { SigningInClient, signingKey } from "./identity-provider.ts";
import { Sandbox } from "./sandbox.ts";

type Settings = { auth?: { oidc?: object; [setting: string]: unknown }; http?: object; [setting: string]: unknown };
let key: ReturnType<typeof signingKey> | undefined;

async function listen(handle: RequestListener) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/**
 * An organization's provider: no registration, opaque tokens, rotating refresh tokens, and one client, for the gateway
 * at `publicUrl`. Its login page is a form with a `user` field. Everybody is NAME@example.com, unless `claims` differs.
 */
export async function organization(publicUrl: string, configuration: Configuration = {}) {
  key ??= signingKey();
  const handle: RequestListener = async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", issuer);
    if (idp.down === true || idp.down === pathname) return request.socket.destroy();
    if (!pathname.startsWith("/interaction/")) return provider.callback()(request, response);
    const { params, session } = await provider.interactionDetails(request, response);
    const accountId = session?.accountId ?? searchParams.get("user");
    if (!accountId) {
      return response
        .setHeader("content-type", "text/html")
        .end('<form><input name="user"><button>Log in</button></form>');
    }
    const grant = new provider.Grant({ accountId, clientId: "gateway" });
    grant.addOIDCScope(String(params.scope));
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  };
  const issuer = await listen(handle);
  const client = { client_id: "gateway", client_secret: "the gateway's secret+" };
  const claimsOf = (sub: string) => ({
    sub,
    email: `${sub}@example.com`,
    email_verified: true,
    groups: [],
    ...idp.claims[sub],
  });
  const provider: Provider = new Provider(issuer, {
    clients: [
      {
        ...client,
        redirect_uris: [`${publicUrl}/oauth/callback`],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    jwks: { keys: [{ ...key.privateKey.export({ format: "jwk" }), kid: key.kid }] },
    cookies: { keys: [randomUUID()] },
    claims: {
      openid: ["sub"],
      email: ["email", "email_verified"],
      profile: ["name", "department"],
      groups: ["groups"],
    },
    ttl: { AccessToken: 3600, IdToken: 3600, RefreshToken: 86_400, Grant: 86_400, Interaction: 600, Session: 86_400 },
    findAccount: (_, accountId) =>
      idp.disabled.has(accountId) ? undefined : { accountId, claims: () => claimsOf(accountId) },
    rotateRefreshToken: true,
    features: { devInteractions: { enabled: false } },
    ...configuration,
  });
  const idp = {
    provider,
    key,
    /** For a gateway's `auth.oidc`. */
    oidc: { issuer, clientId: client.client_id, clientSecret: client.client_secret },
    /** By subject. */
    claims: {} as Record<string, object>,
    disabled: new Set<string>(),
    /** Drops every connection, or those for one path. */
    down: false as boolean | string,
  };
  return idp;
}

/** One person's browser, without scripts. It allows every client, and logs in at the provider as `user`. */
export class Visitor {
  readonly cookies = new Map<string, { pair: string; path: string; host: string }>();
  readonly user: string;

  constructor(user: string) {
    this.user = user;
  }

  /** One request with this browser's cookies. It follows no redirect. */
  async fetch(address: URL | string, init: RequestInit = {}) {
    const url = new URL(address);
    const own = [...this.cookies.values()].filter(
      ({ host, path }) => host === url.host && url.pathname.startsWith(path),
    );
    const headers = { accept: "text/html", cookie: own.map(({ pair }) => pair).join("; "), ...init.headers };
    const response = await fetch(url, { ...init, redirect: "manual", headers });
    for (const line of response.headers.getSetCookie()) {
      const path = /path=([^;]*)/i.exec(line)?.[1] ?? "/";
      const id = `${url.host} ${path} ${line.replace(/=.*/, "")}`;
      if (/max-age=0|expires=Thu, 01 Jan 1970/i.test(line)) this.cookies.delete(id);
      else this.cookies.set(id, { pair: line.replace(/;.*/, ""), path, host: url.host });
    }
    return response;
  }

  /** Follows redirects, and answers the consent and login pages. It stops at any other page, or before an address that `stop` picks. */
  async visit(
    address: URL | string,
    stop = (_: URL) => false,
    init?: RequestInit,
  ): Promise<{ url: URL; status: number; text: string }> {
    const url = new URL(address);
    if (stop(url)) return { url, status: 0, text: "" };
    const response = await this.fetch(url, init);
    const [location, text] = [response.headers.get("location"), await response.text()];
    if (location) return this.visit(new URL(location, url), stop);
    if (text.includes('<input name="user">')) return this.visit(new URL(`?user=${this.user}`, url), stop);
    const csrf = url.pathname.includes("/oauth/consent/") && /name="csrf" value="(.*?)"/.exec(text)?.[1];
    if (csrf) return this.visit(url, stop, { method: "POST", body: new URLSearchParams({ csrf, answer: "allow" }) });
    return { url, status: response.status, text };
  }
}

/** For either SDK's `authProvider`. */
export class PersonsClient extends SigningInClient {
  readonly browser: Visitor;

  constructor(person: string | Visitor) {
    super();
    this.browser = typeof person === "string" ? new Visitor(person) : person;
  }

  get accessToken() {
    return this.tokens()?.access_token ?? "";
  }

  override async redirectToAuthorization(authorization: URL) {
    const { url, text } = await this.browser.visit(authorization, ({ href }) => href.startsWith(this.redirectUrl));
    this.code = url.searchParams.get("code") ?? "";
    this.iss = url.searchParams.get("iss") ?? undefined;
    if (!this.code || text)
      throw new Error(`The sign-in was refused: ${text || url.searchParams.get("error_description")}`);
  }
}

/** Signs a person in with the SDK's OAuth client. Use the result's `accessToken` as a key, and its `browser` for pages. */
export async function signInAs(person: string | Visitor, serverUrl: string) {
  const client = new PersonsClient(person);
  const { resourceMetadataUrl } = extractWWWAuthenticateParams(await fetch(serverUrl));
  await auth(client, { serverUrl, resourceMetadataUrl });
  await auth(client, { serverUrl, resourceMetadataUrl, authorizationCode: client.code });
  return client;
}

/**
 * A gateway with the hosted sign-in, behind a proxy that keeps its address through a restart. The proxy strips `prefix`,
 * and takes turns among `backends`. `start` may be `serveProcess`.
 */
export async function serveWithSignIn(
  settings: Settings = {},
  { prefix = "", provider = {} as Configuration, start = serve as (sandbox: Sandbox) => Promise<HttpGateway> } = {},
) {
  const backends: HttpGateway[] = [];
  let turn = 0;
  const origin = await listen((request, response) => {
    const { url = "", method, headers } = request;
    if (!url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const { port } = new URL(backends[turn++ % backends.length].url);
    const onward = send({ host: "127.0.0.1", port, path: url.slice(prefix.length), method, headers }, (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    response.on("close", () => onward.destroy());
    return request.pipe(onward.on("error", () => response.destroy()));
  });
  const base = origin + prefix;
  const url = `${base}/mcp`;
  const idp = await organization(base, provider);
  /** Adds the provider and the public address to other settings, for a reload. */
  const config = (own: Settings) => ({
    ...own,
    http: { publicUrl: base, ...own.http },
    auth: { ...own.auth, oidc: { ...idp.oidc, ...own.auth?.oidc } },
  });
  const sandbox = new Sandbox(config(settings));
  backends.push(await start(sandbox));
  return {
    base,
    url,
    idp,
    sandbox,
    config,
    backends,
    get gateway() {
      return backends[0].at(url);
    },
    signIn: (person: string | Visitor) => signInAs(person, url),
    async restart() {
      await backends[0].stop();
      backends[0] = await start(sandbox);
    },
  };
}
