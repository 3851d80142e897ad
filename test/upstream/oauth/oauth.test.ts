import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { decodeJwt } from "jose";
import { describe, expect, test } from "vitest";
import { identityProvider, inSeconds } from "../../support/identity-provider.ts";
import {
  callText,
  initializeRequest,
  Sandbox,
  scripted,
  serve,
  stdio,
  stdioProcess,
  toolNames,
} from "../../support/index.ts";
import { POSIX, posixTest } from "../../support/posix.ts";
import { beginLogin, logIn, protectedServer, serveJson, storedLogin } from "../../support/protected-server.ts";

const SOON = { timeout: 15_000 };
const NEEDS_LOGIN = 'needs a login. Run "manifold login remote"';
const SECRET = "a-client-secret";

async function setUp(oauth?: (issuer: string) => object, accessTokenTTL = 600) {
  const idp = await identityProvider({
    scopes: ["openid", "offline_access", "mcp", "write", "erase"],
    rotateRefreshToken: true,
    clients: [
      {
        client_id: "known",
        client_secret: SECRET,
        application_type: "native",
        redirect_uris: ["http://127.0.0.1/callback"],
        grant_types: ["authorization_code", "refresh_token", "client_credentials"],
      },
      {
        client_id: "public",
        token_endpoint_auth_method: "none",
        application_type: "native",
        redirect_uris: ["http://127.0.0.1/callback"],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: "mcp write erase", audience, accessTokenFormat: "jwt" }),
      },
    },
    ttl: {
      AccessToken: accessTokenTTL,
      ClientCredentials: 600,
      RefreshToken: 600,
      Grant: 600,
      Interaction: 600,
      Session: 600,
    },
  });
  const server = await protectedServer(idp);
  const remote = { url: server.url, oauth: oauth?.(idp.issuer) };
  const sandbox = new Sandbox({ servers: { remote, local: scripted({ tools: ["echo"] }).entry } });
  const issued = () => idp.requests.filter((path) => path === "/token").length;
  const revokeAll = () => {
    for (const token of server.tokens) server.revoked.add(token);
  };
  const tokenFile = () => join(sandbox.stateDir, "oauth", readdirSync(join(sandbox.stateDir, "oauth"))[0] ?? "");
  return { idp, server, sandbox, issued, revokeAll, tokenFile };
}

describe("a login", () => {
  test("is asked for without blocking other servers, and a running gateway follows it and the logout", async () => {
    const { sandbox, server, tokenFile } = await setUp();
    const gateway = stdio(sandbox);
    const client = await gateway.connect();
    expect(await toolNames(client)).toEqual(["local__echo"]);
    await expect.poll(() => gateway.stderr).toContain("manifold login remote");

    const { authorization } = await logIn(sandbox);
    expect(Object.fromEntries(authorization.searchParams)).toMatchObject({
      code_challenge_method: "S256",
      resource: server.url,
    });
    if (POSIX) expect(statSync(tokenFile()).mode & 0o777).toBe(0o600);
    await expect.poll(() => toolNames(client), SOON).toContain("remote__whoami");
    expect(await callText(client, "remote__whoami")).toBe("alice");
    expect(await callText(client, "remote__quote")).toContain("[secret]");
    for (const token of server.tokens) expect(gateway.stderr).not.toContain(token);

    expect((await sandbox.run("logout", "remote")).status).toBe(0);
    expect(await callText(client, "remote__whoami")).toContain(NEEDS_LOGIN);
  });

  test("takes a pasted address, but not one with another state, and keeps a configured secret off the disk", async () => {
    const { sandbox } = await setUp((issuer) => ({ issuer, clientId: "known", clientSecret: SECRET }));
    const { child, back } = await beginLogin(sandbox);
    const other = back.href.replace("state=", "state=x");
    expect((await fetch(other)).status).toBe(400);
    child.process.stdin.write(`${other}\r\n "${back}" \r\n`);
    expect(await child.exited).toBe(0);
    expect(child.stderr).toContain("not where this login ended");
    expect((await sandbox.run("call", "remote__whoami")).stdout).toBe("alice\n");
    expect(sandbox.storedText()).not.toContain(SECRET);
  });

  test("does not redeem a code from another issuer", async () => {
    const { sandbox, server, issued } = await setUp();
    const { child, back } = await beginLogin(sandbox);
    back.searchParams.set("iss", server.url);
    await fetch(back);
    expect(await child.exited).toBe(1);
    expect(issued()).toBe(0);
  });

  test("says that its port is taken before it sends anyone to a browser", async () => {
    const { sandbox } = await setUp((issuer) => ({ callbackPort: Number(new URL(issuer).port) }));
    const { status, stderr } = await sandbox.run("login", "remote", "--no-browser");
    expect(status).toBe(1);
    expect(stderr).toMatch(/another program is using it.*oauth\.callbackPort/);
    expect(stderr).not.toContain("open this address");
  });

  test.each([
    [{ code_challenge_methods_supported: ["plain"] }, "PKCE with S256"],
    [{ authorization_endpoint: "file:///login" }, "not a public https address"],
  ])("stops at an authorization server with %o", async (oddity, complaint) => {
    const { sandbox, server } = await setUp();
    const usual = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
    server.issuer = await serveJson(() => {
      const { issuer } = server;
      return [200, { issuer, authorization_endpoint: issuer, token_endpoint: issuer, ...usual, ...oddity }];
    });
    expect((await sandbox.run("login", "remote", "--no-browser")).stderr).toContain(complaint);
  });

  test("gains the scope that a call was refused for, and keeps those that it had", async () => {
    const { sandbox } = await setUp();
    await logIn(sandbox);
    const client = await stdio(sandbox).connect();
    expect(await callText(client, "remote__write")).toContain('more permissions. Run "manifold login remote"');
    expect(await callText(client, "remote__whoami")).toBe("alice");
    const { authorization } = await logIn(sandbox);
    expect(authorization.searchParams.get("scope")).toBe("write mcp offline_access");
    expect(await callText(client, "remote__write")).toBe("alice");
  });

  test("with configured scopes keeps those of one step-up through the next, and only then", async () => {
    const { sandbox } = await setUp(() => ({ scopes: ["mcp"] }));
    const scopes = async () => (await logIn(sandbox)).authorization.searchParams.get("scope")?.split(" ").sort();
    await logIn(sandbox);
    await sandbox.run("call", "remote__write");
    expect(await scopes()).toEqual(["mcp", "offline_access", "write"]);
    await sandbox.run("call", "remote__erase");
    expect(await scopes()).toEqual(["erase", "mcp", "offline_access", "write"]);
    expect(await scopes()).toEqual(["mcp", "offline_access"]);
  });

  test.each([
    ['Bearer error_description="it lacks scope=other, sadly", scope="mcp"'],
    ['Bearer realm="a \\" scope=other", Scope = "m\\cp"'],
    ['DPoP realm="a, Bearer b", scope="other", Bearer scope=mcp'],
    ['Bearer error_description=No token, scope="mcp"'],
    ['Negotiate YWJj==, Bearer scope="mcp", DPoP resource_metadata="/other"'],
  ])("reads the challenge %s", async (challenge) => {
    const { idp } = await setUp();
    const origin = await serveJson(() => [401, {}, { "www-authenticate": challenge }]);
    const sandbox = new Sandbox({ servers: { remote: { url: `${origin}/mcp`, oauth: { issuer: idp.issuer } } } });
    const { authorization } = await beginLogin(sandbox);
    expect(authorization.searchParams.get("scope")).toBe("mcp offline_access");
  });

  const names = ["issuer", "authorization_endpoint", "token_endpoint", "registration_endpoint"];
  test.each(names)("does not begin if the %s is on plain http, though at the server's own origin", async (member) => {
    const origin = "http://remote.test";
    // The proxy answers for every host, so nothing leaves this machine.
    const proxy: string = await serveJson(({ url }) => {
      const places = Object.fromEntries(names.map((name) => [name, name === member ? origin : proxy]));
      const offers = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return url?.endsWith("/oauth-authorization-server") ? [200, { ...places, ...offers }] : [404];
    });
    const remote = { url: `${origin}/mcp`, oauth: { issuer: member === "issuer" ? origin : proxy } };
    const sandbox = new Sandbox({ servers: { remote } }, { http_proxy: proxy, no_proxy: "127.0.0.1" });
    const { status, stderr } = await sandbox.run("login", "remote", "--no-browser");
    expect([status, stderr]).toEqual([1, expect.stringContaining(`${origin}, which is not on https`)]);
  });

  test("in a damaged file is named, not quoted", async () => {
    const { sandbox, tokenFile } = await setUp();
    await logIn(sandbox);
    writeFileSync(tokenFile(), "half-a-token");
    const { stderr } = await sandbox.run("login", "remote", "--no-browser");
    expect(stderr).toMatch(/is damaged.*manifold logout/);
    expect(stderr).not.toContain("half-a");
  });
});

describe("a client secret without an issuer", () => {
  const known = { clientId: "known", clientSecret: SECRET };
  const configure = (sandbox: Sandbox, url: string, oauth: object) =>
    sandbox.configure({ servers: { remote: { url, oauth } } });
  const whoami = async (sandbox: Sandbox) => (await sandbox.run("call", "remote__whoami")).stdout;

  test("begins no login, and the line to add is printed", async () => {
    const { sandbox, idp } = await setUp(() => known);
    const child = sandbox.spawn("login", "remote", "--no-browser");
    await expect.poll(() => child.stderr, SOON).toContain(`\n  issuer: "${idp.issuer}"\n`);
    expect(await child.exited).toBe(1);
    expect(child.stderr).not.toContain("open this address");
  });

  test("refreshes a login that was stored with it, which an issuer keeps only if it is the login's own", async () => {
    const { sandbox, server, idp, issued, revokeAll, tokenFile } = await setUp((issuer) => ({ ...known, issuer }));
    await logIn(sandbox);
    const name = hash("sha256", JSON.stringify([server.url, undefined, "known"])).slice(0, 32);
    renameSync(tokenFile(), join(dirname(tokenFile()), `${name}.json`));
    expect(await whoami(sandbox)).toBe("alice\n");
    for (const oauth of [known, { ...known, issuer: idp.issuer }]) {
      configure(sandbox, server.url, oauth);
      revokeAll();
      expect(await whoami(sandbox)).toBe("alice\n");
    }
    expect(issued()).toBe(3);
    configure(sandbox, server.url, { ...known, issuer: `${idp.issuer}/other` });
    expect(await whoami(sandbox)).not.toContain("alice");
    configure(sandbox, server.url, { ...known, issuer: idp.issuer });
    await sandbox.run("logout", "remote");
    expect(sandbox.storedText()).not.toContain("issuer");
  });

  test("is not sent to refresh a login that was made without it", async () => {
    const { sandbox, server, issued, revokeAll } = await setUp(() => ({ clientId: "public" }));
    await logIn(sandbox);
    expect(await whoami(sandbox)).toBe("alice\n");
    configure(sandbox, server.url, { clientId: "public", clientSecret: SECRET });
    revokeAll();
    // The provider refuses a public client that shows a secret.
    expect(await whoami(sandbox)).toBe("alice\n");
    expect(issued()).toBe(2);
  });
});

describe("a refresh", () => {
  test("of a rotating token happens once for two processes, and each refused call runs once", async () => {
    const { sandbox, server, issued, revokeAll } = await setUp();
    await logIn(sandbox);
    const clients = await Promise.all([stdioProcess(sandbox).connect(), stdioProcess(sandbox).connect()]);
    const callAll = () => Promise.all([...clients, ...clients].map((client) => callText(client, "remote__whoami")));
    for (const round of [1, 2, 3]) {
      expect(await callAll()).toEqual(Array(4).fill("alice"));
      expect([issued(), server.calls]).toEqual([round, round * 4]);
      revokeAll();
    }
  });

  posixTest("that is under way when the gateway stops is stored", async () => {
    const { sandbox, tokenFile, server } = await setUp();
    await logIn(sandbox);
    const { login } = await storedLogin(sandbox, server.url);
    const token_endpoint = await serveJson(async () => {
      child.process.kill("SIGTERM");
      await delay(500);
      return [200, { access_token: "next", refresh_token: "rotated", token_type: "Bearer" }];
    });
    const due = {
      ...login,
      tokens: { ...login?.tokens, renewAt: 1 },
      metadata: { ...login?.metadata, token_endpoint },
    };
    writeFileSync(tokenFile(), JSON.stringify({ version: 1, login: due }));
    const child = sandbox.spawn("stdio");
    child.process.stdin.write(`${JSON.stringify(initializeRequest())}\n`);
    expect(await child.exited).toBe(0);
    expect((await storedLogin(sandbox, server.url)).login?.tokens?.refresh).toBe("rotated");
  });

  test("keeps calls working as tokens run out", async () => {
    const { sandbox, server } = await setUp(undefined, 4);
    await logIn(sandbox);
    const client = await stdio(sandbox).connect();
    const tokensUsed = async () => (await callText(client, "remote__whoami")) === "alice" && server.tokens.size;
    await expect.poll(tokensUsed, SOON).toBeGreaterThan(1);
    const [first, second] = [...server.tokens].map((token) => decodeJwt(token));
    expect(second?.jti).not.toBe(first?.jti);
  });

  test("that fails keeps the login through an outage, and asks for another once the grant is gone", async () => {
    const { sandbox, idp, revokeAll, tokenFile } = await setUp();
    await logIn(sandbox);
    const client = await stdio(sandbox).connect();
    expect(await callText(client, "remote__whoami")).toBe("alice");
    const spent = readFileSync(tokenFile(), "utf8");
    revokeAll();
    idp.down = true;
    expect(await callText(client, "remote__whoami")).toContain("could not get a token");
    idp.down = false;
    expect(await callText(client, "remote__whoami")).toBe("alice");
    // Using a rotated refresh token again makes the provider end the grant.
    writeFileSync(tokenFile(), spent);
    revokeAll();
    await expect.poll(() => callText(client, "remote__whoami"), SOON).toContain(NEEDS_LOGIN);
  });
});

test("client credentials need no login, are renewed and stepped up, and stay in memory", async () => {
  const grant = (issuer: string) => ({ grant: "client_credentials", issuer, clientId: "known", clientSecret: SECRET });
  const { sandbox, issued, revokeAll } = await setUp(grant);
  const client = await stdio(sandbox).connect();
  expect(await callText(client, "remote__whoami")).toBe("known");
  revokeAll();
  expect(await callText(client, "remote__whoami")).toBe("known");
  expect(await callText(client, "remote__write")).toBe("known");
  expect(issued()).toBe(3);
  expect(existsSync(join(sandbox.stateDir, "oauth"))).toBe(false);
});

async function exchangeSetUp() {
  const idp = await identityProvider();
  const exchanges: Record<string, string>[] = [];
  const issuer: string = await serveJson(async (request) => {
    const endpoints = { authorization_endpoint: issuer, token_endpoint: `${issuer}/token` };
    if (request.method === "GET") return [200, { issuer, ...endpoints, response_types_supported: [] }];
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    exchanges.push(form);
    const claims = { sub: decodeJwt(form.subject_token ?? "").sub, aud: form.resource, exp: inSeconds(600) };
    return [200, { access_token: await idp.token(claims), token_type: "Bearer", expires_in: 600 }];
  });
  const server = await protectedServer(idp, issuer);
  const oauth = { grant: "token_exchange", issuer, clientId: "gateway", clientSecret: SECRET };
  return { idp, server, oauth, exchanges };
}

test("token exchange serves the first call of a caller who returns after their token expired", async () => {
  const { idp, server, oauth } = await exchangeSetUp();
  const gateway = await serve({ servers: { remote: { url: server.url, oauth } }, auth: { oidc: idp.oidc } });
  // Another caller goes first, so that loading the gateway's libraries takes none of the short token's life.
  expect(await callText(await gateway.connect({ key: await idp.token({ sub: "bob" }) }), "remote__whoami")).toBe("bob");
  const exp = inSeconds(3);
  server.down = true;
  await toolNames(await gateway.connect({ key: await idp.token({ exp }) }));
  await expect.poll(() => Date.now(), SOON).toBeGreaterThan(exp * 1000);
  server.down = false;
  for (const token of server.tokens) server.revoked.add(token);
  // The next attempt to connect has its token refused, and finds none to trade.
  const refused = server.refusals;
  await expect.poll(() => server.refusals, SOON).toBeGreaterThan(refused);
  expect(await callText(await gateway.connect({ key: await idp.token() }), "remote__whoami")).toBe("alice");
});

test("token exchange shows each caller to the server as themselves, and shares and stores nothing", async () => {
  const { idp, server, oauth, exchanges } = await exchangeSetUp();
  const key = "a-key-that-is-long-enough-to-be-accepted";
  const gateway = await serve({
    servers: { remote: { url: server.url, oauth } },
    defaults: { isolation: "shared" },
    auth: { oidc: idp.oidc, keys: [{ name: "ci", key }] },
  });
  for (const sub of ["alice", "bob"]) {
    const own = await idp.token({ sub });
    const client = await gateway.connect({ key: own });
    expect((await toolNames(client)).filter((name) => name.includes("for_"))).toEqual([`remote__for_${sub}`]);
    expect(await callText(client, "remote__whoami")).toBe(sub);
    expect(server.tokens).not.toContain(own);
  }
  expect(await toolNames(await gateway.connect({ key }))).toEqual([]);
  expect(exchanges.map((form) => form.grant_type)).toEqual(
    Array(2).fill("urn:ietf:params:oauth:grant-type:token-exchange"),
  );
  expect(gateway.sandbox.storedText()).not.toContain("for_alice");
});

test.each([
  [{ oauth: { grant: "client_credentials", clientId: "a", clientSecret: "b" } }, "needs an issuer"],
  [{ oauth: {}, headers: { Authorization: "Bearer key" } }, "cannot be used with an Authorization header"],
  [{ oauth: { callbackPort: 70000 } }, "must be a port"],
  [{ oauth: { redirectUri: "http://example.com:3118/callback" } }, "must be an http URL at localhost"],
  [{ oauth: { redirectUri: "http://localhost:1@example.com/" } }, "must be an http URL at localhost"],
  [{ oauth: { redirectUri: "http://localhost:3118/", callbackPort: 3119 } }, "is not the port in redirectUri"],
])("the settings %j are refused", async (settings, complaint) => {
  const sandbox = new Sandbox({ servers: { remote: { url: "http://127.0.0.1/mcp", ...settings } } });
  const { status, stderr } = await sandbox.run("check");
  expect([status, stderr]).toEqual([2, expect.stringContaining(complaint)]);
});
