import { expect, test } from "vitest";
import { AUDIENCE, identityProvider } from "../../support/identity-provider.ts";
import { bearer, initializeRequest, post, serve } from "../../support/index.ts";

async function setUp(settings: object) {
  const idp = await identityProvider();
  const gateway = await serve({ servers: {}, auth: { oidc: { ...idp.oidc, ...settings } } });
  const ask = async (claims?: object) =>
    post(gateway.url, initializeRequest(), bearer(claims && (await idp.token(claims))));
  const metadata = await fetch(new URL("/.well-known/oauth-protected-resource/mcp", gateway.url));
  return { ask, metadata: await metadata.json() };
}

test.each(["api://app/use", `${AUDIENCE}/use`])("%s is asked for in full, and named short in scp", async (scope) => {
  const { ask, metadata } = await setUp({ scopes: [scope] });
  expect(metadata).toMatchObject({ scopes_supported: [scope] });
  const tokens = [{ scp: "other use" }, { scope }, { scp: "other" }, { scope: "use" }];
  const replies = await Promise.all(tokens.map(ask));
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 403, 403]);
});

test("the scopes that clients are told to ask for can differ from those that are required", async () => {
  const advertisedScopes = ["api://app/.default", "openid"];
  const { ask, metadata } = await setUp({ scopes: ["mcp"], advertisedScopes });
  expect(metadata).toMatchObject({ scopes_supported: advertisedScopes });
  expect((await ask({ scp: "mcp" })).status).toBe(200);
  for (const refusal of [await ask(), await ask({ scp: "openid" })]) {
    expect(refusal.headers["www-authenticate"]).toContain('scope="api://app/.default openid"');
  }
});

test.each(["api://app", AUDIENCE])("only %s is left out of a scope's short name", async (prefix) => {
  const { ask } = await setUp({ scopes: [`${prefix}/admin/read`] });
  const replies = await Promise.all([{ scp: "admin/read" }, { scp: "read" }].map(ask));
  expect(replies.map(({ status }) => status)).toEqual([200, 403]);
});
