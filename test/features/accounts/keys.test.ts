import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { adminOf } from "../../support/admin-api.ts";
import { callText, eventually, reconfigure, Sandbox, serve, stdio, toolNames } from "../../support/index.ts";
import { CONNECT, keys, tracker } from "./support.ts";

async function setUp(entry = {}, more = {}) {
  const remote = await tracker();
  const config = { servers: { remote: { url: remote.server.url, ...entry } }, auth: { keys }, ...more };
  const sandbox = new Sandbox(config);
  return { ...remote, config, sandbox, link: (key: string) => remote.logIn(sandbox, `${key}'s`, "--as", `key:${key}`) };
}

test.each([{}, { oauth: {} }, { isolation: "shared" }, { start: "lazy" }])(
  "with %j, login --as and logout --as reach a running gateway, for that key alone",
  async (entry) => {
    const { sandbox, link, server, requestsTo } = await setUp(entry);
    const gateway = await serve(sandbox);
    const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
    expect(await callText(ann, "remote__connect")).toContain("manifold login remote --as key:ann");
    expect(await toolNames(ann)).toEqual(CONNECT);
    await link("ann");
    await eventually(() => toolNames(ann)).toContain("remote__whoami");
    expect(await toolNames(ann)).not.toContain("remote__connect");
    expect(await toolNames(bob)).toEqual(CONNECT);
    expect(await callText(bob, "remote__whoami")).toContain("remote__connect");
    await link("bob");
    expect(await callText(bob, "remote__whoami")).toBe("bob's");
    expect(await callText(ann, "remote__whoami")).toBe("ann's");
    await callText(ann, "remote__quote");
    for (const token of server.tokens) expect(sandbox.storedText() + gateway.stderr).not.toContain(token);
    expect((await sandbox.run("logout", "remote", "--as", "key:ann")).stdout).toContain("revoked");
    expect(requestsTo("/token/revocation")).toBeGreaterThan(0);
    expect(await toolNames(ann)).toEqual(CONNECT);
    expect(await callText(bob, "remote__whoami")).toBe("bob's");
  },
);

test("a link wins over sharedWith from the first call, and an admin can list and unlink it", async () => {
  const { sandbox, link, logIn } = await setUp({ oauth: { sharedWith: ["*"] } });
  await logIn(sandbox, "operator");
  await link("ann");
  const gateway = await serve(sandbox);
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  expect(ann.getInstructions()).toContain("ann's");
  expect([await callText(ann, "remote__whoami"), await callText(bob, "remote__whoami")]).toEqual(["ann's", "operator"]);
  const admin = await adminOf(gateway);
  expect(JSON.parse((await admin.send("GET /api/accounts")).body).accounts).toMatchObject([
    { who: "key:ann", server: "remote", status: "linked" },
  ]);
  expect(await admin.status("POST /api/accounts/key:ann/remote/unlink")).toBe(200);
  expect(await admin.status("POST /api/accounts/key:ann/remote/unlink")).toBe(404);
  expect(await callText(ann, "remote__whoami")).toBe("operator");
});

test("two gateways refresh a link once", async () => {
  const { sandbox, link, expireTokens, requestsTo } = await setUp();
  await link("ann");
  const clients = [
    await (await serve(sandbox)).connect({ key: "ann" }),
    await (await serve(sandbox)).connect({ key: "ann" }),
  ];
  const both = () => Promise.all(clients.map((client) => callText(client, "remote__whoami")));
  await both();
  expireTokens();
  expect(await both()).toEqual(["ann's", "ann's"]);
  expect(requestsTo("/token")).toBe(2);
});

test("unlinking during a refresh keeps none of its tokens, and revokes them too", async () => {
  const { sandbox, link, expireTokens, requestsTo, hooks, server } = await setUp();
  await link("ann");
  const gateway = await serve(sandbox);
  const [ann, admin] = [await gateway.connect({ key: "ann" }), await adminOf(gateway)];
  await callText(ann, "remote__whoami");
  expireTokens();
  hooks.beforeToken = () => admin.status("POST /api/accounts/key:ann/remote/unlink");
  await callText(ann, "remote__whoami");
  await eventually(() => requestsTo("/token/revocation")).toBe(4);
  expect([await toolNames(ann), server.calls]).toEqual([CONNECT, 1]);
});

test("an outage of the provider loses nothing, and a refused refresh leads back to connect", async () => {
  const { sandbox, link, expireTokens, provider } = await setUp({ oauth: { sharedWith: ["*"] } });
  await link("ann");
  const ann = await (await serve(sandbox)).connect({ key: "ann" });
  await callText(ann, "remote__whoami");
  expireTokens();
  provider.down = true;
  expect(await callText(ann, "remote__whoami")).toContain("could not get a token");
  provider.down = false;
  await eventually(() => callText(ann, "remote__whoami")).toBe("ann's");
  expireTokens();
  // The provider ends the grant, as when its owner withdraws it.
  provider.rotate();
  expect(await callText(ann, "remote__whoami")).toContain("Call remote__connect");
  expect(await toolNames(ann)).toEqual(CONNECT);
});

test("calls read no store, and one that cannot be read does not put the operator in a link's place", async () => {
  const { sandbox, link, logIn } = await setUp({ oauth: { sharedWith: ["*"] } });
  await logIn(sandbox, "operator");
  await link("ann");
  await link("bob");
  const gateway = await serve(sandbox);
  const ann = await gateway.connect({ key: "ann" });
  await callText(ann, "remote__whoami");
  const folder = join(sandbox.stateDir, "records", "links");
  renameSync(folder, `${folder}.away`);
  writeFileSync(folder, "");
  expect(await callText(ann, "remote__whoami")).toBe("ann's");
  const bob = await gateway.connect({ key: "bob" });
  expect(await callText(bob, "remote__whoami")).toContain("could not get a token");
  rmSync(folder);
  renameSync(`${folder}.away`, folder);
  await eventually(() => callText(bob, "remote__whoami")).toBe("bob's");
});

test("a link's tokens do not follow its server's name to another URL", async () => {
  const { sandbox, link, config } = await setUp();
  await link("ann");
  const ann = await (await serve(sandbox)).connect({ key: "ann" });
  await callText(ann, "remote__whoami");
  await reconfigure(sandbox, { ...config, servers: { remote: { url: `${config.servers.remote.url}/other` } } });
  expect(await toolNames(ann)).toEqual(CONNECT);
});

test("connect is offered only to those whom the rules let use the server, and a search finds it", async () => {
  const rules = [{ name: "ann", effect: "allow", who: ["key:ann"], tools: ["remote/who*"] }];
  const { sandbox } = await setUp({}, { discovery: "search", policy: { default: "deny", rules } });
  const gateway = await serve(sandbox);
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  expect(await callText(ann, "search_tools", { query: "remote" })).toContain('"name":"remote__connect"');
  expect(await callText(ann, "call_tool", { name: "remote__connect" })).toContain("--as key:ann");
  expect(await callText(bob, "search_tools", { query: "remote" })).not.toContain("connect");
  await expect(callText(bob, "remote__connect")).rejects.toThrow("Unknown tool");
  expect((await sandbox.run("audit", "query")).stdout).toContain("remote__connect");
});

test.each(["ann", "key:nobody", "group:staff", "user:ann"])("login --as %s is refused", async (who) => {
  const sandbox = new Sandbox({ servers: { remote: { url: "http://127.0.0.1:1/mcp" } }, auth: { keys } });
  expect((await sandbox.run("login", "remote", "--as", who)).stderr).toMatch(/takes one caller|is not a caller here/);
});

test.each([true, false])(
  "the operator's login is encrypted, and outlasts a rotation (enabled: %s)",
  async (isEnabled) => {
    const [first, second] = ["1", "2"].map((digit) => digit.repeat(32));
    const { sandbox, logIn, server, config } = await setUp({}, { auth: { secret: first } });
    await logIn(sandbox, "operator");
    const folder = join(sandbox.stateDir, "oauth");
    expect(Object.keys(JSON.parse(readFileSync(join(folder, readdirSync(folder)[0]), "utf8")))).toEqual([
      "version",
      "issuer",
      "sealed",
    ]);
    sandbox.configure({
      servers: { remote: { url: server.url, start: "lazy", disabled: !isEnabled } },
      auth: { secret: [second, first] },
    });
    await (await serve(sandbox)).stop();
    sandbox.configure({ ...config, auth: { secret: second } });
    expect(await callText(await stdio(sandbox).connect(), "remote__whoami")).toBe("operator");
  },
);
