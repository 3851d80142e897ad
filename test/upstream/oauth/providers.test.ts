import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { identityProvider } from "../../support/identity-provider.ts";
import { callText, serve, toolNames } from "../../support/index.ts";
import { freePort } from "../../support/ports.ts";
import { METADATA, type Mock, mockProvider, RESOURCE, SECRET, Site } from "./mock-provider.ts";

const NEEDS_LOGIN = 'needs a login. Run "manifold login remote"';
const FORM = { "content-type": "application/x-www-form-urlencoded" };
const basic = (pair: string) => `Basic ${btoa(pair)}`;
const withSecret = ({ issuer }: Mock) => ({ issuer, clientId: "known", clientSecret: SECRET });
/** The indented line that ends an error. */
const lineIn = (error: string) => parse(/\n\n {2}(\w+: .*)\n$/.exec(error)?.[1] ?? "");

async function expectLastingLogin(mock: Mock) {
  expect(await mock.logIn()).toBe("logged in");
  mock.expireTokens();
  expect(await mock.whoami()).toBe("alice");
}

function compress(site: Site, coding: string, pack: (text: string) => Buffer) {
  for (const path of Object.keys(site.routes).filter((each) => !["/mcp", "/authorization"].includes(each))) {
    site.wrap(path, (_, usual) => {
      const [status, body] = usual();
      return [status, pack(JSON.stringify(body)), { "content-encoding": coding }];
    });
  }
}

function tenantAt(place: string) {
  return ({ provider, server, issuer }: Mock) => {
    server.amend(RESOURCE, { authorization_servers: [`${issuer}/tenant`] });
    provider.amend(METADATA, { issuer: `${issuer}/tenant` });
    if (place !== METADATA) provider.move(METADATA, place);
  };
}

function clientKnownBy(isKnown: (header: string | undefined, secret: string | undefined) => boolean) {
  return (mock: Mock) => {
    mock.configure(withSecret(mock));
    mock.provider.wrap("/token", ({ headers, fields }, usual) =>
      isKnown(headers.authorization, fields.client_secret) ? usual() : [401, { error: "invalid_client" }],
    );
  };
}

const HABITS: Record<string, (mock: Mock) => unknown> = {
  "lists no PKCE methods": () => {},
  "gzips its replies": ({ provider, server }) => [provider, server].map((site) => compress(site, "gzip", gzipSync)),
  "uses Brotli": ({ provider }) => compress(provider, "br", brotliCompressSync),
  "has a final slash in its issuer": ({ provider, issuer }) => provider.amend(METADATA, { issuer: `${issuer}/` }),
  "is named with a final slash": ({ server, issuer }) =>
    server.amend(RESOURCE, { authorization_servers: [`${issuer}/`] }),
  "has a resource with a final slash": ({ server, url }) => server.amend(RESOURCE, { resource: `${url}/` }),
  "has a placeholder for the tenant": ({ provider, server, issuer }) => {
    server.amend(RESOURCE, { authorization_servers: [`${issuer}/common/v2.0`] });
    provider.amend(METADATA, { issuer: `${issuer}/{tenantid}/v2.0` });
    provider.move(METADATA, "/common/v2.0/.well-known/openid-configuration");
  },
  "has its metadata after its path": tenantAt(`/tenant${METADATA}`),
  "has its metadata at the root, though it has a path": tenantAt(METADATA),
  "serves a web page where OAuth metadata would be": ({ provider }) => {
    provider.move(METADATA, "/.well-known/openid-configuration");
    provider.routes[METADATA] = () => [200, "<!doctype html>", { "content-type": "text/html" }];
  },
  "redirects to its metadata at another origin": async ({ provider }) => {
    const other = await Site.open();
    other.routes[METADATA] = provider.routes[METADATA] as Site["routes"][string];
    provider.routes[METADATA] = () => [302, "", { location: other.origin + METADATA }];
  },
  "has no metadata, and the endpoints of 2025-03-26": ({ provider }) => {
    delete provider.routes[METADATA];
    provider.move("/authorization", "/authorize");
    provider.move("/registration", "/register");
  },
  "is named by a server whose pointer leads nowhere": ({ server }) =>
    server.wrap("/mcp", (_, usual) => {
      const [status, body] = usual();
      return [status, body, { "www-authenticate": 'Bearer resource_metadata="/gone"' }];
    }),
  "sends null and empty members": ({ provider, server }) => {
    server.amend(RESOURCE, { scopes_supported: null, resource_documentation: null });
    provider.amend(METADATA, { scopes_supported: null, code_challenge_methods_supported: null, jwks_uri: "" });
    provider.amend("/registration", { client_secret: null, logo_uri: "", client_secret_expires_at: null });
    provider.amend("/token", { expires_in: null, scope: null, id_token: null });
  },
  "answers with a form": ({ provider }) =>
    provider.wrap("/token", (_, usual) => [200, `${new URLSearchParams(usual()[1] as Record<string, string>)}`, FORM]),
  "gives no token_type, and expires_in as text": ({ provider }) =>
    provider.amend("/token", { token_type: undefined, expires_in: "600", scope: ["a"] }),
  "calls its token a user's": ({ provider }) => provider.amend("/token", { token_type: "user", expires_in: 1e308 }),
  "redirects within its origin": ({ provider }) => {
    provider.move("/token", "/token/");
    provider.routes["/token"] = () => [301, "", { location: "/token/" }];
  },
  "takes a secret only in the form": clientKnownBy((header, secret) => !header && secret === SECRET),
  "takes Basic credentials only as they are": clientKnownBy((header) => header === basic(`known:${SECRET}`)),
  "takes Basic credentials only percent-encoded": clientKnownBy(
    (header) => header === basic(`known:${encodeURIComponent(SECRET)}`),
  ),
  "refuses resource in a refresh": ({ provider }) =>
    provider.wrap("/token", ({ fields }, usual) =>
      fields.refresh_token && fields.resource
        ? [400, { error: "invalid_grant", error_description: "AADSTS9010010: no match." }]
        : usual(),
    ),
  "needs an audience": ({ provider, configure }) => {
    configure({ audience: "api" });
    provider.wrap("/token", (_, usual) => (provider.sentTo("/authorization")[0]?.audience === "api" ? usual() : [403]));
  },
};

test.each(Object.keys(HABITS))("a login lasts with a provider that %s", async (habit) => {
  const mock = await mockProvider();
  await HABITS[habit]?.(mock);
  await expectLastingLogin(mock);
});

test.each(["localhost", "127.0.0.1"])("oauth.redirectUri at %s is sent as written, and listened at", async (host) => {
  const mock = await mockProvider();
  const redirectUri = `http://${host}:${await freePort()}/oauth/done?app=1`;
  mock.configure({ clientId: "known", redirectUri });
  await expectLastingLogin(mock);
  expect(mock.provider.sentTo("/authorization")).toMatchObject([{ redirect_uri: redirectUri }]);
});

describe("metadata under another issuer's name", () => {
  test.each([
    ["on another host", (issuer: string) => issuer.replace("127.0.0.1", "localhost")],
    ["with a path, where there is none", (issuer: string) => `${issuer}/global/oauth`],
  ])("%s is refused with the line to add, which works", async (_, rename) => {
    const mock = await mockProvider();
    mock.provider.amend(METADATA, { issuer: rename(mock.issuer) });
    const line = lineIn(await mock.logIn());
    expect(line).toEqual({ issuer: rename(mock.issuer) });
    mock.configure(line);
    await expectLastingLogin(mock);
  });

  test("gives way to the issuer's own, and without that keeps a secret under the issuer's path", async () => {
    const mock = await mockProvider();
    const { provider, server } = mock;
    const issuer = `${mock.issuer}/a`;
    provider.amend(METADATA, { issuer });
    server.amend(RESOURCE, { authorization_servers: [server.origin] });
    const claim = { issuer, authorization_endpoint: `${issuer}/page`, token_endpoint: `${mock.issuer}/ab/token` };
    server.routes[METADATA] = () => [200, claim];
    mock.configure({ ...withSecret(mock), issuer });
    await expectLastingLogin(mock);
    delete provider.routes[METADATA];
    expect(await mock.logIn()).toContain("publishes no OAuth metadata");
    expect(provider.sentTo("/ab/token")).toEqual([]);
  });

  test("gets no secret that is added after the login", async () => {
    const mock = await mockProvider();
    const issuer = (await Site.open()).origin;
    mock.provider.amend(METADATA, { issuer });
    mock.configure({ issuer, clientId: "known" });
    expect(await mock.logIn()).toBe("logged in");
    mock.configure({ ...withSecret(mock), issuer });
    mock.provider.wrap("/token", ({ headers, fields }, usual) =>
      headers.authorization || fields.client_secret ? [400, { error: "invalid_grant" }] : usual(),
    );
    mock.expireTokens();
    expect(await mock.whoami()).toBe("alice");
  });

  test("works though the issuer publishes nothing, but not to take a secret elsewhere", async () => {
    const mock = await mockProvider();
    mock.provider.amend(METADATA, { issuer: (await Site.open()).origin });
    const line = lineIn(await mock.logIn());
    mock.configure({ ...withSecret(mock), ...line });
    expect(await mock.logIn()).toContain("publishes no OAuth metadata");
    expect(mock.provider.sentTo("/token")).toEqual([]);
    mock.configure(line);
    await expectLastingLogin(mock);
  });

  test("cannot divert the code that the issuer's page gives out", async () => {
    const mock = await mockProvider();
    const { provider, server, issuer } = mock;
    const claim = { issuer, authorization_endpoint: `${issuer}/authorization`, token_endpoint: `${server.origin}/t` };
    server.amend(RESOURCE, { authorization_servers: [server.origin] });
    server.routes[METADATA] = () => [200, claim];
    mock.configure({ issuer, clientId: "known" });
    await expectLastingLogin(mock);
    delete provider.routes[METADATA];
    expect(await mock.logIn()).toContain("publishes no OAuth metadata");
    expect(server.sentTo("/t")).toEqual([]);
  });
});

test("a token request is not redirected to another origin", async () => {
  const [mock, other] = await Promise.all([mockProvider(), Site.open()]);
  mock.provider.routes["/token"] = () => [307, "", { location: `${other.origin}/token` }];
  expect(await mock.logIn()).toContain("status 307");
  expect(other.requests).toEqual([]);
});

test("a refusal does not repeat the secret, and a compressed reply is bounded by its full size", async () => {
  const mock = await mockProvider();
  mock.configure(withSecret(mock));
  mock.provider.routes["/token"] = () => [401, { error: "invalid_client", error_description: `Not ${SECRET}.` }];
  expect(await mock.logIn()).toContain("invalid_client: Not [secret].");
  mock.provider.routes[METADATA] = () => [200, gzipSync(" ".repeat(2 ** 21)), { "content-encoding": "gzip" }];
  expect(await mock.logIn()).toContain("larger than 1 MiB");
});

describe("resource", () => {
  test("that the login page refuses is left out by the line that the error gives", async () => {
    const mock = await mockProvider();
    mock.provider.wrap("/authorization", ({ fields: { resource, redirect_uri, state } }, usual) =>
      resource ? [302, "", { location: `${redirect_uri}?error=invalid_target&state=${state}` }] : usual(),
    );
    mock.configure(lineIn(await mock.logIn()));
    await expectLastingLogin(mock);
    expect(mock.provider.sentTo("/token").map((form) => form.resource)).toEqual([undefined, undefined]);
  });

  test("that the token endpoint refuses is left out only if the config names every scope", async () => {
    const mock = await mockProvider();
    mock.provider.wrap("/token", ({ fields }, usual) =>
      fields.resource ? [400, { error: "invalid_target" }] : usual(),
    );
    expect(await mock.logIn()).toContain("Set oauth.resource");
    mock.server.amend(RESOURCE, { scopes_supported: ["https://other-api.example/Mail.Read"] });
    for (const oauth of [{ clientId: "known" }, { clientId: "known", audience: "api" }]) {
      mock.configure(oauth);
      expect(lineIn(await mock.logIn())).toEqual({ resource: "none" });
    }
    mock.configure({ clientId: "known", scopes: ["mcp"] });
    await expectLastingLogin(mock);
  });

  test("that is not the server's address must be in the config", async () => {
    const mock = await mockProvider();
    mock.server.amend(RESOURCE, { resource: "api://app" });
    expect(await mock.logIn()).toContain("not its own address");
    mock.configure({ resource: "api://app" });
    await expectLastingLogin(mock);
    expect(mock.provider.sentTo("/token")).toMatchObject([{ resource: "api://app" }, { resource: "api://app" }]);
  });
});

describe("a refresh token", () => {
  test("is asked for as Google needs, and kept when a refresh gives no other", async () => {
    const mock = await mockProvider();
    mock.configure(withSecret(mock));
    mock.provider.wrap("/token", ({ fields }, usual) => {
      const [status, body] = usual();
      if (fields.refresh_token) mock.refreshTokens.add(fields.refresh_token);
      return [status, fields.code ? body : { ...(body as object), refresh_token: undefined }];
    });
    await expectLastingLogin(mock);
    mock.expireTokens();
    expect(await mock.whoami()).toBe("alice");
    expect(mock.provider.sentTo("/authorization")).toMatchObject([{ access_type: "offline", prompt: "consent" }]);
  });

  test("is asked of Entra ID without a prompt for consent", async () => {
    const mock = await mockProvider();
    mock.configure({ clientId: "known", scopes: ["api://app/mcp"] });
    mock.provider.amend(METADATA, { tenant_region_scope: null, scopes_supported: ["offline_access"] });
    await expectLastingLogin(mock);
    const [{ scope, prompt } = {}] = mock.provider.sentTo("/authorization");
    expect([scope, prompt]).toEqual(["api://app/mcp offline_access", undefined]);
  });

  test.each([
    [200, { error: "bad_refresh_token" }, NEEDS_LOGIN, NEEDS_LOGIN],
    [200, "error=bad_refresh_token", NEEDS_LOGIN, NEEDS_LOGIN],
    [403, { error: "invalid_grant" }, NEEDS_LOGIN, NEEDS_LOGIN],
    [400, { error: "interaction_required" }, NEEDS_LOGIN, "alice"],
    [401, "Unauthorized", NEEDS_LOGIN, "alice"],
    [400, { error: "temporarily_unavailable" }, "could not get a token", "alice"],
    [429, { error: "too_many_requests" }, "could not get a token", "alice"],
    [200, "<!doctype html>", "could not get a token", "alice"],
  ])("that gets %i %j: %s, and then %s", async (status, body, during, after) => {
    const mock = await mockProvider();
    await mock.logIn();
    mock.expireTokens();
    let refusing = true;
    mock.provider.wrap("/token", (_, usual) => (refusing ? [status, body] : usual()));
    expect(await mock.whoami()).toContain(during);
    refusing = false;
    expect(await mock.whoami()).toContain(after);
  });
});

describe("a server under token_exchange is pinned", () => {
  async function setUp() {
    const [mock, idp] = await Promise.all([mockProvider(), identityProvider()]);
    const key = "a-key-that-is-long-enough-to-be-accepted";
    const auth = { oidc: idp.oidc, keys: [{ name: "ci", key }] };
    mock.configure({ ...withSecret(mock), grant: "token_exchange" }, { auth });
    async function expectPinned() {
      expect(await mock.sandbox.run("lock")).toMatchObject({ status: 0, stdout: expect.stringContaining("1 tool") });
      expect((await mock.sandbox.run("lock", "--check")).status).toBe(0);
      const gateway = await serve(mock.sandbox);
      expect(await callText(await gateway.connect({ key: await idp.token() }), "remote__whoami")).toBe("a caller");
      expect(await toolNames(await gateway.connect({ key }))).toEqual([]);
      expect(await mock.whoami()).toContain("only for callers who are signed in");
    }
    return { ...mock, expectPinned };
  }

  test("with the gateway's own token, which serves no caller", async () => {
    const { expectPinned, provider } = await setUp();
    await expectPinned();
    expect(provider.sentTo("/token")[0]?.grant_type).toBe("client_credentials");
  });

  test("with the operator's login, which serves no caller, if the gateway is refused a token", async () => {
    const { expectPinned, provider, sandbox, logIn } = await setUp();
    provider.wrap("/token", ({ fields }, usual) =>
      fields.grant_type === "client_credentials" ? [400, { error: "unsupported_grant_type" }] : usual(),
    );
    const { status, stderr } = await sandbox.run("lock");
    expect([status, stderr]).toEqual([1, expect.stringContaining('Run "manifold login remote"')]);
    expect(await logIn()).toBe("logged in");
    await expectPinned();
  });
});

test("a server with a login is pinned", async () => {
  const mock = await mockProvider();
  await mock.logIn();
  expect((await mock.sandbox.run("lock")).stdout).toContain("1 tool");
  expect(await mock.whoami()).toBe("alice");
});
