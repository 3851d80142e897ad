import { generateKeyPairSync } from "node:crypto";
import { inspect } from "node:util";
import { StreamableHTTPClientTransport as ModernTransport } from "@modelcontextprotocol/client";
import { auth, UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { UnsecuredJWT } from "jose";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Authenticator } from "../../../src/downstream/auth/authenticator.ts";
import { Credential } from "../../../src/protocol/credential.ts";
import {
  AUDIENCE,
  type IdentityProvider,
  identityProvider,
  inSeconds,
  SigningInClient,
  signingKey,
} from "../../support/identity-provider.ts";
import {
  bearer,
  callText,
  connect,
  type HttpGateway,
  initializeRequest,
  post,
  round,
  rpc,
  Sandbox,
  scripted,
  serve,
  toolNames,
} from "../../support/index.ts";
import { at } from "../../support/profiles.ts";
import { serveJson } from "../../support/protected-server.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

const policy = { default: "deny", rules: [{ name: "w", effect: "allow", tools: ["s/go"], who: ["group:writers"] }] };
const configWith = (oidc: object) => ({
  servers: { s: scripted({ name: "s", tools: ["go"] }).entry },
  auth: { oidc, admins: ["group:platform"] },
  policy,
});
const handshake = (gateway: HttpGateway, key?: string) => post(gateway.url, initializeRequest(), bearer(key));
const failures = ({ sandbox }: HttpGateway) =>
  sandbox.auditFiles().flatMap((records) => records.filter(({ type }) => type === "login_failed"));

async function session(gateway: HttpGateway, key: string) {
  const id = { "mcp-session-id": String((await handshake(gateway, key)).headers["mcp-session-id"]) };
  return {
    ping: async (key: string) => (await post(gateway.url, rpc(1, "ping"), { ...id, ...bearer(key) })).status,
    stream: () => fetch(gateway.url, { headers: { ...id, ...bearer(key) } }),
  };
}

let idp: IdentityProvider;
beforeAll(async () => {
  idp = await identityProvider();
});

test("the SDK's OAuth client finds the provider, signs in, and keeps its session through a refresh", async () => {
  const gateway = await serve(configWith({ ...idp.oidc, scopes: ["mcp"] }));
  const authProvider = new SigningInClient();
  const transport = () => new StreamableHTTPClientTransport(new URL(gateway.url), { authProvider });
  const first = transport();
  await expect(connect(first)).rejects.toThrow(UnauthorizedError);
  await first.finishAuth(authProvider.code);
  const client = await connect(transport());
  expect(await callText(client, "s__go")).toBe("s:go");

  const token = String(authProvider.tokens()?.access_token);
  expect(await auth(authProvider, { serverUrl: gateway.url })).toBe("AUTHORIZED");
  expect(authProvider.tokens()?.access_token).not.toBe(token);
  expect(await callText(client, "s__go")).toBe("s:go");
  expect(gateway.sandbox.auditedCalls().at(-1)).toMatchObject({ caller: "user:alice", tool: "go" });
  expect(gateway.sandbox.storedText() + gateway.stderr).not.toContain(token.split(".")[2]);
});

test("both SDKs sign in at a profile's address", async () => {
  const config = { ...configWith({ ...idp.oidc, scopes: ["mcp"] }), profiles: { research: {} } };
  const research = at(await serve(config), "research");
  for (const Transport of [StreamableHTTPClientTransport, ModernTransport]) {
    const authProvider = new SigningInClient();
    const transport = new Transport(new URL(research.url), { authProvider });
    await expect(transport.send(initializeRequest() as never)).rejects.toThrow("Unauthorized");
    await transport.finishAuth(authProvider.code, authProvider.iss);
    expect((await handshake(research, authProvider.tokens()?.access_token)).status).toBe(200);
  }
});

describe("with an issuer configured", () => {
  let gateway: HttpGateway;
  beforeAll(async () => {
    gateway = await serve({ ...configWith(idp.oidc), profiles: { research: {} } });
  });

  test("no tokens are generated, and the challenge leads to the metadata", async () => {
    expect([gateway.token, gateway.adminToken]).toEqual([undefined, undefined]);
    const path = "/.well-known/oauth-protected-resource";
    const { headers } = await handshake(gateway);
    expect(headers["www-authenticate"]).toBe(`Bearer resource_metadata="${new URL(`${path}/mcp`, gateway.url)}"`);
    for (const place of [path, `${path}/mcp`]) {
      const { body } = await gateway.get(place);
      expect(JSON.parse(body)).toMatchObject({ resource: gateway.url, authorization_servers: [idp.issuer] });
    }
  });

  test("a profile's metadata names the very address that was asked for, and a token may be for that", async () => {
    const research = at(gateway, "research");
    const path = "/.well-known/oauth-protected-resource/mcp/research";
    const { headers } = await handshake(research);
    expect(headers["www-authenticate"]).toBe(`Bearer resource_metadata="${new URL(path, gateway.url)}"`);
    expect(JSON.parse((await gateway.get(path)).body).resource).toBe(research.url);
    expect((await handshake(research, await idp.token({ aud: `${AUDIENCE}/research` }))).status).toBe(200);
  });

  const publicKey = () => Buffer.from(idp.key.publicKey.export({ type: "spki", format: "pem" }));
  test.each<[string, () => Promise<string>]>([
    ["audience", () => idp.token({ aud: "https://other.example.com" })],
    ["audience", () => idp.token({ aud: `${AUDIENCE}/no-profile` })],
    ["audience", () => idp.token({ aud: undefined })],
    ["issuer", () => idp.token({ iss: `${idp.issuer}/other` })],
    ["algorithm", () => idp.token({}, { alg: "HS256" }, publicKey())],
    ["algorithm", async () => new UnsecuredJWT({ sub: "alice", exp: inSeconds(60) }).encode()],
    ["expired", () => idp.token({ exp: inSeconds(-1) })],
    ["expired", () => idp.token({ exp: inSeconds(-600) })],
    ["no_expiry", () => idp.token({ exp: undefined })],
    ["not_yet_valid", () => idp.token({ nbf: inSeconds(300) })],
    ["signature", () => idp.token({}, {}, signingKey().privateKey)],
    ["no_subject", () => idp.token({ sub: undefined })],
    ["unknown_token", async () => "not-a-real-token"],
  ])("a bad token gets 401, and is audited as %s without being quoted (%#)", async (cause, make) => {
    const token = await make();
    const { status, headers } = await handshake(gateway, token);
    expect(status).toBe(401);
    expect(headers["www-authenticate"]).toContain('error="invalid_token"');
    await eventually(() => failures(gateway).at(-1)).toMatchObject({ cause, address: "127.0.0.1" });
    expect(gateway.sandbox.storedText() + gateway.stderr).not.toContain(token);
  });

  test("groups decide what is listed and who is an admin", async () => {
    const platform = await idp.token({ sub: "bob", groups: "platform" });
    expect(await toolNames(await gateway.connect({ key: platform }))).toEqual([]);
    expect((await gateway.get("/metrics", platform)).status).toBe(200);
    expect((await gateway.get("/metrics", await idp.token())).status).toBe(403);
  });

  test("a session is its user's alone, and goes on when the user's groups change", async () => {
    const { ping } = await session(gateway, await idp.token({ groups: ["a", "b"] }));
    expect(await ping(await idp.token({ sub: "bob", groups: ["a", "b"] }))).toBe(404);
    expect(await ping(await idp.token({ groups: ["b", "a"] }))).toBe(200);
    expect(await ping(await idp.token({ groups: ["a"] }))).toBe(200);
  });

  test("streams and listens end with their token, and a new token carries the session on", async () => {
    const key = await idp.token({ exp: inSeconds(4) });
    const { ping, stream } = await session(gateway, key);
    const listen = round(gateway, "subscriptions/listen", { notifications: { toolsListChanged: true } }, { key });
    expect(await (await stream()).text()).toContain(": open");
    expect((await listen).result).toMatchObject({ resultType: "complete" });
    await eventually(() => ping(key)).toBe(401);
    expect(await ping(await idp.token())).toBe(200);
  });
});

test("a reload keeps users' sessions, unless it changes auth.oidc", async () => {
  const gateway = await serve(configWith(idp.oidc));
  const key = await idp.token();
  const { ping, stream } = await session(gateway, key);
  const cut = expect((await stream()).text()).rejects.toThrow();
  await reconfigure(gateway.sandbox, { ...configWith(idp.oidc), auth: { oidc: idp.oidc } });
  expect(await ping(key)).toBe(200);
  await reconfigure(gateway.sandbox, configWith({ ...idp.oidc, audience: "other" }));
  await cut;
  expect(await ping(key)).toBe(401);
});

test("a token without a required scope gets 403 and is told which to ask for", async () => {
  const publicUrl = "https://mcp.example.com/team/mcp";
  const gateway = await serve({ ...configWith({ ...idp.oidc, scopes: ["mcp", "x"] }), http: { publicUrl } });
  const { status, headers } = await handshake(gateway, await idp.token({ scope: "mcp xy" }));
  expect(status).toBe(403);
  expect(headers["www-authenticate"]).toBe(
    'Bearer error="insufficient_scope", scope="mcp x", ' +
      'resource_metadata="https://mcp.example.com/team/.well-known/oauth-protected-resource/mcp"',
  );
  expect((await handshake(gateway, await idp.token({ scp: ["x", "mcp"] }))).status).toBe(200);
});

test("offline_access cannot be required, so clients are never told to ask for it", async () => {
  const { status, stderr } = await new Sandbox(configWith({ ...idp.oidc, scopes: ["offline_access"] })).run("check");
  expect([status, stderr]).toEqual([2, expect.stringContaining("cannot be required")]);
});

test("an unreachable issuer gives 503, and its return and a rotated key need no restart", async () => {
  const idp = await identityProvider();
  const gateway = await serve(configWith(idp.oidc));
  const status = async (token: Promise<string>) => (await handshake(gateway, await token)).status;
  const [seen, unseen] = [idp.token(), idp.token()];
  idp.down = true;
  const { status: first, headers } = await handshake(gateway, await seen);
  expect([first, headers["www-authenticate"]]).toEqual([503, undefined]);
  idp.down = false;
  await eventually(() => status(seen)).toBe(200);
  idp.down = true;
  expect(await status(idp.token())).toBe(200);
  idp.down = false;
  idp.rotate();
  await eventually(() => status(idp.token())).toBe(200);
  expect(await status(unseen)).toBe(401);
});

test("a known token outlasts an outage, but not the withdrawal of its key", async () => {
  const idp = await identityProvider();
  const gateway = await serve(configWith(idp.oidc));
  const token = await idp.token({ exp: inSeconds(86_400) });
  const statusAfter = async (minutes: number) => {
    vi.setSystemTime(Date.now() + minutes * 60_000);
    return (await handshake(gateway, token)).status;
  };
  onTestFinished(() => void vi.useRealTimers());
  expect(await statusAfter(0)).toBe(200);
  idp.down = true;
  expect(await statusAfter(11)).toBe(200);
  idp.down = false;
  idp.rotate();
  expect(await statusAfter(11)).toBe(401);
});

test("an issuer that goes by another name is not trusted, and the log says so", async () => {
  const issuer = `${idp.issuer}/`;
  const gateway = await serve(configWith({ ...idp.oidc, issuer }));
  expect((await handshake(gateway, await idp.token({ iss: issuer }))).status).toBe(503);
  await eventually(() => gateway.stderr).toContain("auth.oidc.issuer must match");
});

describe("the authenticator", () => {
  const showing = (token: string) => ({ headers: bearer(token), socket: {} }) as never;
  const create = (groupsClaim = "groups") =>
    Authenticator.create({
      auth: {
        keys: [],
        admins: [],
        scrapers: [],
        oidc: { ...idp.oidc, groupsClaim, missingGroups: "unknown", scopes: [] },
      },
      profiles: new Map(),
    });

  test.each([
    ["realm_access.roles", { realm_access: { roles: ["r"] } }, ["r"]],
    ["https://example.com/groups", { "https://example.com/groups": ["r"] }, ["r"]],
    ["resource_access.my.app.roles", { resource_access: { "my.app": { roles: ["r"] } } }, ["r"]],
    ["constructor.name", {}, []],
  ])("finds the groups at %s", async (claim, claims, groups) => {
    const found = await (await create(claim)).identify(showing(await idp.token(claims)));
    expect(found).toMatchObject({ caller: { id: "user:alice", groups } });
  });

  test("knows a token at once the second time, and keeps a caller's latest one out of sight", async () => {
    const authenticator = await create();
    const [first, second] = [await idp.token(), await idp.token()];
    const credential = (await authenticator.identify(showing(first))) as Credential;
    await authenticator.identify(showing(second));
    expect(Credential.tokenOf(credential.caller)).toBe(second);
    expect(authenticator.identify(showing(first))).toBe(credential);
    expect(Credential.tokenOf(credential.caller)).toBe(first);
    expect(JSON.stringify(credential) + inspect(authenticator, { depth: 9, showHidden: true })).not.toContain(first);
  });
});

test("a token that names no key is tried against each of the issuer's", async () => {
  const [old, fresh, foreign] = [signingKey(), signingKey(), signingKey()];
  const weak = generateKeyPairSync("rsa", { modulusLength: 1024 });
  const keys = [weak, old, fresh].map(({ publicKey }) => publicKey.export({ format: "jwk" }));
  const issuer: string = await serveJson(() => [200, { issuer, jwks_uri: issuer, keys }]);
  const gateway = await serve(configWith({ ...idp.oidc, issuer }));
  const status = async ({ privateKey }, claims = {}) =>
    (await handshake(gateway, await idp.token({ iss: issuer, ...claims }, { kid: undefined }, privateKey))).status;
  expect([await status(old), await status(fresh)]).toEqual([200, 200]);
  expect([await status(foreign), await status(fresh, { aud: "other" })]).toEqual([401, 401]);
});

test("an issuer that is down is not asked again for every request", async () => {
  const idp = await identityProvider();
  const gateway = await serve(configWith(idp.oidc));
  idp.down = true;
  const token = await idp.token();
  for (let sent = 0; sent < 20; sent++) expect((await handshake(gateway, token)).status).toBe(503);
  expect(idp.requests.length).toBeLessThan(20);
});

test.each([undefined, "same"])("a new key is taken up when its name, like the old one's, is %s", async (kid) => {
  let key = signingKey();
  const keys = () => [{ ...key.publicKey.export({ format: "jwk" }), kid }];
  const issuer: string = await serveJson(() => [200, { issuer, jwks_uri: issuer, keys: keys() }]);
  const gateway = await serve(configWith({ ...idp.oidc, issuer }));
  const status = async () =>
    (await handshake(gateway, await idp.token({ iss: issuer }, { kid }, key.privateKey))).status;
  expect(await status()).toBe(200);
  key = signingKey();
  await eventually(status).toBe(200);
});

test("an issuer whose keys are malformed is not asked again for every request", async () => {
  let asked = 0;
  const issuer: string = await serveJson(() => {
    asked++;
    return [200, { issuer, jwks_uri: issuer, keys: "none" }];
  });
  const gateway = await serve(configWith({ ...idp.oidc, issuer }));
  const token = await idp.token({ iss: issuer });
  for (let sent = 0; sent < 20; sent++) expect((await handshake(gateway, token)).status).toBe(503);
  // Each fetch is two requests.
  expect(asked).toBeLessThan(40);
});

test("a token with 200 long group names is accepted", async () => {
  const gateway = await serve(configWith(idp.oidc));
  const groups = Array.from({ length: 200 }, (_, at) => `CN=group-${at},${"OU=department,".repeat(8)}DC=example`);
  expect((await handshake(gateway, await idp.token({ groups }))).status).toBe(200);
});
