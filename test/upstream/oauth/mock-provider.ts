// An authorization server and an MCP server behind it, each on loopback. Tests give them real providers' habits.
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { defer } from "../../support/cleanup.ts";
import { Sandbox } from "../../support/index.ts";

export const METADATA = "/.well-known/oauth-authorization-server";
export const RESOURCE = "/.well-known/oauth-protected-resource/mcp";
export const SECRET = "a+secret/with%odd:characters";

export type Reply = [status: number, body?: object | string, headers?: Record<string, string>];
export interface Request {
  path: string;
  headers: IncomingMessage["headers"];
  body: string;
  /** The query, or the form. */
  fields: Record<string, string>;
}
type Route = (request: Request) => Reply;

export class Site {
  origin = "";
  readonly routes: Record<string, Route> = {};
  readonly requests: Request[] = [];

  static async open() {
    const site = new Site();
    const server = createServer(async (incoming, response) => {
      const { pathname: path, search } = new URL(incoming.url ?? "", site.origin);
      const sent = await text(incoming).catch(() => "");
      const fields = Object.fromEntries(new URLSearchParams(search || sent));
      const request = { path, headers: incoming.headers, body: sent, fields };
      site.requests.push(request);
      const [status, body = "", headers] = site.routes[path]?.(request) ?? [404];
      const bytes = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(bytes);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    defer(() => server.close().closeAllConnections());
    site.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return site;
  }

  /** Puts a habit in front of a route. */
  wrap(path: string, habit: (request: Request, usual: () => Reply) => Reply) {
    const usual = this.routes[path] as Route;
    this.routes[path] = (request) => habit(request, () => usual(request));
  }

  move(from: string, to: string) {
    this.routes[to] = this.routes[from] as Route;
    delete this.routes[from];
  }

  /** Changes members of a route's successful replies. */
  amend(path: string, members: object) {
    this.wrap(path, (_, usual) => {
      const [status, body] = usual();
      return [status, status < 300 ? { ...(body as object), ...members } : body];
    });
  }

  sentTo(path: string) {
    return this.requests.filter((request) => request.path === path).map(({ fields }) => fields);
  }
}

/** The provider insists on PKCE with S256, and each refresh token works once. `whoami` names a token's holder. */
export async function mockProvider() {
  const [provider, server] = await Promise.all([Site.open(), Site.open()]);
  const { origin: issuer } = provider;
  const url = `${server.origin}/mcp`;
  const holders = new Map<string, string>();
  const refreshTokens = new Set<string>();
  let asked: Request["fields"] = {};

  const holderOf = (form: Request["fields"]) => {
    if (form.grant_type === "client_credentials") return "the gateway";
    if (form.subject_token) return "a caller";
    if (form.refresh_token) return refreshTokens.delete(form.refresh_token) && "alice";
    const proven = hash("sha256", form.code_verifier ?? "", "base64url") === asked.code_challenge;
    return proven && asked.code_challenge_method === "S256" && form.redirect_uri === asked.redirect_uri && "alice";
  };
  const endpoints = ["authorization", "token", "registration"].map((name) => [`${name}_endpoint`, `${issuer}/${name}`]);
  Object.assign(provider.routes, {
    [METADATA]: () => [200, { issuer, ...Object.fromEntries(endpoints) }],
    "/registration": () => [201, { client_id: "registered" }],
    "/authorization": ({ fields }) => {
      asked = fields;
      const back = new URL(fields.redirect_uri ?? "");
      back.searchParams.set("code", "a-code");
      back.searchParams.set("state", fields.state ?? "");
      return [302, "", { location: back.href }];
    },
    "/token": ({ fields }) => {
      const holder = holderOf(fields);
      if (!holder) return [400, { error: "invalid_grant" }];
      const [access_token, refresh_token] = [randomUUID(), randomUUID()];
      holders.set(access_token, holder);
      refreshTokens.add(refresh_token);
      return [200, { access_token, refresh_token, token_type: "Bearer", expires_in: 600 }];
    },
  } satisfies Site["routes"]);

  server.routes[RESOURCE] = () => [200, { resource: url, authorization_servers: [issuer] }];
  server.routes["/mcp"] = ({ headers, body }) => {
    const holder = holders.get(headers.authorization?.replace("Bearer ", "") ?? "");
    if (!holder) return [401, "", { "www-authenticate": "Bearer" }];
    if (!body) return [405];
    const { id, method } = JSON.parse(body);
    const results: Record<string, object> = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "mock" } },
      "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: holder }] },
    };
    if (id === undefined) return [202];
    return results[method] ? [200, { jsonrpc: "2.0", id, result: results[method] }] : [400];
  };

  const sandbox = new Sandbox({ servers: { remote: { url } } });
  return {
    provider,
    server,
    issuer,
    url,
    sandbox,
    refreshTokens,
    configure: (oauth: object, more = {}) => sandbox.configure({ servers: { remote: { url, oauth } }, ...more }),
    expireTokens: () => holders.clear(),
    /** Plays the browser. Returns what the command said if it failed. */
    async logIn() {
      const child = sandbox.begin("login", "remote", "--no-browser");
      const address = child.until(() => /^ +(http\S+)\n/m.exec(child.stderr)?.[1]).catch(() => undefined);
      const page = await Promise.race([address, child.exited.then(() => undefined)]);
      if (page) await (await fetch(page)).text();
      return (await child.exited) === 0 ? "logged in" : child.stderr;
    },
    async whoami() {
      const { stdout, stderr } = await sandbox.run("call", "remote__whoami");
      return (stdout || stderr).trim();
    },
  };
}

export type Mock = Awaited<ReturnType<typeof mockProvider>>;
