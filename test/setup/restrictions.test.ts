import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { sameFolder } from "../../src/setup/clients/folders.ts";
import { type ClientName, Desk, PLACES } from "../support/clients.ts";
import { scripted, toolNames } from "../support/index.ts";

const CLAUDE = "home/.claude/settings.json";
const GEMINI = "etc/gemini-cli/settings.json";
const POLICY = "home/.gemini/policies/mine.toml";
const OPENCODE = "home/.config/opencode/opencode.jsonc";
const CODE = dirname(PLACES.vscode[0]);
const CURSOR = CODE.replace("Code", "Cursor");
const URL = "http://127.0.0.1:9/mcp";

const OFF = { disabled: true };
const STAYS = undefined;
const denies = (...denyTools: string[]) => ({ denyTools });
const policy = (...rules: string[]) => rules.map((rule) => `[[rule]]\n${rule.replaceAll("; ", "\n")}\n`).join("");
const permission = (action: string, effect: string, resource = "*") => ({ action, resource, effect });

function writeState(desk: Desk, path: string, values: object) {
  using database = new DatabaseSync(desk.write(path, ""));
  database.exec("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)");
  for (const [key, value] of Object.entries(values))
    database.prepare("INSERT INTO ItemTable VALUES (?, ?)").run(key, JSON.stringify(value));
}

// biome-ignore format: one case a line
test.each<[ClientName, string, string | object, object | undefined]>([
  ["claude-code", CLAUDE, { permissions: { ask: ["mcp__db__drop"] } }, {}],
  ["claude-code", CLAUDE, { permissions: { ask: ["mcp__*", "Bash(rm *)"] } }, {}],
  ["claude-code", CLAUDE, { permissions: { deny: ["mcp__db__drop_*", "mcp__db*cut"] } }, denies("drop_*", "*cut")],
  ["claude-code", CLAUDE, { permissions: { deny: ["mcp__db__drop(table:users)"] } }, STAYS],
  ["claude-code", CLAUDE, { deniedMcpServers: [{ serverName: "db" }] }, OFF],
  ["claude-code", CLAUDE, { deniedMcpServers: [{ serverUrl: "http://127.0.0.1:*" }] }, OFF],
  ["claude-code", CLAUDE, { allowedMcpServers: [{ serverName: "free" }, { serverName: "manifold" }] }, OFF],
  ["claude-code", CLAUDE, { hooks: { PreToolUse: [{ matcher: "mcp__db__drop.*" }] } }, STAYS],
  ["claude-code", "etc/claude-code/managed-settings.d/a.json", { permissions: { deny: ["mcp__db"] } }, denies("*")],
  ["claude-code", "home/.claude/agents/a.md", "---\ndisallowedTools: mcp__db__drop\n---\n", STAYS],
  ["gemini", GEMINI, { tools: { exclude: ["mcp_db_drop", "db__old"] } }, denies("drop", "old")],
  ["gemini", GEMINI, { tools: { confirmationRequired: ["mcp_db_drop"] } }, STAYS],
  ["gemini", GEMINI, { mcp: { excluded: ["DB"] } }, OFF],
  ["gemini", "home/.gemini/mcp-server-enablement.json", { db: { enabled: false } }, OFF],
  ["gemini", POLICY, policy('mcpName = "db"; toolName = ["drop", "cut"]; decision = "deny"'), denies("drop", "cut")],
  ["gemini", POLICY, policy('toolName = "mcp_db_*"; decision = "deny"; modes = []'), denies("*")],
  ["gemini", POLICY, policy('mcpName = "db"; decision = "ask_user"'), STAYS],
  ["gemini", POLICY, policy('mcpName = "*"; decision = "ask_user"'), {}],
  ["gemini", POLICY, policy('toolName = "mcp_db_drop"; argsPattern = "users"; decision = "deny"'), STAYS],
  ["gemini", POLICY, policy('toolName = "mcp_db_get"; decision = "allow"; priority = 9', 'mcpName = "db"; decision = "deny"'), STAYS],
  ["opencode", OPENCODE, { permissions: [permission("db_*", "allow"), permission("db_drop?", "deny")] }, denies("drop*")],
  ["opencode", OPENCODE, { permissions: [permission("db_*", "deny"), permission("db_get", "allow")] }, STAYS],
  ["opencode", OPENCODE, { permissions: [permission("*", "ask"), permission("shell", "deny", "rm *")] }, {}],
  ["opencode", OPENCODE, { permissions: [permission("opencode_read_mcp_resource", "deny", "db:*")] }, STAYS],
  ["opencode", OPENCODE, { permission: { db_drop: "ask" } }, {}],
  ["opencode", OPENCODE, { permission: { db_drop: { "*": "deny" } } }, denies("drop")],
  ["opencode", OPENCODE, { agents: { plan: { permissions: [permission("db_drop", "deny")] } } }, STAYS],
  ["opencode", OPENCODE, { policies: [permission("tool.use", "deny", "db_drop:*")] }, denies("drop")],
  ["opencode", "etc/opencode/opencode.json", { policies: [permission("integration.use", "deny", "mcp:db")] }, OFF],
  ["vscode", `${CODE}/settings.json`, { "chat.mcp.deniedServers": [{ serverName: "db" }] }, OFF],
  ["vscode", `${CODE}/settings.json`, { "chat.tools.eligibleForAutoApproval": { "db/drop": false } }, STAYS],
  ["vscode", `${CODE}/globalStorage/state.vscdb`, { "mcp.enablement": [["mcp.config.usrlocal.db", false]] }, OFF],
  ["vscode", `${CODE}/globalStorage/state.vscdb`, { "mcp.enablement": [["mcp.config.ws0.db", false]] }, {}],
  ["vscode", `${CODE}/globalStorage/state.vscdb`, { "chat/selectedTools": { toolEntries: [["mcp_db_drop", false]] } }, STAYS],
  ["vscode", `${CODE}/workspaceStorage/1/state.vscdb`, { "mcp.enablement": [["mcp.config.usrlocal.db", false]] }, STAYS],
  ["cursor", `${CURSOR}/workspaceStorage/1/state.vscdb`, { "cursor/disabledMcpServers": ["user-db"] }, STAYS],
  ["zed", ".zed/settings.json", { agent: { tool_permissions: { tools: { "mcp:db:drop": { always_deny: [{ pattern: "x" }] } } } } }, STAYS],
])("%s: %s with %j gives %j", async (client, path, content, carried) => {
  const desk = new Desk();
  desk.give(client, { db: { url: URL }, free: { url: "http://localhost:9/mcp" } });
  if (path.endsWith(".vscdb")) writeState(desk, path, content as object);
  else desk.write(path, content);
  const { stdout } = await desk.run("init");
  const roots = client === "zed" ? undefined : "client";
  expect(desk.gateway().servers).toEqual({ db: carried && { url: URL, roots, ...carried }, free: { url: expect.any(String), roots } });
  if (!carried) expect(stdout).toContain("db: It has limits of its own in");
  await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers(client)).sort()).toEqual(carried ? ["manifold"] : ["db", "manifold"]);
});

test("a server that one client restricts does not reach it through the gateway from another", async () => {
  const desk = new Desk();
  const [asks, off, banned, free] = [1, 2, 3, 4].map(() => scripted({ tools: ["t"] }).entry);
  desk.give("cursor", { asks, "off, really": off, banned, free });
  desk.give("claude-code", { asks, off });
  const deniedMcpServers = [{ serverName: "off" }, { serverCommand: [banned.command, ...banned.args] }];
  desk.write(CLAUDE, { permissions: { ask: ["mcp__asks*t"] }, deniedMcpServers });
  await desk.run("init");
  for (const client of ["claude-code", "cursor"]) await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers("claude-code")).sort()).toEqual(["asks", "manifold", "off"]);
  expect(await toolNames(await desk.launch("claude-code"))).toEqual(["free__t"]);
  expect(await toolNames(await desk.launch("cursor"))).toHaveLength(4);
});

// biome-ignore format: one case a line
test.each<[ClientName, string, string | object, string, string]>([
  ["claude-code", ".claude/settings.local.json", { permissions: { ask: ["mcp__db"] } }, "confirm", "*"],
  ["gemini", ".gemini/settings.json", { tools: { exclude: ["db__drop"] } }, "deny", "drop"],
  ["opencode", ".opencode/opencode.json", { mcp: { db: { enabled: false } } }, "deny", "*"],
  ["roo", ".roo/mcp.json", { mcpServers: { db: { command: "b", disabled: true } } }, "deny", "*"],
  ["codex", ".codex/config.toml", `[mcp_servers.db]\nurl = "${URL}"\ndefault_tools_approval_mode = "prompt"`, "confirm", "*"],
  ["zed", ".zed/settings.json", { agent: { tool_permissions: { tools: { "mcp:db:drop": { default: "confirm" } } } } }, "confirm", "drop"],
  ["vscode", ".vscode/settings.json", { "chat.tools.eligibleForAutoApproval": { "db/drop": false } }, "confirm", "drop"],
  ["vscode", `${CODE}/workspaceStorage/1/state.vscdb`, { "mcp.enablement": [["mcp.config.usrlocal.db", false]] }, "deny", "*"],
  ["cursor", `${CURSOR}/workspaceStorage/1/state.vscdb`, { "cursor/disabledMcpServers": ["user-db"] }, "deny", "*"],
])("%s: a project's %s with %j becomes a rule for that project", async (client, path, content, effect, tool) => {
  const desk = new Desk();
  desk.give(client, client === "codex" ? `[mcp_servers.db]\nurl = "${URL}"` : { db: { url: URL } });
  if (path.endsWith(".vscdb")) {
    writeState(desk, path, content as object);
    desk.write(`${dirname(path)}/workspace.json`, { folder: pathToFileURL(desk.dir).href });
  } else desk.write(path, content);
  await desk.run("init");
  const when = `within(caller.project, ${JSON.stringify(desk.dir)})`;
  expect(desk.gateway().policy.rules).toMatchObject([{ effect, tools: [`db/${tool}`], when }]);
  await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);
});

test("a server stays in Codex if a project's entry is no server without it", async () => {
  const desk = new Desk();
  desk.give("codex", `[mcp_servers.db]\nurl = "${URL}"`);
  desk.write(".codex/config.toml", "[mcp_servers.db]\nenabled = false");
  expect((await desk.run("init", "--yes")).stdout).toMatch(/db: It has limits of its own in .*config.toml/);
});

test("a project's server is off if VS Code has it off in that workspace", async () => {
  const desk = new Desk();
  desk.write(".vscode/mcp.json", { servers: { here: { command: "a" }, there: { command: "b" } } });
  for (const [name, folder] of [
    ["here", desk.dir],
    ["there", "/elsewhere"],
  ]) {
    desk.write(`${CODE}/workspaceStorage/${name}/workspace.json`, { folder: pathToFileURL(folder).href });
    writeState(desk, `${CODE}/workspaceStorage/${name}/state.vscdb`, {
      "mcp.enablement": [[`mcp.config.ws0.${name}`, false]],
    });
  }
  await desk.run("init", "--yes");
  const { here, there } = desk.gateway().servers;
  expect([here.disabled, there.disabled]).toEqual([true, undefined]);
});

test("a rejection in Claude Code is found however its record spells the folder", async () => {
  const desk = new Desk();
  desk.write(".mcp.json", { mcpServers: { "my.db": { command: "a" } } });
  const record = { disabledMcpjsonServers: ["my_db"], mcpServers: { own: { command: "b" } } };
  desk.give("claude-code", JSON.stringify({ projects: { [`${desk.dir.replaceAll("/", "\\")}\\`]: record } }));
  await desk.run("init", "--yes");
  expect(desk.gateway().servers).toMatchObject({ "my.db": OFF, own: { command: "b" } });
  expect(sameFolder("C:\\Users\\Ann\\Shop", "c:/users/ann/shop")).toBe(true);
  expect(sameFolder("C:\\Users\\Ann\\Shop", "C:/Users/Ann/Shop2")).toBe(false);
});

test("a project's server is left out if Gemini CLI does not trust the folder", async () => {
  const desk = new Desk();
  desk.write(".gemini/settings.json", { mcpServers: { s: { command: "a" } } });
  desk.write("home/.gemini/trustedFolders.json", { [desk.dir]: "DO_NOT_TRUST" });
  expect((await desk.run("init", "--yes")).stdout).toContain("not approved in gemini");
});

test("servers stay in a client whose restrictions cannot be read", async () => {
  const desk = new Desk();
  desk.give("vscode", { s: { command: "a" } });
  desk.write(`${CODE}/globalStorage/state.vscdb`, "not a database, though long enough to be taken for one");
  expect((await desk.run("init")).stdout).toMatch(/s: .*state.vscdb \(perhaps: it cannot be read\)/);
});

test("an allow list of commands that would shut the gateway out stops install", async () => {
  const desk = new Desk();
  desk.give("claude-code", { s: { command: "a" } });
  desk.write(CLAUDE, { allowedMcpServers: [{ serverName: "manifold" }, { serverCommand: ["a"] }] });
  await desk.run("init");
  expect(await desk.run("install", "claude-code", "--yes")).toMatchObject({ status: 2 });
});
