import {
  ElicitationCompleteNotificationSchema,
  ElicitRequestSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { callText, eventually, serve, textOf, toolNames } from "../../support/index.ts";
import { connectModern } from "../../support/modern-client.ts";
import { reconfigure } from "../../support/reload.ts";
import type { ClientOptions } from "../../support/sdk-client.ts";
import { serveWithSignIn, type Visitor } from "../../support/sign-in.ts";
import { CONNECT, tracker } from "./support.ts";

const capabilities = { elicitation: { url: {} } };
const linkIn = (text: string) => /http\S+/.exec(text)?.[0] ?? text;

async function setUp(entry = {}, prefix = "", name = "remote") {
  const remote = await tracker();
  const site = await serveWithSignIn({ servers: { [name]: { url: remote.server.url, ...entry } } }, { prefix });
  /** Goes as far as the provider's redirect back. */
  const begin = async (browser: Visitor, link: string, form?: RequestInit) => {
    const { url, status, text } = await browser.visit(link, ({ origin }) => origin === remote.provider.issuer, form);
    expect(status, text).toBe(0);
    return remote.approve(url, `${browser.user}'s`);
  };
  const follow = async (browser: Visitor, link: string, form?: RequestInit) => {
    expect((await browser.visit(await begin(browser, link, form))).text).toContain("Your account is linked");
  };
  const person = async (name: string, options?: ClientOptions) => {
    const { browser, accessToken: key } = await site.signIn(name);
    const client = await site.backends[0].connect({ key, ...options });
    const newLink = async () => linkIn(await callText(client, "remote__connect"));
    return { browser, key, client, newLink, whoami: () => callText(client, "remote__whoami") };
  };
  return { ...remote, site, begin, follow, person };
}

test("two people link through another process, under a prefix, with one registration", async () => {
  const { site, person, follow, requestsTo } = await setUp({ isolation: "shared" }, "/gateway");
  const [ann, bob] = [await person("ann"), await person("bob")];
  site.backends[0] = await serve(site.sandbox);
  const announced = Promise.withResolvers();
  expect(await toolNames(ann.client)).toEqual(CONNECT);
  ann.client.setNotificationHandler(ToolListChangedNotificationSchema, announced.resolve);
  await follow(ann.browser, await ann.newLink());
  await announced.promise;
  expect(await ann.whoami()).toBe("ann's");
  expect(await toolNames(bob.client)).toEqual(CONNECT);
  await follow(bob.browser, await bob.newLink());
  await eventually(bob.whoami).toBe("bob's");
  expect(requestsTo("/reg")).toBe(1);
});

test("a link is refused to another person at both ends, a second time, and from another issuer", async () => {
  const { person, begin, requestsTo } = await setUp();
  const [ann, bob] = [await person("ann"), await person("bob")];
  const link = await ann.newLink();
  expect((await bob.browser.visit(link)).status).toBe(403);
  const back = await begin(ann.browser, link);
  expect((await ann.browser.visit(link)).status).toBe(403);
  expect((await bob.browser.visit(back)).status).toBe(403);
  const mixed = await begin(ann.browser, await ann.newLink());
  mixed.searchParams.set("iss", "https://other.example.com");
  expect((await ann.browser.visit(mixed)).status).toBe(502);
  expect(requestsTo("/token")).toBe(0);
  expect((await ann.browser.visit(back)).status).toBe(200);
  expect((await ann.browser.visit(back)).status).toBe(403);
  expect([await ann.whoami(), await toolNames(bob.client)]).toEqual(["ann's", CONNECT]);
});

test("a legacy client is given the link by elicitation, and told when it is complete", async () => {
  const { person, follow } = await setUp();
  const { client, browser, whoami } = await person("ann", { capabilities });
  const asked = Promise.withResolvers<{ url: string; elicitationId: string }>();
  const told = Promise.withResolvers<string>();
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    if (params.mode === "url") asked.resolve(params);
    return { action: "accept" };
  });
  client.setNotificationHandler(ElicitationCompleteNotificationSchema, ({ params }) =>
    told.resolve(params.elicitationId),
  );
  await callText(client, "remote__connect");
  const { url, elicitationId } = await asked.promise;
  await follow(browser, url);
  expect([await told.promise, await whoami()]).toEqual([elicitationId, "ann's"]);
});

test.each(["before", "after"])(
  "a modern client that accepts %s the user has finished is told in the result",
  async (when) => {
    const { site, follow } = await setUp();
    const { browser, accessToken: key } = await site.signIn("ann");
    const client = await connectModern(site.gateway, { key, capabilities });
    let visit: Promise<void> | undefined;
    client.setRequestHandler("elicitation/create", async ({ params }) => {
      if (params.mode === "url") visit = follow(browser, params.url);
      if (when === "after") await visit;
      return { action: "accept" };
    });
    expect(textOf(await client.callTool({ name: "remote__connect" }))).toContain("is linked");
    expect(textOf(await client.callTool({ name: "remote__whoami" }))).toBe("ann's");
    await visit;
  },
);

test("a call that needs another scope brings connect back, which asks for it", async () => {
  const { person, follow } = await setUp();
  const { client, browser, newLink } = await person("ann");
  await follow(browser, await newLink());
  expect(await callText(client, "remote__write")).toContain("Call remote__connect");
  expect(await toolNames(client)).toEqual(expect.arrayContaining(["remote__connect", "remote__whoami"]));
  await follow(browser, await newLink());
  expect(await callText(client, "remote__write")).toBe("ann's");
  expect(await toolNames(client)).not.toContain("remote__connect");
});

test("a person who shares the operator's login links and unlinks on their page, with its own forms only", async () => {
  const { site, person, follow, logIn } = await setUp({ oauth: { sharedWith: ["*"] } });
  await logIn(site.sandbox, "operator");
  const [ann, bob] = [await person("ann"), await person("bob")];
  const page = `${site.base}/accounts`;
  const formOf = async (browser: Visitor, action: string) => {
    const token = /name="token" value="(.*?)"/.exec((await browser.visit(page)).text)?.[1] ?? "";
    return {
      method: "POST",
      headers: { origin: site.base },
      body: new URLSearchParams({ token, server: "remote", do: action }),
    };
  };
  await eventually(ann.whoami).toBe("operator");
  await follow(ann.browser, page, await formOf(ann.browser, "link"));
  expect((await ann.browser.fetch(page, await formOf(bob.browser, "unlink"))).status).toBe(403);
  expect([await ann.whoami(), await bob.whoami()]).toEqual(["ann's", "operator"]);
  expect((await ann.browser.visit(page, undefined, await formOf(ann.browser, "unlink"))).text).toContain("Not linked");
  expect(await ann.whoami()).toBe("operator");
});

test("a server whose name needs escaping can be linked", async () => {
  const { person, follow } = await setUp({ prefix: "remote" }, "", "my tracker/é?#%");
  const ann = await person("ann");
  await follow(ann.browser, await ann.newLink());
  expect(await ann.whoami()).toBe("ann's");
});

test("a link works beside the caller's headers, and with its session goes on after a restart", async () => {
  const { site, person, begin, follow } = await setUp({ headers: { "X-User": "${caller.email}" } });
  const [ann, bob] = [await person("ann"), await person("bob")];
  const client = await site.gateway.connect({ key: ann.key });
  await follow(ann.browser, await ann.newLink());
  expect(await toolNames(bob.client)).toEqual(CONNECT);
  const back = await begin(bob.browser, await bob.newLink());
  await site.restart();
  expect(await callText(client, "remote__whoami")).toBe("ann's");
  expect((await bob.browser.visit(back)).status).toBe(200);
  expect(await callText(await site.gateway.connect({ key: bob.key }), "remote__whoami")).toBe("bob's");
});

test("a blocked person cannot open or finish a link", async () => {
  const { site, person, begin, requestsTo } = await setUp();
  const ann = await person("ann");
  const [link, back] = [await ann.newLink(), await begin(ann.browser, await ann.newLink())];
  expect(await site.sandbox.begin("block", "user:ann").exited).toBe(0);
  await eventually(() => ann.client.ping().catch(() => "refused")).toBe("refused");
  for (const address of [link, back]) expect((await ann.browser.visit(address)).status).toBe(403);
  expect(requestsTo("/token")).toBe(0);
});

test("people link through a client that the operator registered", async () => {
  const { site, person, follow, provider, server, expireTokens, requestsTo } = await setUp();
  const registered = await fetch(`${provider.issuer}/reg`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      redirect_uris: [`${site.base}/accounts/callback/remote`],
      grant_types: ["authorization_code", "refresh_token"],
    }),
  });
  const { client_id: clientId, client_secret: clientSecret } = (await registered.json()) as Record<string, string>;
  const oauth = { clientId, clientSecret, issuer: provider.issuer };
  await reconfigure(site.sandbox, site.config({ servers: { remote: { url: server.url, oauth } } }));
  const ann = await person("ann");
  await follow(ann.browser, await ann.newLink());
  expect(await ann.whoami()).toBe("ann's");
  expireTokens();
  expect([await ann.whoami(), requestsTo("/reg"), requestsTo("/token")]).toEqual(["ann's", 1, 2]);
});
