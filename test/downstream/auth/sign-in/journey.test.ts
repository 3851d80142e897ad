import { Client, StreamableHTTPClientTransport as ModernTransport } from "@modelcontextprotocol/client";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test, vi } from "vitest";
import { AdminApi } from "../../../support/admin-api.ts";
import { identityProvider } from "../../../support/identity-provider.ts";
import {
  callText,
  connect,
  defer,
  eventually,
  reconfigure,
  reloads,
  Sandbox,
  scripted,
  serve,
  serveProcess,
} from "../../../support/index.ts";
import { protectedServer, serveJson } from "../../../support/protected-server.ts";
import { PersonsClient, serveWithSignIn, Visitor } from "../../../support/sign-in.ts";
import { audited, refresh, statusWith } from "./requests.ts";

const servers = () => ({ s: scripted({ tools: ["go"] }).entry });
const INVALID_GRANT = { status: 400, error: "invalid_grant" };

function skipMinutes(minutes: number) {
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + minutes * 60_000);
  defer(() => clock.mockRestore());
}

test.for(["legacy", "modern"])(
  "a %s SDK client signs in under a prefix, and refreshes under parallel calls",
  async (era) => {
    const site = await serveWithSignIn({ servers: servers(), profiles: { research: {} } }, { prefix: "/tools" });
    const authProvider = new PersonsClient("alice");
    const url = new URL(`${site.url}/research`);
    const open = async () => {
      if (era === "legacy") {
        const transport = new StreamableHTTPClientTransport(url, { authProvider });
        return connect(transport).catch(() => transport.finishAuth(authProvider.code));
      }
      const client = new Client(
        { name: "test", version: "1" },
        { versionNegotiation: { mode: { pin: "2026-07-28" } } },
      );
      const transport = new ModernTransport(url, { authProvider });
      defer(() => client.close());
      return client.connect(transport).then(
        () => client,
        () => transport.finishAuth(authProvider.code, authProvider.iss),
      );
    };
    expect(await open()).toBeUndefined();
    const client = await open();
    const call = async () => (await client?.callTool({ name: "s__go" }))?.content;
    const result = await call();
    expect(result).toMatchObject([{ type: "text" }]);

    const first = { token_type: "Bearer", ...authProvider.tokens() };
    authProvider.saveTokens({ ...first, access_token: "ended" });
    expect(await Promise.all([call(), call(), call()])).toEqual([result, result, result]);
    expect(authProvider.tokens()?.refresh_token).not.toBe(first.refresh_token);
    expect(site.sandbox.auditedCalls().at(-1)).toMatchObject({ caller: "user:alice" });
    expect(audited(site, "sign_in")).toMatchObject([
      { caller: "user:alice", client: authProvider.clientInformation()?.client_id },
    ]);
    for (const secret of [first.access_token, first.refresh_token, authProvider.code])
      expect(site.sandbox.storedText() + site.gateway.stderr).not.toContain(secret);
  },
);

test("a sign-in outlasts a restart of the built command and a rotated secret, and a key works beside it", async () => {
  const [older, newer, key] = ["a", "b", "k"].map((letter) => letter.repeat(40));
  const settings = (...secret: string[]) => ({ servers: {}, auth: { secret, keys: [{ name: "ci", key }] } });
  const site = await serveWithSignIn(settings(older), { start: serveProcess });
  const alice = await site.signIn("alice");
  site.sandbox.configure(site.config(settings(newer, older)));
  await eventually(() => site.gateway.stderr).toContain("sealed with the first secret");
  await site.gateway.stop();
  site.sandbox.configure(site.config(settings(newer)));
  site.backends[0] = await serve(site.sandbox);
  expect([await statusWith(site, alice.accessToken), await statusWith(site, key)]).toEqual([200, 200]);
  expect(await refresh(site, alice)).toMatchObject({ status: 200, expires_in: 600 });
});

test("a person's clients share the provider's rotating token, and all end when the person is disabled", async () => {
  const site = await serveWithSignIn({ servers: {} });
  const clients = [await site.signIn("alice"), await site.signIn("alice")];
  expect(await Promise.all(clients.map((client) => refresh(site, client)))).toMatchObject([
    { status: 200 },
    { status: 200 },
  ]);
  expect(await statusWith(site, clients[1].accessToken)).toBe(200);
  site.idp.disabled.add("alice");
  expect(await refresh(site, clients[0])).toMatchObject(INVALID_GRANT);
  expect(await statusWith(site, clients[1].accessToken)).toBe(401);
  site.idp.disabled.clear();
  await site.signIn("alice");
  expect(await refresh(site, clients[1])).toMatchObject(INVALID_GRANT);
  expect(audited(site, "sign_in_ended")).toMatchObject([{ caller: "user:alice" }]);
});

test("an outage at the provider signs nobody out, however long, and an access token expires", async () => {
  const site = await serveWithSignIn({ servers: {} });
  const alice = await site.signIn("alice");
  for (site.idp.down of ["/me", true]) expect(await refresh(site, alice)).toMatchObject({ status: 200 });
  expect(await statusWith(site, alice.accessToken)).toBe(200);
  skipMinutes(61);
  expect(await statusWith(site, alice.accessToken)).toBe(401);
  expect(await refresh(site, alice)).toMatchObject({ status: 503, error: "temporarily_unavailable" });
  site.idp.down = false;
  expect(await refresh(site, alice)).toMatchObject({ status: 200 });
});

test("without a refresh token from the provider, userinfo vouches for a person until its access token ends", async () => {
  const site = await serveWithSignIn({ servers: {} }, { provider: { issueRefreshToken: () => false } });
  const [alice, bob] = [await site.signIn("alice"), await site.signIn("bob")];
  site.idp.disabled.add("bob");
  expect([await refresh(site, alice), await refresh(site, bob)]).toMatchObject([{ status: 200 }, INVALID_GRANT]);
  skipMinutes(61);
  expect(await refresh(site, alice)).toMatchObject(INVALID_GRANT);
});

test("allow decides who signs in, at each refresh and at a reload, and so does a block", async () => {
  const settings = (...allow: string[]) => ({ servers: servers(), auth: { oidc: { allow } } });
  const site = await serveWithSignIn(settings("group:staff", "email:a*@example.com", "user:dan"));
  site.idp.claims = { bob: { groups: ["staff"] }, amy: { email_verified: false } };
  for (const outsider of ["eve", "amy"]) await expect(site.signIn(outsider)).rejects.toThrow("auth.oidc.allow");
  expect(audited(site, "login_failed")).toContainEqual(
    expect.objectContaining({ cause: "not_allowed", caller: "user:eve" }),
  );
  const [alice, bob, dan] = [await site.signIn("alice"), await site.signIn("bob"), await site.signIn("dan")];
  site.idp.claims.bob = {};
  expect(await refresh(site, bob)).toMatchObject(INVALID_GRANT);

  const session = await site.gateway.connect({ key: alice.accessToken });
  await reconfigure(site.sandbox, site.config(settings("email:alice@example.com")));
  expect(await statusWith(site, dan.accessToken)).toBe(403);
  expect(await refresh(site, dan)).toMatchObject(INVALID_GRANT);
  expect(await callText(session, "s__go")).toContain("go");

  await site.sandbox.run("block", "user:alice");
  await eventually(() => statusWith(site, alice.accessToken)).toBe(403);
  expect(await refresh(site, alice)).toMatchObject(INVALID_GRANT);
  await expect(site.signIn("alice")).rejects.toThrow("blocked");
});

test("an email that only userinfo has reaches rules, and editing a rule on claims cuts off no stream", async () => {
  const settings = (department: string) => ({
    servers: servers(),
    policy: {
      rules: [
        {
          name: "r",
          effect: "deny",
          who: "email:*@example.com",
          tools: ["s/go"],
          when: `caller.claims.department == "${department}"`,
        },
      ],
    },
  });
  const site = await serveWithSignIn(settings("sales"));
  site.idp.claims.alice = { department: "legal" };
  const { accessToken: key } = await site.signIn("alice");
  const client = await site.gateway.connect({ key });
  expect(await callText(client, "s__go")).toContain("go");
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  await reconfigure(site.sandbox, site.config(settings("legal")));
  await client.callTool({ name: "s__go" }).catch(() => {});
  await eventually(() => site.sandbox.auditedCalls().at(-1)?.decision).toBe("deny");
  expect(errors).toEqual([]);
});

test("a narrower allow holds even if the rest of the config is refused", async () => {
  const site = await serveWithSignIn({ servers: {} });
  const [alice, bob] = [await site.signIn("alice"), await site.signIn("bob")];
  site.sandbox.configure(site.config({ servers: {}, mistake: true, auth: { oidc: { allow: ["user:alice"] } } }));
  await eventually(() => reloads(site.sandbox)).toContain(false);
  expect([await statusWith(site, alice.accessToken), await statusWith(site, bob.accessToken)]).toEqual([200, 403]);
});

test("only an admin signs in to the dashboard, and not once signed out or disabled", async () => {
  const site = await serveWithSignIn({ servers: {}, auth: { admins: ["group:platform"] } });
  site.idp.claims.alice = { groups: ["platform"] };
  expect(await new Visitor("bob").visit(`${site.base}/oauth/dashboard`)).toMatchObject({ status: 403 });
  const alice = new Visitor("alice");
  const { url } = await alice.visit(`${site.base}/oauth/dashboard`);
  await AdminApi.signIn(url.href);
  const next = async () => (await alice.fetch(`${site.base}/oauth/dashboard`)).headers.get("location");
  await alice.fetch(`${site.base}/oauth/sign-out`, { method: "POST" });
  expect(await next()).toContain("/oauth/sign-in");
  await alice.visit(`${site.base}/oauth/dashboard`);
  expect(await next()).toContain("#code=");
  site.idp.disabled.add("alice");
  skipMinutes(11);
  expect(await next()).toContain("/oauth/sign-in");
});

test("token exchange trades the provider's token, never the gateway's", async () => {
  const trusted = await identityProvider();
  const traded: (string | undefined)[] = [];
  const issuer: string = await serveJson(async (request) => {
    if (request.method === "GET")
      return [
        200,
        {
          issuer,
          token_endpoint: `${issuer}/token`,
          authorization_endpoint: issuer,
          response_types_supported: ["code"],
        },
      ];
    const form = new URLSearchParams(Buffer.concat(await request.toArray()).toString());
    const sub = (await site.idp.provider.AccessToken.find(String(form.get("subject_token"))))?.accountId;
    traded.push(sub);
    return [
      200,
      { access_token: await trusted.token({ sub, aud: form.get("resource") }), token_type: "Bearer", expires_in: 600 },
    ];
  });
  const { url } = await protectedServer(trusted, issuer);
  const oauth = { grant: "token_exchange", issuer, clientId: "gateway", clientSecret: "a-secret" };
  const site = await serveWithSignIn({ servers: { remote: { url, oauth } } });
  const { accessToken: key } = await site.signIn("bob");
  expect(await callText(await site.gateway.connect({ key }), "remote__whoami")).toBe("bob");
  expect(traded).toEqual(["bob"]);
});

test("mistakes in the set-up say what to do", async () => {
  const oidc = { issuer: "http://127.0.0.1:1", clientId: "gateway" };
  const checked = await new Sandbox({ servers: {}, auth: { oidc } }).run("check");
  expect(checked).toMatchObject({ status: 1, stderr: expect.stringContaining("needs http.publicUrl") });
  const examined = await new Sandbox({ servers: {}, auth: { oidc } }).run("doctor");
  expect(examined).toMatchObject({ status: 1, stdout: expect.stringContaining("needs http.publicUrl") });
  await expect(serve({ servers: {}, auth: { oidc } })).rejects.toThrow("needs http.publicUrl");
  const open = new Sandbox({ servers: {}, auth: { oidc: { ...oidc, issuer: "https://accounts.google.com" } } });
  expect((await open.run("check")).stderr).toContain("allow is required");
  const site = await serveWithSignIn({ servers: {}, auth: { oidc: { clientSecret: "wrong" } } });
  await expect(site.signIn("alice")).rejects.toThrow(/Check auth.oidc.clientId.*redirect URI http.*\/oauth\/callback/);
});
