// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import * as fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { callerPlaceholder, headersFor } from "../../../src/config/caller-headers.ts";
import { type IdentityProvider, identityProvider } from "../../support/identity-provider.ts";
import { callText, Sandbox, scripted, scriptedHttp, serve, toolNames } from "../../support/index.ts";

let idp: IdentityProvider;
beforeAll(async () => {
  idp = await identityProvider();
});

const ann = { sub: "ann", email: "Ann@Example.com", email_verified: true, team: "pay" };
const allow = (name: string, more: object) => ({ name, effect: "allow", tools: [`s/${name}`], ...more });

test("rules name callers by a verified email, and read their claims", async () => {
  const rules = [
    allow("exact", { who: "email:ann@example.com" }),
    allow("domain", { who: "email:*@EXAMPLE.com" }),
    allow("email", { when: 'caller.email.endsWith("@example.com") || has(caller.claims.email)' }),
    allow("team", { when: 'caller.claims.?team.orValue("") == "pay"' }),
  ];
  const tests = [
    { tool: "s/domain", as: "email:bo@example.com", expect: "allow" },
    { tool: "s/team", as: "user:bo", claims: { team: "pay" }, expect: "allow" },
  ];
  const gateway = await serve({
    servers: { s: scripted({ tools: rules.map(({ name }) => name) }).entry },
    auth: { oidc: idp.oidc },
    policy: { default: "deny", rules, tests },
  });
  const seenBy = async (claims: object) => toolNames(await gateway.connect({ key: await idp.token(claims) }));
  expect(await seenBy(ann)).toEqual(["s__domain", "s__email", "s__exact", "s__team"]);
  for (const email_verified of [false, "false", undefined])
    expect(await seenBy({ ...ann, email_verified })).toEqual(["s__team"]);
  expect(await seenBy({ ...ann, team: "ops", email: "ann@example.com.evil.test" })).toEqual(["s__email"]);
});

test("a call's record has the caller's email only if it is verified, and can be found by it", async () => {
  const gateway = await serve({ servers: { s: scripted({ tools: ["work"] }).entry }, auth: { oidc: idp.oidc } });
  for (const claims of [ann, { ...ann, sub: "bo", email_verified: false }])
    await callText(await gateway.connect({ key: await idp.token(claims) }), "s__work");
  expect(gateway.sandbox.auditedCalls().map(({ email }) => email)).toEqual(["ann@example.com", undefined]);
  const { stdout } = await gateway.sandbox.run("audit", "query", "--who", "email:*@example.com", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ caller: "user:ann" });
});

test("a session outlasts its token, though rules read claims", async () => {
  const rules = [allow("work", { when: 'caller.claims.team == "pay"' })];
  const servers = { s: scripted({ tools: ["work"] }).entry };
  const gateway = await serve({ servers, auth: { oidc: idp.oidc }, policy: { default: "deny", rules } });
  const client = await gateway.connect({ key: await idp.token({ ...ann, jti: "1" }) });
  client.transport._requestInit.headers.authorization = `Bearer ${await idp.token({ ...ann, jti: "2" })}`;
  expect(await callText(client, "s__work")).toBe("scripted:work");
});

test("each caller's values reach a remote server in its headers, as text", async () => {
  const server = await scriptedHttp({ tools: ["work"] });
  const headers = {
    "X-User": "${caller.email}",
    "X-Who": "id=${caller.id}; ${caller.claims.org.name:-none}",
    "X-Groups": "${caller.groups}",
    "X-Text": "$${caller.id}",
  };
  const gateway = await serve({ servers: { s: { ...server.entry, headers } }, auth: { oidc: idp.oidc } });
  const sentFor = async (claims: object) => {
    await callText(await gateway.connect({ key: await idp.token(claims) }), "s__work");
    const sent = server.received("tools/call").at(-1).headers;
    return ["x-user", "x-who", "x-groups", "x-text"].map((name) => sent[name]);
  };
  expect(await sentFor({ ...ann, groups: ["a", "b"], org: { name: "Ü\r\nX-Admin: 1" } })).toEqual([
    "ann@example.com",
    "id=user:ann; %C3%9C%0D%0AX-Admin: 1",
    "a,b",
    "${caller.id}",
  ]);
  const unverified = { sub: "bo", email: "ann@example.com", groups: ["a"] };
  expect(await sentFor(unverified)).toEqual([undefined, "id=user:bo; none", "a", "${caller.id}"]);
});

test("any claim makes a valid header, from which it can be read back", () => {
  const templates = { x: callerPlaceholder("caller.claims.name") };
  const property = fc.property(fc.string({ unit: "binary" }), (name) => {
    const { x } = headersFor(templates, { id: "user:a", groups: [], claims: { name } });
    expect(decodeURIComponent(new Headers({ x }).get("x"))).toBe(name);
  });
  fc.assert(property, { seed: 19 });
});

test.each([
  [{ url: "http://127.0.0.1:1/${caller.id}" }, "works only in a remote server's headers"],
  [{ url: "http://127.0.0.1:1", headers: { X: "${caller.mail}" } }, "A header can use caller.id"],
  [{ url: "http://127.0.0.1:1", headers: { X: "${caller.id}" }, isolation: "shared" }, "a connection of their own"],
])("%j is refused", async (s, why) => {
  expect((await new Sandbox({ servers: { s } }).run("check")).stderr).toContain(why);
});
