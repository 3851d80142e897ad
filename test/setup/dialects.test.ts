// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { type ClientName, Desk } from "../support/clients.ts";
import { scripted } from "../support/index.ts";

const url = "http://127.0.0.1:9/mcp";
const cwd = "${project:-~}";
const roots = "client";

function deskWith(client: ClientName, s: object, top = {}) {
  const desk = new Desk();
  const path = desk.give(client, client === "codex" ? stringify({ ...top, mcp_servers: { s } }) : { s });
  return { desk, path };
}

// biome-ignore format: a table
test.each<[ClientName, object, object]>([
  ["codex", { command: "a", env_vars: ["A", { name: "B" }, { name: "C", source: "local" }] }, { command: "a", env: { A: "${A:-}", B: "${B:-}", C: "${C:-}" }, cwd }],
  ["codex", { url, auth: "oauth", scopes: ["a"], oauth: { client_id: "c" }, oauth_resource: url }, { url, oauth: { clientId: "c", scopes: ["a"] } }],
  ["codex", { url, supports_parallel_tool_calls: true, startup_readiness: "catalog", environment_id: "local", omit_tools_from: [] }, { url }],
  ["codex", { url, default_tools_approval_mode: "auto", tools: { x: { approval_mode: "approve", output_token_limit: 9 } } }, { url }],
  ["zed", { command: "a", remote: false, enabled: true, timeout: 1800 }, { command: "a", timeout: "1800s", cwd }],
  ["zed", { url, timeout: 90, oauth: { client_id: "c" } }, { url, timeout: "90s", oauth: { clientId: "c" } }],
  ["cline", { transport: { type: "stdio", command: "a", args: ["b"] }, timeout: 5, metadata: { a: 1 } }, { command: "a", args: ["b"], timeout: "5s", cwd: "~" }],
  ["cline", { transport: { type: "streamableHttp", url }, oauth: { tokens: { access_token: "t" } }, remoteConfigured: false }, { type: "http", url }],
  ["vscode", { command: "a", sandboxEnabled: false }, { command: "a", cwd, roots }],
  ["opencode", { type: "remote", url, codemode: false, protocol: "2026-07-28", timeout: { startup: 5, execution: 7 } }, { url, protocol: "modern", startTimeout: "5ms", timeout: "7ms", roots }],
  ["claude-code", { url, oauth: { authServerMetadataUrl: "https://127.0.0.1:9/.well-known/oauth-authorization-server/t" } }, { url, oauth: { issuer: "https://127.0.0.1:9/t" }, roots }],
  ["gemini", { url, oauth: { scopes: ["a"], allowPrivateNetwork: true } }, { url, oauth: { scopes: ["a"] }, roots }],
])("%s's %j is imported with its meaning, and then leaves the client", async (client, written, expected) => {
  const { desk } = deskWith(client, written);
  await desk.run("init");
  expect(desk.gateway()).toEqual({ servers: { s: expected } });
  await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);
});

test.each<[ClientName, object, string]>([
  ["codex", { url, auth: "chatgpt" }, "chatgpt"],
  ["codex", { url, oauth_resource: "api://other" }, "oauth_resource"],
  ["codex", { url, http_headers_helper: "print-headers" }, "http_headers_helper"],
  ["codex", { url, omit_tools_from: ["direct"] }, "omit_tools_from"],
  ["codex", { url, tools: { x: { approval_mode: "novel" } } }, "approval mode for x"],
  ["codex", { url, tools: { x: { enabled: false } } }, "enabled for a tool"],
  ["codex", { command: "a", environment_id: "cloud" }, "environment_id"],
  ["codex", { command: "a", env_vars: [{ name: "A", source: "remote" }] }, "remote executor"],
  ["zed", { command: "a", remote: true }, "remote: true"],
  ["cline", { url, remoteConfigured: true }, "organization"],
  ["vscode", { command: "a", sandboxEnabled: true }, "sandbox"],
])("%s's %j stays in the client", async (client, written, reason) => {
  expect((await deskWith(client, written).desk.run("init")).stdout).toMatch(new RegExp(`^left .*${reason}`, "s"));
});

// biome-ignore format: a table
test.each<[ClientName, object, string, object?]>([
  ["claude-code", { oauth: { clientId: "c", callbackPort: 3118 } }, "http://localhost:3118/callback"],
  ["gemini", { oauth: { clientId: "c", redirectUri: "http://localhost:8080/a/b" } }, "http://localhost:8080/a/b"],
  ["gemini", { oauth: { clientId: "c" } }, "http://localhost:7777/oauth/callback"],
  ["opencode", { oauth: { clientId: "c" } }, "http://127.0.0.1:19876/mcp/oauth/callback"],
  ["opencode", { oauth: { clientId: "c", callbackPort: 81 } }, "http://127.0.0.1:81/mcp/oauth/callback"],
  ["opencode", { oauth: { client_id: "c", redirect_uri: "http://[::1]:81", callback_port: 81 } }, "http://[::1]:81"],
  ["vscode", { oauth: { clientId: "c" } }, "http://127.0.0.1:33418/"],
  ["cline", { oauthClient: { clientId: "c" }, oauth: { redirectUrl: "http://127.0.0.1:1456/cb" } }, "http://127.0.0.1:1456/cb"],
  ["codex", { oauth: { client_id: "c", callback_url: "http://127.0.0.1/callback/Xy1", callback_port: 81 } }, "http://127.0.0.1:81/callback/Xy1"],
  ["codex", { oauth: { client_id: "c" } }, "http://localhost:82/cb", { mcp_oauth_callback_url: "http://localhost:82/cb" }],
])("%s's %j keeps the redirect URI %s", async (client, settings, redirectUri, top) => {
  const { desk } = deskWith(client, { url, ...settings }, top);
  await desk.run("init");
  expect(desk.gateway().servers.s.oauth).toEqual({ clientId: "c", redirectUri });
});

test("a redirect URI that is not on loopback is replaced, and the new one is named", async () => {
  const { desk } = deskWith("gemini", { url, oauth: { clientId: "c", redirectUri: "https://dev.example/cb" } });
  expect((await desk.run("init")).stdout).toContain("must allow the redirect URI http://127.0.0.1:PORT/callback");
  expect(desk.gateway().servers.s.oauth).toEqual({ clientId: "c" });
});

test("a server that was imported with a callbackPort is not imported again", async () => {
  const s = { url, oauth: { clientId: "c", callbackPort: 3118 } };
  const { desk } = deskWith("claude-code", s);
  desk.write(`${desk.folder}/gateway.yaml`, { servers: { s: { ...s, roots } } });
  expect((await desk.run("init", "--json")).json()).toMatchObject({ written: false });
});

test.each([
  [{ tools: { drop: { approval_mode: "prompt" } } }, ["drop"]],
  [{ default_tools_approval_mode: "writes" }, ["drop", "put"]],
  [{ default_tools_approval_mode: "prompt" }, ["drop", "get", "put"]],
])("where Codex has %j, the gateway asks before %j", async (modes, expected) => {
  const server = scripted({ tools: ["drop", { name: "get", annotations: { readOnlyHint: true } }, "put"] });
  const { desk } = deskWith("codex", { ...server.entry, ...modes });
  await desk.run("init");
  expect((await desk.run("init", "--json")).json()).toMatchObject({ written: false });
  await desk.run("install", "codex", "--yes");
  expect(Object.keys(desk.servers("codex"))).toEqual(["manifold"]);
  const client = await desk.launch("codex");
  for (const tool of ["drop", "get", "put"]) await client.callTool({ name: `s__${tool}` });
  const called = server.received("tools/call").map(({ params }) => params.name);
  expect(["drop", "get", "put"].filter((tool) => !called.includes(tool))).toEqual(expected);
});

test.each([
  ["has no rule for it yet", {}, ["install"]],
  ["denies by default", { policy: { default: "deny" } }, ["init", "install"]],
])("a server that Codex asks about stays there if the gateway %s", async (_, settings, commands) => {
  const { desk } = deskWith("codex", { url, tools: { drop: { approval_mode: "prompt" } } });
  desk.write(`${desk.folder}/gateway.yaml`, { servers: { s: { url } }, ...settings });
  for (const command of commands) await desk.run(command, ...(command === "install" ? ["codex", "--yes"] : []));
  expect(desk.gateway().policy?.rules).toBeUndefined();
  expect(desk.servers("codex")).toMatchObject({ s: { url }, manifold: { env: { MANIFOLD_WITHOUT: "s" } } });
});

test.each<[ClientName, string, Record<string, string>]>([
  ["cline", "home/Documents/Cline/MCP/cline_mcp_settings.json", {}],
  ["cline", "home/.cline/data/settings/cline_mcp_settings.json", {}],
  ["cline", "own/settings/cline_mcp_settings.json", { CLINE_DATA_DIR: "own" }],
  [
    "claude-desktop",
    "local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
    { LOCALAPPDATA: "local" },
  ],
])("%s's file is found at %s", async (client, path, folders) => {
  const desk = new Desk();
  for (const [name, folder] of Object.entries(folders)) desk.env[name] = join(desk.dir, folder);
  desk.write(path, { mcpServers: { s: { url } } });
  await desk.run("init");
  await desk.run("install", client, "--yes");
  expect(Object.keys(JSON.parse(desk.read(path)).mcpServers)).toEqual(["manifold"]);
});

test("Claude Desktop from the Microsoft Store gets its first file in its package", async () => {
  const { desk } = deskWith("cursor", { url });
  desk.env.LOCALAPPDATA = join(desk.dir, "local");
  mkdirSync(join(desk.dir, "local/Packages/Claude_abc"), { recursive: true });
  await desk.run("init");
  await desk.run("install", "claude-desktop", "--yes");
  expect(desk.read("local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json")).toContain(
    "stdio",
  );
});

test.each([
  [".mcp.json", (servers: object) => servers],
  [".mcp.json", (mcpServers: object) => ({ mcpServers })],
  [".claude-plugin/plugin.json", (mcpServers: object) => ({ name: "kit", mcpServers })],
])("a plug-in's %s is imported with its folder, and the rules that name it (%#)", async (file, layout) => {
  const desk = new Desk();
  desk.write("1.0/.claude-plugin/plugin.json", { name: "kit" });
  desk.write("home/.claude/settings.json", { permissions: { deny: ["mcp__plugin_kit_db__drop"] } });
  const db = { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/db.js"] };
  const path = desk.write(`1.0/${file}`, layout({ db, other: { url, headers: { A: "${user_config.key}" } } }));
  expect((await desk.run("init", path)).stdout).toContain("other: It reads ${user_config.key}");
  expect(desk.gateway()).toEqual({
    servers: { db: { command: "node", args: [`${join(desk.dir, "1.0")}/db.js`], denyTools: ["drop"], cwd, roots } },
  });
});

test("install leaves alone a plug-in's file in the working folder", async () => {
  const desk = new Desk();
  desk.write(".mcp.json", { s: { type: "http", url } });
  await desk.run("init", "--yes");
  await desk.run("install", "claude-code", "--yes");
  expect([desk.gateway().servers, JSON.parse(desk.read(".mcp.json"))]).toMatchObject(
    Array(2).fill({ s: { type: "http", url } }),
  );
});

test("the Inspector's servers are imported only when its file is named, and not without their secrets", async () => {
  const { desk } = deskWith("cursor", { url });
  const mcpServers = { a: { command: "a", requestTimeout: 900 }, b: { command: "b", env: { TOKEN: "" } } };
  const path = desk.write("home/.mcp-inspector/mcp.json", { mcpServers });
  await desk.run("init");
  expect(Object.keys(desk.gateway().servers)).toEqual(["s"]);
  expect((await desk.run("init", path)).stdout).toContain("b: The Inspector keeps the value of TOKEN");
  expect(desk.gateway().servers).toEqual({ s: { url, roots }, a: { command: "a", timeout: "900ms", cwd } });
});

test.each<[string, string | object, boolean]>([
  ["config.toml", '[mcp_servers.s]\ncommand = "a"\n', true],
  ["settings.json", { context_servers: { s: { command: "a" } } }, true],
  ["cline_mcp_settings.json", { mcpServers: { s: { transport: { type: "sse", url } } } }, true],
  [".mcp.json", { s: { url } }, true],
  ["opencode.json", { mcp: { s: { type: "remote", url } } }, true],
  ["gateway.json", { servers: { s: { url, timout: "1s" } } }, false],
  ["gateway.yaml", "servers: { s: {} }", false],
])("check fails on %s, and points to init if that would help", async (name, content, helps) => {
  const desk = new Desk();
  const path = desk.write(name, content);
  const { status, stderr } = await desk.run("check", "-c", path);
  expect([status, stderr.includes(`manifold init ${path}`)]).toEqual([2, helps]);
});
