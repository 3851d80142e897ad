import { expect, test } from "vitest";
import {
  call,
  callText,
  Sandbox,
  scripted,
  scriptedHttp,
  serve,
  serveProcess,
  stdio,
  toolNames,
} from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

test("a server gets its configured headers, and none of the client's", async () => {
  const server = await scriptedHttp({ tools: [{ name: "headers", does: { echo: "headers" } }] });
  const gateway = await serve({ servers: { s: { ...server.entry, headers: { "X-Team": "blue" } } } });
  const client = await gateway.connect({ headers: { cookie: "id=from-the-client", "x-trace": "from-the-client" } });
  expect(JSON.parse(await callText(client, "s__headers"))).toMatchObject({ "x-team": "blue" });
  const seen = JSON.stringify(server.received());
  for (const text of [gateway.token, "from-the-client", client.transport?.sessionId]) expect(seen).not.toContain(text);
});

test("a child gets its own variables and PATH, but not the gateway's secrets", async () => {
  const s = {
    ...scripted({ tools: [{ name: "env", does: { echo: "env" } }] }).entry,
    env: { MINE: "yes", path: "/data" },
  };
  const client = await stdio(new Sandbox({ servers: { s } }, { CLOUD_SECRET: "not-for-children" })).connect();
  const env = JSON.parse(await callText(client, "s__env"));
  expect(env).toMatchObject({ MINE: "yes", path: "/data", PATH: expect.any(String) });
  expect(env).not.toHaveProperty("CLOUD_SECRET");
});

posixTest.each(["written in the config", "taken from variables"])(
  "a secret in a header, an env value or a URL, %s, is in no log, error, metric or stored file",
  async (source) => {
    const secrets = { HEADER: "s3cret-header-91b7", ENV: "s3cret-env-5c20", QUERY: "s3cret-query-e4d8" };
    const secret = (name: keyof typeof secrets) => (source === "written in the config" ? secrets[name] : `\${${name}}`);
    const remote = ({ url }: { url: string }) => ({
      url: `${url}?key=${secret("QUERY")}`,
      headers: { Authorization: `Bearer ${secret("HEADER")}` },
    });
    const env = { API_KEY: secret("ENV") };
    const fine = await scriptedHttp({ tools: ["go"] });
    const dying = await scriptedHttp({ tools: [{ name: "go", does: { exit: 1 } }] });
    const servers = {
      fine: remote(fine.entry),
      dying: remote(dying.entry),
      failing: remote((await scriptedHttp({}, { status: 500 })).entry),
      careless: { ...scripted({ tools: [{ name: "go", does: { logVariable: "API_KEY", exit: 1 } }] }).entry, env },
      broken: { ...scripted({ onStart: { logVariable: "API_KEY", exit: 1 } }).entry, env },
    };
    const sandbox = new Sandbox({ servers, limits: { firstHandshake: "1s", firstList: "1s" } }, secrets);
    const gateway = await serveProcess(sandbox);
    const client = await gateway.connect();
    await expect.poll(() => toolNames(client)).toEqual(["careless__go", "dying__go", "fine__go"]);
    const replies = await Promise.all(
      Object.keys(servers).map((name) => call(client, `${name}__go`).catch(({ message, data }) => ({ message, data }))),
    );
    expect(fine.received("tools/call")).toMatchObject([
      { url: `/mcp?key=${secrets.QUERY}`, headers: { authorization: `Bearer ${secrets.HEADER}` } },
    ]);

    const pages = await Promise.all(
      ["/metrics", "/healthz", "/readyz"].map((path) => gateway.get(path, gateway.adminToken)),
    );
    await gateway.child.stop();
    const commands = [await sandbox.run("check", "--json"), await sandbox.run("tools")];
    const outputs = {
      replies,
      pages,
      commands,
      instructions: client.getInstructions(),
      stdout: gateway.child.stdout,
      stderr: gateway.stderr,
      state: sandbox.storedText(),
    };
    for (const [place, output] of Object.entries(outputs))
      expect(JSON.stringify({ output }), place).not.toContain("s3cret");
  },
);
