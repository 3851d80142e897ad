import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { SignJWT } from "jose";
import { beforeAll, expect, test, vi } from "vitest";
import { BoundedRecords } from "../../../../src/downstream/auth/sign-in/bounded-records.ts";
import { PublicWeb } from "../../../../src/downstream/auth/sign-in/public-web.ts";
import { GatewayStorage } from "../../../../src/state/records/storage.ts";
import { defer, reconfigure, Sandbox } from "../../../support/index.ts";
import { serveWithSignIn, Visitor } from "../../../support/sign-in.ts";
import {
  audited,
  authorizationUrl,
  authorize,
  REDIRECT,
  redeem,
  refresh,
  register,
  type Site,
  statusWith,
  token,
} from "./requests.ts";

const INVALID_GRANT = { status: 400, error: "invalid_grant" };
let site: Site;
let client_id: string;
beforeAll(async () => {
  site = await serveWithSignIn({ servers: {}, auth: { oidc: { allow: ["user:alice"] } } }, { prefix: "/tools" });
  ({ client_id } = await register(site));
});
const newCode = async (fields = {}) => (await authorize(site, { client_id, ...fields })).answer.code;

test("the metadata is at each address that clients try, and names only the public one", async () => {
  for (const name of ["oauth-authorization-server", "openid-configuration"]) {
    for (const path of [`/.well-known/${name}`, `/.well-known/${name}/tools`, `/mcp/.well-known/${name}`]) {
      expect(JSON.parse((await site.backends[0].get(path)).body)).toMatchObject({
        issuer: site.base,
        token_endpoint: `${site.base}/oauth/token`,
        code_challenge_methods_supported: ["S256"],
        client_id_metadata_document_supported: true,
      });
    }
  }
});

test("a reused code is refused, and ends the tokens that it gave", async () => {
  const code = await newCode();
  const { access_token } = await redeem(site, { client_id, code });
  expect(await statusWith(site, access_token)).toBe(200);
  expect(await redeem(site, { client_id, code })).toMatchObject(INVALID_GRANT);
  expect(await statusWith(site, access_token)).toBe(401);
  const raced = { client_id, code: await newCode() };
  const answers = await Promise.all([redeem(site, raced), redeem(site, raced), redeem(site, raced)]);
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
});

test("a reused refresh token is refused, however old, and ends that client's sign-in", async () => {
  const alice = await site.signIn("alice");
  const refresh_token = String(alice.tokens()?.refresh_token);
  for (const scope of ["mcp", "openid other"])
    expect(await refresh(site, alice, { scope })).toMatchObject({ status: 200 });
  expect(await refresh(site, alice, { refresh_token })).toMatchObject(INVALID_GRANT);
  expect(await refresh(site, alice)).toMatchObject(INVALID_GRANT);
  expect(await statusWith(site, alice.accessToken)).toBe(401);
  expect(audited(site, "login_failed")).toContainEqual(
    expect.objectContaining({ cause: "refresh_token_reused", caller: "user:alice" }),
  );
});

test.for(["access_token", "refresh_token"] as const)("revoking the %s ends the sign-in", async (kind) => {
  const tokens = await redeem(site, { client_id, code: await newCode() });
  expect(await statusWith(site, tokens.access_token)).toBe(200);
  await fetch(`${site.base}/oauth/revoke`, {
    method: "POST",
    body: new URLSearchParams({ client_id, token: tokens[kind] }),
  });
  expect(await statusWith(site, tokens.access_token)).toBe(401);
  expect(
    await token(site, { client_id, grant_type: "refresh_token", refresh_token: tokens.refresh_token }),
  ).toMatchObject(INVALID_GRANT);
});

test("a changed redirect URI is refused, but for a loopback port, and PKCE is required", async () => {
  for (const redirect_uri of [`${REDIRECT}/more`, `${REDIRECT}?a=b`, "https://other.example.com/callback"])
    expect(await authorize(site, { client_id, redirect_uri })).toMatchObject({
      status: 400,
      text: expect.stringMatching(/has not registered/),
    });
  const code = await newCode({ redirect_uri: "http://127.0.0.1:49152/callback" });
  expect(await redeem(site, { client_id, code })).toMatchObject(INVALID_GRANT);
  expect(await redeem(site, { client_id, code, redirect_uri: "http://127.0.0.1:49152/callback" })).toMatchObject({
    status: 200,
  });
  expect(await redeem(site, { client_id, code: await newCode(), code_verifier: "w".repeat(43) })).toMatchObject(
    INVALID_GRANT,
  );
  expect((await authorize(site, { client_id, code_challenge: "", code_challenge_method: "" })).answer.error).toBe(
    "invalid_request",
  );
});

test("another resource is refused, and so is a token for one, or the provider's own", async () => {
  for (const resource of ["https://other.example.com/mcp", `${site.url}/no-such-profile`]) {
    expect((await authorize(site, { client_id, resource })).answer.error).toBe("invalid_target");
    expect(await redeem(site, { client_id, resource, code: await newCode() })).toMatchObject({
      error: "invalid_target",
    });
  }
  const moved = await serveWithSignIn({ servers: {} });
  const issued = once(moved.idp.provider, "access_token.saved");
  const { accessToken } = await moved.signIn("alice");
  expect([await statusWith(moved, accessToken), await statusWith(moved, (await issued)[0].jti)]).toEqual([200, 401]);
  await reconfigure(moved.sandbox, moved.config({ servers: {}, http: { publicUrl: `${moved.base}/other` } }));
  expect(await statusWith(moved, accessToken)).toBe(401);
});

test.for([
  { redirect_uris: ["cursor://anysphere.cursor-mcp/oauth/callback"] },
  { redirect_uris: ["http://localhost:33418/", "https://editor.example.com/redirect"], application_type: "web" },
  {
    redirect_uris: ["https://chat.example.com/back"],
    token_endpoint_auth_method: "client_secret_post",
    scope: "openid x",
  },
  {
    redirect_uris: ["http://[::1]/back"],
    grant_types: ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
  },
])("a client that registers %j signs in and gets a refresh token", async (metadata) => {
  const { client_id, client_secret = "" } = await register(site, metadata);
  const [redirect_uri] = metadata.redirect_uris;
  const { code } = (
    await authorize(site, { client_id, redirect_uri, scope: "openid x", nonce: "n", prompt: "consent" })
  ).answer;
  expect(await redeem(site, { client_id, client_secret, redirect_uri, code })).toHaveProperty("refresh_token");
});

test("a registration with an unsafe redirect URI, or a large one, is refused", async () => {
  for (const uri of ["http://example.com/back", "javascript:alert(1)", `${REDIRECT}/${"x".repeat(6000)}`, 1])
    expect(await register(site, { redirect_uris: [uri] })).toMatchObject({ status: 400 });
});

test("records that strangers cause are bounded, and the newest are kept", async () => {
  const storage = new GatewayStorage(() => ({ auth: "none", cluster: undefined }), new Sandbox().stateDir);
  const records = new BoundedRecords<number>(storage, "test", 16);
  for (let id = 0; id <= 16; id++) await records.set(String(id), id, Date.now() + 60_000);
  expect(await Promise.all(["0", "1", "16"].map((id) => records.get(id)))).toEqual([undefined, 1, 16]);
});

test("consent comes first, shows the client as text, and cannot be framed, forged or finished elsewhere", async () => {
  const { client_id } = await register(site, { client_name: "<b>Editor</b>" });
  const [alice, other] = [new Visitor("alice"), new Visitor("alice")];
  const { url } = await alice.visit(authorizationUrl(site, { client_id }), ({ pathname }) =>
    pathname.includes("consent"),
  );
  const response = await alice.fetch(url);
  const page = await response.text();
  expect(response.headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
  expect(page).toContain("&#60;b&#62;Editor");
  expect(page).toContain(REDIRECT);
  const csrf = String(/name="csrf" value="(.*?)"/.exec(page)?.[1]);
  const allow = (csrf: string) => ({ method: "POST", body: new URLSearchParams({ csrf, answer: "allow" }) });
  expect([(await alice.fetch(url, allow("guess"))).status, (await other.fetch(url, allow(csrf))).status]).toEqual([
    403, 403,
  ]);

  const atProvider = String((await alice.fetch(url, allow(csrf))).headers.get("location"));
  expect(await other.visit(atProvider)).toMatchObject({ status: 403, text: expect.stringMatching(/another browser/) });
  const denial = { method: "POST", body: new URLSearchParams({ csrf, answer: "deny" }) };
  const back = await alice.visit(url, ({ href }) => href.startsWith(REDIRECT), denial);
  expect(back.url.searchParams.get("error")).toBe("access_denied");
});

test("a client's metadata document is not fetched from loopback", async () => {
  let connections = 0;
  const server = createServer((socket) => socket.destroy(void connections++)).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => void server.close());
  for (const host of ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"]) {
    const client_id = `https://${host}:${(server.address() as AddressInfo).port}/client.json`;
    expect(await authorize(site, { client_id })).toMatchObject({
      status: 400,
      text: expect.stringMatching(/public address/),
    });
  }
  expect(connections).toBe(0);
});

test("a client signs in by its metadata document", async () => {
  const client_id = "https://editor.example.com/client.json";
  // No test can have a public address.
  const fetched = vi.spyOn(PublicWeb.prototype, "fetch");
  fetched.mockImplementation(async () =>
    Response.json({ client_id, client_name: "Editor", redirect_uris: [REDIRECT] }),
  );
  defer(() => fetched.mockRestore());
  const redirect_uri = "http://127.0.0.1:49152/callback";
  const { code } = (await authorize(site, { client_id, redirect_uri })).answer;
  expect(await statusWith(site, (await redeem(site, { client_id, redirect_uri, code })).access_token)).toBe(200);
});

test("the provider's ID-JAG is traded for a token, only by its client and for this gateway", async () => {
  const { client_id } = await register(site, { redirect_uris: [] });
  const { key, oidc } = site.idp;
  const trade = async (claims = {}, typ = "oauth-id-jag+jwt") => {
    const usual = { iss: oidc.issuer, aud: site.base, sub: "alice", resource: site.url, client_id, jti: randomUUID() };
    const jwt = new SignJWT({ ...usual, ...claims }).setIssuedAt().setExpirationTime("5m");
    const assertion = await jwt.setProtectedHeader({ alg: "RS256", kid: key.kid, typ }).sign(key.privateKey);
    return token(site, { client_id, grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion });
  };
  expect(await statusWith(site, (await trade()).access_token)).toBe(200);
  for (const claims of [{ client_id: "other" }, { aud: "gateway" }, { iss: site.base }, { sub: "eve" }])
    expect(await trade(claims)).toMatchObject(INVALID_GRANT);
  expect(await trade({}, "JWT")).toMatchObject(INVALID_GRANT);
  expect(await trade({ resource: "https://other.example.com/mcp" })).toMatchObject({ error: "invalid_target" });
});
