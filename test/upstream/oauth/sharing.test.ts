import { expect, test } from "vitest";
import { identityProvider } from "../../support/identity-provider.ts";
import {
  callText,
  eventually,
  type HttpGateway,
  reconfigure,
  Sandbox,
  scriptedHttp,
  serve,
  toolNames,
} from "../../support/index.ts";
import { logIn, protectedServer } from "../../support/protected-server.ts";

const NOT_SHARED = /is not shared with you.*oauth\.sharedWith/;
const keys = [
  { name: "ann", key: "ann", groups: ["staff"] },
  ...["bob", "client"].map((name) => ({ name, key: name })),
];

/** The local user has logged in and listed the tools, so their lists are in the cache. */
async function setUp(oauth?: object, more = {}) {
  const idp = await identityProvider({
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: "mcp", audience, accessTokenFormat: "jwt" }),
      },
    },
  });
  const server = await protectedServer(idp);
  const configWith = (oauth?: object) => ({
    servers: { remote: { url: server.url, oauth } },
    auth: { keys, oidc: idp.oidc },
    ...more,
  });
  const sandbox = new Sandbox(configWith(oauth));
  await logIn(sandbox);
  expect((await sandbox.run("tools")).stdout).toContain("for_alice");
  return { idp, server, sandbox, configWith };
}

async function expectRefused(gateway: HttpGateway, key: string) {
  const client = await gateway.connect({ key });
  expect(client.getInstructions()).toBeUndefined();
  expect(await toolNames(client)).toEqual(["remote__connect"]);
  expect(await callText(client, "remote__whoami")).toMatch(NOT_SHARED);
}

test.each([undefined, {}, { sharedWith: [] }])(
  "with oauth %j, no key or user gets the login or its lists",
  async (oauth) => {
    const { idp, server, sandbox } = await setUp(oauth);
    const gateway = await serve(sandbox);
    server.tokens.clear();
    for (const key of ["ann", "client", await idp.token()]) await expectRefused(gateway, key);
    expect(server.tokens.size).toBe(0);
    expect(gateway.stderr).toContain("oauth.sharedWith");
  },
);

test.each(["caller", "shared"])(
  "with isolation %s, sharedWith admits only those whom it surely names",
  async (isolation) => {
    const { idp, sandbox } = await setUp({ sharedWith: ["group:staff"] }, { defaults: { isolation } });
    const gateway = await serve(sandbox);
    for (const key of ["ann", await idp.token({ groups: ["staff"] })]) {
      const client = await gateway.connect({ key });
      expect(await callText(client, "remote__whoami")).toBe("alice");
      expect(client.getInstructions()).toContain("alice");
    }
    for (const key of ["bob", await idp.token({ groups: [] }), await idp.token({ groups: "staff,others" })])
      await expectRefused(gateway, key);
    expect((await sandbox.run("status", "--json")).status).toBe(0);
  },
);

test("the generated tokens use the login, and a key that later takes their name does not", async () => {
  const { sandbox, configWith } = await setUp(undefined, { auth: undefined });
  const gateway = await serve(sandbox);
  expect(await callText(await gateway.connect(), "remote__whoami")).toBe("alice");
  await reconfigure(sandbox, { ...configWith(), auth: { keys } });
  await expectRefused(gateway, "client");
});

test("a reload gives the login and takes it away, in open sessions too", async () => {
  const { sandbox, server, configWith } = await setUp(undefined, { defaults: { isolation: "shared" } });
  const gateway = await serve(sandbox);
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  await reconfigure(sandbox, configWith({ sharedWith: ["*"] }));
  expect(await callText(ann, "remote__whoami")).toBe("alice");
  expect(await callText(bob, "remote__whoami")).toBe("alice");
  await reconfigure(sandbox, configWith({ sharedWith: ["key:ann"] }));
  expect(await callText(ann, "remote__whoami")).toBe("alice");
  expect(await callText(bob, "remote__whoami")).toMatch(NOT_SHARED);
  expect(await toolNames(bob)).toEqual(["remote__connect"]);
  await reconfigure(sandbox, configWith());
  expect(await callText(ann, "remote__whoami")).toMatch(NOT_SHARED);
  expect(await toolNames(ann)).toEqual(["remote__connect"]);
  expect(server.calls).toBe(3);
});

test("a login that is made while the gateway runs serves no other caller", async () => {
  const { sandbox } = await setUp();
  await sandbox.run("logout", "remote");
  const gateway = await serve(sandbox);
  await expectRefused(gateway, "ann");
  await logIn(sandbox);
  await expectRefused(gateway, "bob");
});

test("a reload ends the subscriptions of a caller whom it drops, and renews the others", async () => {
  const on = { "resources/subscribe": { result: {} } };
  const { entry, received } = await scriptedHttp({
    resources: ["note://a", "note://b"],
    capabilities: { resources: { subscribe: true } },
    on,
  });
  const sharedWith = (...who: string[]) => ({
    servers: { remote: { ...entry, isolation: "shared", oauth: { sharedWith: who } } },
    auth: { keys },
  });
  const gateway = await serve(sharedWith("*"));
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  await bob.subscribeResource({ uri: "note://b" });
  await ann.subscribeResource({ uri: "note://a" });
  await reconfigure(gateway.sandbox, sharedWith("key:ann"));
  const subscribed = () => received("resources/subscribe").map(({ params }) => params?.uri);
  await eventually(subscribed).toEqual(["note://b", "note://a", "note://a"]);
  expect((await bob.listResources()).resources).toEqual([]);
  for (const uri of ["note://b", "manifold://remote/note://b"])
    await expect(bob.readResource({ uri })).rejects.toThrow();
  expect(received("resources/read")).toEqual([]);
});

test("a remote server that needs no login serves every caller", async () => {
  const { entry } = await scriptedHttp({ name: "open", tools: ["go"] });
  const gateway = await serve({ servers: { remote: entry }, auth: { keys } });
  expect(await callText(await gateway.connect({ key: "bob" }), "remote__go")).toBe("open:go");
});
