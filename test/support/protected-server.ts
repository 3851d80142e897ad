// A remote MCP server that takes only the tokens of one identity provider, and a user who logs in to it.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type JWTPayload, jwtVerify } from "jose";
import { Keyring } from "../../src/state/keyring.ts";
import { TokenFile } from "../../src/upstream/oauth/token-file.ts";
import { defer } from "./cleanup.ts";
import { type IdentityProvider, signIn } from "./identity-provider.ts";
import type { Sandbox } from "./sandbox.ts";

/** Serves JSON on loopback, and returns the origin. */
export async function serveJson(answer: (request: IncomingMessage) => Promise<Reply> | Reply) {
  const server = createServer(async (request, response) => {
    try {
      const [status, body, headers] = await answer(request);
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    } catch (error) {
      // A gateway that stops or logs in again hangs up, and a body that has not been read by then cannot be.
      if (!request.socket.destroyed) throw error;
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
type Reply = [status: number, body?: object, headers?: Record<string, string>];

/** `whoami` names the token's subject, `write` and `erase` need those scopes, and `quote` fails with the token in its body. */
export async function protectedServer(idp: IdentityProvider, issuer = idp.issuer) {
  const server = {
    url: "",
    issuer,
    resource: "",
    tokens: new Set<string>(),
    revoked: new Set<string>(),
    calls: 0,
    refusals: 0,
    down: false,
  };
  const origin: string = await serveJson(async (request): Promise<Reply> => {
    if (request.url === "/resource") {
      return [200, { resource: server.resource, authorization_servers: [server.issuer], scopes_supported: ["mcp"] }];
    }
    const refuse = (status: number, more = ""): Reply => [
      status,
      { jsonrpc: "2.0", id: null, error: { code: -32001, message: "the server's own refusal" } },
      { "www-authenticate": `Bearer resource_metadata="${origin}/resource"${more}` },
    ];
    const token = request.headers.authorization?.replace("Bearer ", "") ?? "";
    const claims: JWTPayload | undefined = await jwtVerify(token, idp.key.publicKey, { audience: server.url }).then(
      ({ payload }) => payload,
      () => undefined,
    );
    if (!claims || server.revoked.has(token)) {
      server.refusals++;
      return refuse(401);
    }
    server.tokens.add(token);
    if (server.down) return [503];
    if (request.method !== "POST") return [405];
    const { id, method, params } = (await json(request)) as { id?: number; method: string; params?: { name?: string } };
    const result = (value: object): Reply => [200, { jsonrpc: "2.0", id, result: value }];
    if (id === undefined) return [202];
    if (method === "initialize") {
      return result({
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "protected" },
        instructions: `For ${claims.sub}.`,
      });
    }
    if (method === "tools/list") {
      const names = ["whoami", "write", "erase", "quote", `for_${claims.sub}`];
      return result({ tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) });
    }
    if (method !== "tools/call") return [400];
    if (params?.name === "quote") return [500, { token }];
    const scope = ["write", "erase"].find((name) => name === params?.name);
    if (scope && !String(claims.scope).includes(scope)) {
      return refuse(403, `, error="insufficient_scope", scope="${scope}"`);
    }
    server.calls++;
    return result({ content: [{ type: "text", text: claims.sub }] });
  });
  server.url = server.resource = `${origin}/mcp`;
  return server;
}

/**
 * Starts `manifold login remote`, signs in, and returns the address that the browser is sent back to. Only a real
 * process can be left waiting.
 */
export async function beginLogin(sandbox: Sandbox, how: "spawn" | "begin" = "spawn") {
  const child = sandbox[how]("login", "remote", "--no-browser");
  const authorization = new URL(await child.until(() => /^ +(http\S+)\n/m.exec(child.stderr)?.[1]));
  return { child, authorization, back: await signIn(authorization) };
}

/** The operator's login to a server without `oauth` settings, decrypted. */
export function storedLogin({ stateDir }: Sandbox, url: string) {
  const keyring = () => Keyring.of({ auth: "none" }, stateDir);
  return new TokenFile(stateDir, { kind: "http", type: "auto", url, headers: {} }, keyring).read();
}

export async function logIn(sandbox: Sandbox) {
  const login = await beginLogin(sandbox, "begin");
  await fetch(login.back);
  if ((await login.child.exited) !== 0) throw new Error(login.child.stderr);
  return login;
}
