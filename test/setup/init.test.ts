// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/runtime/config.ts";
import { splitCommand } from "../../src/setup/clients/command-line.ts";
import { type ClientName, Desk } from "../support/clients.ts";

const URL = "http://127.0.0.1:9/mcp";
const cwd = "${project:-~}";
const roots = "client";

test.each<[ClientName, string | object, object]>([
  [
    "claude-code",
    { s: { type: "streamable-http", url: URL, headers: { A: "${T:-x}" }, timeout: 900 } },
    { type: "http", url: URL, headers: { A: "${T:-x}" }, timeout: "900ms", roots },
  ],
  ["claude-desktop", { s: { command: "sh", args: ["${X}"] } }, { command: "sh", args: ["$${X}"], cwd: "~" }],
  [
    "cursor",
    { s: { command: "a -y", args: ["${userHome}"], env: { A: "${env:T}" } } },
    { command: "a", args: ["-y", "${userHome}"], env: { A: "${T:-}" }, cwd, roots },
  ],
  [
    "vscode",
    { s: { type: "stdio", command: "a", env: { N: 1, GONE: null } } },
    { command: "a", env: { N: "1" }, cwd, roots },
  ],
  ["windsurf", { s: { serverUrl: URL, disabledTools: ["x"] } }, { url: URL, denyTools: ["x"] }],
  [
    "gemini",
    '{"mcp":{"excluded":["s"]},"mcpServers":{"s":{"command":"a","env":{"A":"$T"},"includeTools":[]}}}',
    { command: "a", env: { A: "${T:-}" }, allowTools: [], disabled: true, cwd, roots },
  ],
  [
    "codex",
    `[mcp_servers.s]\nurl = "${URL}"\nbearer_token_env_var = "T"\ntool_timeout_sec = 1.5\nenabled_tools = ["x"]`,
    { url: URL, headers: { Authorization: "Bearer ${T:-}" }, timeout: "1.5s", allowTools: ["x"] },
  ],
  ["zed", { s: { command: { path: "a", args: ["b"] }, settings: {} } }, { command: "a", args: ["b"], cwd }],
  [
    "cline",
    { s: { command: "a", timeout: 60, autoApprove: ["x"], disabled: true } },
    { command: "a", timeout: "60s", disabled: true, cwd: "~" },
  ],
  [
    "roo",
    { s: { command: "a", timeout: 5, disabledTools: ["x"] } },
    { command: "a", timeout: "5s", denyTools: ["x"], cwd },
  ],
  [
    "opencode",
    '{"tools":{"s_x":false},"mcp":{"servers":{"s":{"type":"local","command":["a","b"],"environment":{"A":"{env:T}"}}}}}',
    { command: "a", args: ["b"], env: { A: "${T:-}" }, denyTools: ["x"], cwd, roots },
  ],
])("an entry of %s keeps its meaning", async (client, content, expected) => {
  const desk = new Desk();
  desk.give(client, content);
  await desk.run("init");
  expect(desk.gateway().servers).toEqual({ s: expected });
});

test("secrets move to an owner-only file, and come back exactly where they were", async () => {
  const desk = new Desk();
  const args = [
    "--token",
    "hunter2-a",
    "--api-key=hunter2-b",
    "postgres://me:hunter2-c@db/x",
    "Authorization: Bearer hunter2-d",
    "/srv",
  ];
  const env = { PASSWORD: "hunter2 '#${e}\nline", AWS_SECRET: "/hunter2/Kf3", LEVEL: "warn" };
  const remote = { url: `${URL}?key=hunter2-f`, headers: { authorization: "Bearer hunter2-g" } };
  desk.give("claude-desktop", { local: { command: "a", args, env }, remote });
  const { stdout } = await desk.run("init");
  expect(stdout + desk.read(`${desk.folder}/gateway.yaml`)).not.toContain("hunter2");
  expect(desk.gateway().servers.local).toMatchObject({
    env: { LEVEL: "warn" },
    args: expect.arrayContaining(["/srv"]),
  });
  expect(statSync(join(desk.dir, desk.folder, "gateway.env")).mode & 0o777).toBe(0o600);
  const { servers } = loadConfig(join(desk.dir, desk.folder, "gateway.yaml"), {});
  expect(servers.map(({ launch }) => launch)).toMatchObject([{ args, env }, remote]);
});

test("duplicates merge under the stricter limits, namesakes are kept apart, and new long names get a prefix", async () => {
  const desk = new Desk();
  desk.give("cursor", { a: { command: "x" }, b: { command: "y", env: { TOKEN: "one" } } });
  desk.give("roo", { same: { command: "x", disabledTools: ["t"] }, b: { command: "y", env: { TOKEN: "two" } } });
  const long = ["github.com/modelcontextprotocol/servers/tree/main/src/files", "io.github.someone/files-mcp-server"];
  desk.write(`${desk.folder}/gateway.yaml`, `servers:\n  ${long[0]}/old: { command: o }\n`);
  desk.give("zed", { gw: { command: "manifold", args: ["stdio"] } });
  desk.give("vscode", { [long[0]]: { command: "f" }, [long[1]]: { command: "g" }, Files: { command: "h" } });
  await desk.run("init");
  expect(desk.gateway().servers).toEqual({
    [`${long[0]}/old`]: { command: "o" },
    [long[0]]: { command: "f", prefix: "files2", cwd, roots },
    [long[1]]: { command: "g", prefix: "files3", cwd, roots },
    Files: { command: "h", cwd, roots },
    a: { command: "x", cwd, roots, denyTools: ["t"] },
    b: { command: "y", env: { TOKEN: "${B__TOKEN}" }, cwd, roots },
    "b-2": { command: "y", env: { TOKEN: "${B_2__TOKEN}" }, cwd },
  });
});

test("what cannot be carried over is reported and left out", async () => {
  const desk = new Desk();
  const switching = (server: string, x: boolean) => ({ [server]: { tools: { x } } });
  const agent = {
    tool_permissions: { tools: { "mcp:whole:x": { default: "deny" }, "mcp:whole:y": { default: "allow" } } },
    profiles: {
      write: { context_servers: { ...switching("cut", false), ...switching("whole", true) } },
      mine: { context_servers: switching("picked", true) },
    },
  };
  const context_servers = { cut: { command: "z" }, picked: { command: "z" }, whole: { command: "z" } };
  desk.give("zed", JSON.stringify({ context_servers, agent }));
  desk.give("vscode", {
    asks: { command: "a", env: { K: "${input:k}" } },
    typo: { command: "a", disabledTool: ["x"] },
    unset: { command: "a", args: ["${env:NOWHERE}/"] },
    odd: { command: "a", args: ["--api-key", "hunter2"], env: { TOKEN: "hunter2\"'` #" } },
    files: { command: "f" },
  });
  const { stdout } = await desk.run("init");
  expect(Object.keys(desk.gateway().servers)).toEqual(["files", "whole"]);
  expect(desk.gateway().servers.whole.denyTools).toEqual(["x"]);
  expect(stdout).toMatch(/cut: .*the profile "write".*\npicked: .*the profile "mine"/);
  for (const said of [/asks: It prompts/, /typo: .*disabledTool/, /unset: .*NOWHERE/]) expect(stdout).toMatch(said);
  expect(stdout).toContain("odd: The secret in its env (TOKEN)");
  expect(stdout).not.toMatch(/Moved|hunter2/);
  expect(existsSync(join(desk.dir, desk.folder, "gateway.env"))).toBe(false);
});

test("a project's server keeps its folder and its client's deny rules, and -c names the output", async () => {
  const desk = new Desk();
  desk.write(".mcp.json", { mcpServers: { s: { command: "./run" } } });
  desk.write(".claude/settings.json", { permissions: { deny: ["mcp__s__drop"] } });
  await desk.run("init", ".mcp.json", "-c", "out/my.yaml");
  const { servers, policy } = loadConfig(join(desk.dir, "out/my.yaml"));
  expect(servers).toMatchObject([{ launch: { command: join(desk.dir, "run"), cwd: desk.dir } }]);
  expect(policy.rules).toMatchObject([{ effect: "deny", tools: ["s/drop"] }]);
  expect(existsSync(join(desk.dir, desk.folder))).toBe(false);
});

test("a second run adds to the config, and keeps its settings, comments and line endings", async () => {
  const desk = new Desk();
  const mine =
    "\uFEFF# 私の\r\nservers:\r\n  mine:\r\n    command: m # why\r\n    args: [1.10, 007, ~, 0x1F, True]\r\n";
  desk.write(`${desk.folder}/gateway.yaml`, mine);
  desk.give("cursor", { s: { command: "a", env: { TOKEN: "t" } } });
  expect((await desk.run("init", "--json")).json()).toMatchObject({ written: true, backup: expect.any(String) });
  expect(desk.read(`${desk.folder}/gateway.yaml`).slice(0, mine.length)).toBe(mine);
  expect((await desk.run("init", "--json")).json()).toMatchObject({
    written: false,
    findings: [{ outcome: "merged" }],
  });
});

test.each<[ClientName, string]>([
  ["cursor", '\uFEFF{\r\n // note\r\n "mcpServers": { "файлы": { "command": "C:\\\\Tools\\\\a.exe", }, },\r\n}'],
  ["codex", "\uFEFF# note\r\n[mcp_servers.\"файлы\"]\r\ncommand = 'C:\\Tools\\a.exe'\r\nargs = [\r\n]\r\n"],
])("a file of %s, as Windows saves it, gives the same server", async (client, text) => {
  const desk = new Desk();
  desk.give(client, text);
  await desk.run("init");
  expect(desk.gateway().servers).toEqual({
    файлы: { command: "C:\\Tools\\a.exe", cwd, roots: client === "cursor" ? roots : undefined },
  });
});

test.each<[ClientName, string, RegExp]>([
  ["cursor", '{"mcpServers":{"s":{"command":"C:\\Users\\hunter2"}}}', /:1:\d+ .*backslash twice/],
  ["codex", '[mcp_servers.s]\ncommand = "C:\\Users\\hunter2"', /:2:\d+ .*escape/],
])("a damaged file of %s is named with its cause, and not quoted", async (client, text, cause) => {
  const desk = new Desk();
  const { status, stderr } = await desk.run("init", desk.give(client, text));
  expect([status, stderr]).toEqual([2, expect.stringMatching(cause)]);
  expect(stderr).not.toContain("hunter2");
});

test("a file's client is told by what it holds, and a timeout is not guessed at when it could be any", async () => {
  const desk = new Desk();
  const { stdout } = await desk.run(
    "init",
    desk.write("copy.json", { mcpServers: { s: { command: "a", timeout: 90 } } }),
    desk.write("User/settings.json", { mcp: { servers: { vscode: { command: "b", env: { A: "${env:T}" } } } } }),
    desk.write("other.json", { mcp: { servers: { opencode: { type: "local", command: ["c", "d"] } } } }),
  );
  expect(desk.gateway().servers).toEqual({
    vscode: { command: "b", env: { A: "${T:-}" }, cwd, roots },
    opencode: { command: "c", args: ["d"], cwd, roots },
  });
  expect(stdout).toMatch(/left .*Add a unit/s);
});

test.each<[ClientName, object, object]>([
  ["gemini", { enabled: true, clientId: "c", scopes: ["a"] }, { clientId: "c", scopes: ["a"] }],
  ["claude-code", { clientId: "c", callbackPort: 8080, scopes: "a b" }, { scopes: ["a", "b"] }],
  ["opencode", { clientId: "c", scope: "a b" }, { scopes: ["a", "b"] }],
])("the OAuth settings of %s are carried over", async (client, oauth, expected) => {
  const desk = new Desk();
  desk.give(client, { s: { url: URL, oauth }, off: { url: `${URL}/off`, oauth: { enabled: false } } });
  await desk.run("init");
  const { servers } = loadConfig(join(desk.dir, desk.folder, "gateway.yaml"));
  expect(servers[0].launch).toMatchObject({ oauth: expected });
  expect(desk.gateway().servers.off).toEqual({ url: `${URL}/off`, roots });
});

const SCOPES = ["https://example.com/auth/tokens.read", "openid"];
const GEMINI_OAUTH = {
  enabled: true,
  clientId: "c",
  clientSecret: "hunter two",
  scopes: SCOPES,
  authorizationUrl: "http://127.0.0.1:9/authorize",
  tokenUrl: "http://127.0.0.1:9/token",
  redirectUri: "http://localhost:7777/oauth/callback",
};

test.each<[ClientName, object, RegExp]>([
  ["cursor", { url: URL, auth: { CLIENT_ID: "c", CLIENT_SECRET: "hunter two", scopes: SCOPES } }, /manifold login/],
  [
    "gemini",
    { httpUrl: URL, authProviderType: "dynamic_discovery", oauth: GEMINI_OAUTH },
    /authorizationUrl, tokenUrl.*manifold login/s,
  ],
])("an OAuth client of %s is carried over, with only its secret in the env file", async (client, s, advice) => {
  const desk = new Desk();
  desk.give(client, { s });
  expect((await desk.run("init")).stdout).toMatch(advice);
  expect(desk.gateway().servers.s.oauth).toMatchObject({ clientSecret: "${S__CLIENTSECRET}", scopes: SCOPES });
  const { servers } = loadConfig(join(desk.dir, desk.folder, "gateway.yaml"));
  expect(servers[0].launch).toMatchObject({ oauth: { clientId: "c", clientSecret: "hunter two" } });
  expect((await desk.run("init", "--json")).stdout).toContain('"outcome":"merged"');
});

test.each<[ClientName, object, string]>([
  ["gemini", { oauth: { audiences: ["a"] } }, "oauth.audiences"],
  ["gemini", { oauth: { tokenParamName: "t" } }, "oauth.tokenParamName"],
  ["gemini", { authProviderType: "google_credentials" }, "google_credentials"],
  ["cursor", { auth: { CLIENT_ID: "c", CLIENT_SECRET: "${env:UNSET}" } }, "UNSET"],
  ["cursor", { auth: { CLIENT_ID: "c", NOVEL: "x" } }, "NOVEL"],
])("a server stays in %s with the sign-in %j", async (client, settings, reason) => {
  const desk = new Desk();
  desk.give(client, { s: { url: URL, ...settings } });
  expect((await desk.run("init")).stdout).toMatch(new RegExp(`left .*${reason}`, "s"));
});

test("deny rules are found in the project that a file belongs to, under the client's spelling of a name", async () => {
  const desk = new Desk();
  desk.write("other/.mcp.json", { mcpServers: { "my.files": { command: "a" } } });
  desk.write("other/.claude/settings.json", { permissions: { deny: ["mcp__my_files__drop"] } });
  await desk.run("init", "other/.mcp.json");
  expect(desk.gateway().policy.rules).toMatchObject([{ effect: "deny", tools: ["my.files/drop"] }]);
});

test("a merge keeps the tools that a pattern and a list of names both allow", async () => {
  const desk = new Desk();
  desk.write(`${desk.folder}/gateway.yaml`, "servers:\n  s: { command: a, allowTools: [read_*] }\n");
  desk.give("gemini", { s: { command: "a", includeTools: ["read_file", "write_file"] } });
  await desk.run("init");
  expect(desk.gateway().servers.s.allowTools).toEqual(["read_file"]);
});

test("a command line of Cursor's is split only where it has one reading", () => {
  const desk = new Desk();
  for (const file of ["my tools/run", "my/file", "bin/run"]) desk.write(file, "");
  const split = (command: string) => Object.values(splitCommand({ command }, desk.dir)).flat();
  expect(split("npx  @playwright/mcp@latest ")).toEqual(["npx", "@playwright/mcp@latest"]);
  expect(split("bin/run ${workspaceFolder}")).toEqual(["bin/run", "${workspaceFolder}"]);
  expect(split("./my tools/run")).toEqual(["./my tools/run"]);
  for (const line of ["./my tools/run -v", "C:\\Program Files\\a.exe", 'node "a b"', "cd a && b", "A=1 b"])
    expect(() => split(line)).toThrow("Put its arguments in args");
  expect(() => split("npx manifold stdio")).toThrow("gateway itself");
});
