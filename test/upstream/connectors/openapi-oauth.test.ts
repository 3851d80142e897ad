import { expect, test } from "vitest";
import { keys } from "../../features/accounts/support.ts";
import { callText, eventually, serve, stdio, toolNames } from "../../support/index.ts";
import { mockProvider } from "../oauth/mock-provider.ts";

const CONNECT = ["remote__connect"];
const document = { openapi: "3.1.0", paths: { "/me": { post: { operationId: "whoami" } } } };

/** An API that takes the mock provider's tokens. Like most, it answers 404 at its base and 401 without a challenge. */
async function setUp(place: string, oauth: object, more = {}) {
  const mock = await mockProvider();
  const { server, sandbox, issuer } = mock;
  const url = `${server.origin}/v1`;
  const mcp = server.routes["/mcp"];
  const holderOf = (request: (typeof server.requests)[number]) => {
    const reply = mcp?.({ ...request, body: '{"id":1,"method":"tools/call"}' })[1];
    return /"text":"(.*?)"/.exec(JSON.stringify(reply))?.[1];
  };
  server.routes["/v1/me"] = (request) => (holderOf(request) ? [200, holderOf(request)] : [401]);
  server.routes["/openapi.json"] = (request) => (place !== "protected" || holderOf(request) ? [200, document] : [401]);
  sandbox.write("api.json", document);
  const openapi = place === "local" ? "./api.json" : `${server.origin}/openapi.json`;
  sandbox.configure({
    servers: { remote: { openapi, url, oauth: { issuer, clientId: "gateway", ...oauth } } },
    ...more,
  });
  return { ...mock, grants: () => mock.provider.sentTo("/token").map((form) => form.grant_type) };
}

const PLACES = ["local", "public", "protected"];

test.each(PLACES)("with a %s document, client credentials are renewed after a 401", async (place) => {
  const { sandbox, expireTokens, grants } = await setUp(place, { grant: "client_credentials", clientSecret: "secret" });
  const client = await stdio(sandbox).connect();
  expect(await callText(client, "remote__whoami")).toBe("the gateway");
  expireTokens();
  expect(await callText(client, "remote__whoami")).toBe("the gateway");
  expect(grants()).toEqual(["client_credentials", "client_credentials"]);
});

test.each(PLACES)("with a %s document, the operator's login is asked for, refreshed and lost", async (place) => {
  const { sandbox, logIn, whoami, expireTokens, refreshTokens, grants } = await setUp(place, {});
  expect(await whoami()).toContain("manifold login remote");
  expect(await logIn()).toBe("logged in");
  const client = await stdio(sandbox).connect();
  expect(await callText(client, "remote__whoami")).toBe("alice");
  expireTokens();
  expect(await callText(client, "remote__whoami")).toBe("alice");
  expect(grants()).toEqual(["authorization_code", "refresh_token"]);
  expireTokens();
  refreshTokens.clear();
  expect(await callText(client, "remote__whoami")).toContain("manifold login remote");
});

test.each(PLACES)("with a %s document, a linked account serves its owner alone until it is lost", async (place) => {
  const { sandbox, expireTokens, refreshTokens, grants } = await setUp(place, {}, { auth: { keys } });
  const gateway = await serve(sandbox);
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  expect(await toolNames(ann)).toEqual(CONNECT);
  expect(await callText(ann, "remote__connect")).toContain("manifold login remote --as key:ann");
  const login = sandbox.begin("login", "remote", "--no-browser", "--as", "key:ann");
  await fetch(await login.until(() => /^ +(http\S+)\n/m.exec(login.stderr)?.[1]));
  expect(await login.exited).toBe(0);
  await eventually(() => toolNames(ann)).toEqual(["remote__whoami"]);
  expireTokens();
  expect(await callText(ann, "remote__whoami")).toBe("alice");
  expect(grants()).toEqual(["authorization_code", "refresh_token"]);
  expect(await toolNames(bob)).toEqual(CONNECT);
  expect(await callText(bob, "remote__whoami")).toContain("remote__connect");
  expireTokens();
  refreshTokens.clear();
  expect(await callText(ann, "remote__whoami")).toContain("remote__connect");
  await eventually(() => toolNames(ann)).toEqual(CONNECT);
});
