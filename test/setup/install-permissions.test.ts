import { parse as parseJson } from "jsonc-parser";
import { parse as parseToml, stringify } from "smol-toml";
import { expect, test } from "vitest";
import { type ClientName, Desk, PLACES } from "../support/clients.ts";
import { scripted } from "../support/index.ts";

const CLAUDE = "home/.claude/settings.json";
const [db, other] = [1, 2].map((port) => ({ url: `http://127.0.0.1:${port}/mcp` }));

/** The gateway has both servers, and the client too. */
function deskOf(client: ClientName, settings = {}, servers: object = { db, other }) {
  const desk = new Desk();
  desk.write(`${desk.folder}/gateway.yaml`, { servers, ...settings });
  desk.give(client, { db, other });
  return desk;
}

const allow = (...rules: string[]) => ({ permissions: { allow: rules } });
const zed = (tools: object) => ({ agent: { tool_permissions: { tools } } });
const always = { default: "allow" };

// biome-ignore format: one case a line
test.each<[ClientName, string, object, object]>([
  ["claude-code", CLAUDE, allow("mcp__db", "Bash(ls)"), allow("mcp__db", "mcp__manifold__db__*", "Bash(ls)")],
  ["claude-code", ".claude/settings.local.json", allow("mcp__db__get", "mcp__dbx__a"), allow("mcp__db__get", "mcp__manifold__db__get", "mcp__dbx__a")],
  ["claude-code", CLAUDE, { permissions: { ask: ["mcp__db__drop_*"] } }, { permissions: { ask: ["mcp__db__drop_*", "mcp__manifold__db__drop_*"] } }],
  ["cursor", "home/.cursor/permissions.json", { mcpAllowlist: ["db:*"] }, { mcpAllowlist: ["db:*", "manifold:db__*"] }],
  ["cursor", "home/.cursor/cli-config.json", allow("Mcp(db:get)"), allow("Mcp(db:get)", "Mcp(manifold:db__get)")],
  ["gemini", ".gemini/settings.json", { tools: { allowed: ["mcp_db_get"] } }, { tools: { allowed: ["mcp_db_get", "mcp_manifold_db__get"] } }],
  ["opencode", "home/.config/opencode/opencode.jsonc", { permission: { "db_*": "allow", db_drop: "ask", "*": "ask" } }, { permission: { "db_*": "allow", "manifold_db__*": "allow", db_drop: "ask", manifold_db__drop: "ask", "*": "ask" } }],
  ["zed", ".zed/settings.json", zed({ "mcp:db:get": always }), zed({ "mcp:db:get": always, "mcp:manifold:db__get": always })],
])("%s: %s with %j gets the new names, until --undo", async (client, path, before, after) => {
  const desk = deskOf(client);
  desk.write(path, before);
  const original = desk.read(path);
  await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);
  // As text, since the order of rules counts.
  const { mcp: _entry, ...rules } = JSON.parse(desk.read(path));
  expect(JSON.stringify(rules)).toBe(JSON.stringify(after));
  await desk.run("install", client, "--undo", "--yes");
  expect(desk.read(path)).toBe(original);
});

test("--undo takes out its own rules, and keeps comments and the rules added since", async () => {
  const desk = deskOf("claude-code");
  desk.write(CLAUDE, '{ "permissions": { "allow": [\n  "mcp__db" // mine\n] } }');
  await desk.run("install", "claude-code", "--yes");
  desk.write(CLAUDE, desk.read(CLAUDE).replace('"mcp__db",', '"Read", "mcp__db",'));
  await desk.run("install", "claude-code", "--undo", "--yes");
  expect([parseJson(desk.read(CLAUDE)), desk.read(CLAUDE).includes("// mine")]).toEqual([
    allow("Read", "mcp__db"),
    true,
  ]);
});

test("an allow rule follows a renamed tool, and no wildcard reaches another server's tools", async () => {
  const servers = {
    db: { ...db, prefix: "d", tools: { get: { name: "fetch" } } },
    other,
    more: { url: `${other.url}/2`, prefix: "other__more" },
  };
  const desk = deskOf("claude-code", {}, servers);
  desk.write(CLAUDE, allow("mcp__db__get", "mcp__other"));
  await desk.run("install", "claude-code", "--yes");
  expect(JSON.parse(desk.read(CLAUDE))).toEqual(allow("mcp__db__get", "mcp__manifold__d__fetch", "mcp__other"));
});

test.each([
  ["tools are found by search", { discovery: "search" }, "mcp__db__drop"],
  ["the rule does not name it in full", {}, "mcp__d*drop"],
])("a server with an ask rule stays in the client if %s", async (_, settings, rule) => {
  const desk = deskOf("claude-code", settings);
  desk.write(CLAUDE, { permissions: { ask: [rule] } });
  await desk.run("install", "claude-code", "--yes");
  expect(desk.servers("claude-code")).toMatchObject({ db, manifold: { env: { MANIFOLD_WITHOUT: "db" } } });
});

// biome-ignore format: one case a line
test.each<[ClientName, object, object]>([
  ["cline", { autoApprove: ["get"] }, { autoApprove: ["db__get"] }],
  ["roo", { alwaysAllow: ["*"] }, { alwaysAllow: ["db__get", "db__put"] }],
  ["codex", { default_tools_approval_mode: "approve", tools: { put: { approval_mode: "auto" } } }, { tools: { db__get: { approval_mode: "approve" } } }],
])("%s's %j becomes %j in the gateway's entry", async (client, allowed, expected) => {
  const desk = new Desk();
  const servers = { db: { ...scripted({ tools: ["get", "put"] }).entry, ...allowed }, other: scripted({ tools: ["get"] }).entry };
  desk.give(client, client === "codex" ? stringify({ mcp_servers: servers }) : servers);
  await desk.run("init");
  const { status, stderr } = await desk.prove(client);
  expect(status, stderr).toBe(0);
  const { command, args, env, required, startup_timeout_sec, ...rest } = desk.servers(client).manifold;
  expect(rest).toEqual(expected);
});

test("a server that Gemini CLI trusts is allowed tool by tool, and its policies follow", async () => {
  const desk = new Desk();
  const path = "home/.gemini/policies/auto-saved.toml";
  const rule = { mcpName: "other", toolName: "get", decision: "allow", priority: 950 };
  desk.write(path, stringify({ rule: [rule] }));
  desk.give("gemini", {
    db: { ...scripted({ tools: ["get", "put"] }).entry, trust: true },
    other: scripted({ tools: ["get", "put"] }).entry,
  });
  await desk.run("init");
  await desk.prove("gemini");
  expect(desk.servers("gemini").manifold.trust).toBeUndefined();
  expect(JSON.parse(desk.read(PLACES.gemini[0])).tools.allowed).toEqual([
    "mcp_manifold_db__get",
    "mcp_manifold_db__put",
  ]);
  expect(parseToml(desk.read(path)).rule).toEqual([rule, { ...rule, mcpName: "manifold", toolName: "other__get" }]);
  desk.write(path, `# later\n${desk.read(path)}`);
  await desk.run("install", "gemini", "--undo", "--yes");
  expect(parseToml(desk.read(path)).rule).toEqual([rule]);
});
