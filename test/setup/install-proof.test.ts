// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { stablePath } from "../../src/setup/clients/stable-path.ts";
import { type ClientName, Desk } from "../support/clients.ts";
import { everythingServer, scripted, scriptedHttp, serve } from "../support/index.ts";
import { launchAs } from "./launch-as.ts";

const tools = (...names: string[]) => scripted({ tools: names }).entry;
const shell = (script: string, ...servers: { command: string; args: string[] }[]) => ({
  command: "/bin/sh",
  args: ["-c", script.replace(/#(\d)/g, (_, at) => `exec ${[servers[at].command, ...servers[at].args].join(" ")}`)],
});

function configure(desk: Desk, change: (config: ReturnType<Desk["gateway"]>) => void) {
  const config = desk.gateway();
  change(config);
  desk.write(`${desk.folder}/gateway.yaml`, config);
}

test.each([
  ["lists fewer tools", 'if [ -n "$ROLE" ]; then #0; else #1; fi', /s would lose admin\. .*does not list them/],
  ["does not start", '[ -n "$ROLE" ] && #0; echo "no ROLE" >&2', /s would lose read, admin\. .*no ROLE/],
])("nothing is changed if a server %s without a variable that its client passed on", async (_, script, cause) => {
  const desk = new Desk({ ROLE: "admin" });
  desk.give("claude-code", { s: shell(script, tools("read", "admin"), tools("read")) });
  const original = desk.text("claude-code");
  await desk.run("init");
  expect(await desk.prove("claude-code")).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
  expect(desk.text("claude-code")).toBe(original);
  expect(existsSync(join(desk.stateDir, "installs"))).toBe(false);
});

test("a server is started in the client's environment, though its lists are cached", async () => {
  const desk = new Desk({ MODE: "on" });
  const { command, args } = shell('[ "$MODE" = on ] && #0', tools("t"));
  const entry = { command, args, env: { MODE: "${MODE}" } };
  desk.give("cursor", {
    s: { ...entry, env: { MODE: "${env:MODE}" } },
    manifold: { command: "manifold", args: ["stdio"], env: { MODE: "off" } },
  });
  await desk.run("init");
  await desk.run("doctor");
  expect(await desk.prove("cursor")).toMatchObject({ status: 1, stderr: expect.stringContaining("s would lose t.") });
});

test("tools that a setting hides, a login and a server that was broken before are named, and are no failure", async () => {
  const desk = new Desk();
  desk.give("gemini", {
    s: tools("kept", "denied", "ruled", "unchosen"),
    broken: { command: "/no/such/program" },
    private: { httpUrl: (await scriptedHttp({}, { status: 401 })).entry.url, oauth: { scopes: ["a"] } },
    everything: everythingServer(),
  });
  await desk.run("init");
  configure(desk, (config) => {
    config.servers.s.denyTools = ["denied"];
    config.servers.everything.roots = "none";
    config.policy = { rules: [{ name: "no", effect: "deny", tools: ["s/ruled"] }] };
    config.profiles = { work: { tools: ["s/kept", "s/ruled", "everything/*"] } };
  });
  expect(await desk.prove("gemini", "--profile", "play")).toMatchObject({ status: 2 });
  const { status, json } = await desk.prove("gemini", "--profile", "work", "--json");
  expect([status, json().check.failures]).toEqual([0, []]);
  expect(json().check.notes).toEqual(
    [
      /"no" .* ruled/,
      /"profiles.work" .* unchosen/,
      /"denyTools" .* denied/,
      /"servers.everything.roots" .* get-roots-list/,
      /broken.*does not work in gemini either/,
      /login private/,
    ].map((note) => expect.stringMatching(note)),
  );
  expect(desk.servers("gemini")).toEqual({ manifold: expect.anything() });
  expect(desk.servers("gemini").manifold.args.slice(-2)).toEqual(["--profile", "work"]);
});

test("under search, install passes, and the client's first launch starts no server", async () => {
  const desk = new Desk();
  const server = scripted({ tools: ["t"], prompts: ["p"], resources: ["docs://a"] });
  desk.give("cursor", { s: server.entry });
  await desk.run("init");
  configure(desk, (config) => Object.assign(config, { discovery: "search" }));
  desk.give("vscode", { s: server.entry });
  expect(await desk.prove("vscode")).toMatchObject({ status: 0 });
  const before = server.received().length;
  const entry = desk.servers("vscode").manifold;
  const launch = { ...entry, cwd: desk.dir, env: { HOME: desk.env.HOME, ...entry.env } };
  expect(await launchAs("vscode", launch)).toContain("search_tools");
  expect(server.received()).toHaveLength(before);
});

test("a repository's own server that the gateway does not have is never run", async () => {
  const desk = new Desk();
  desk.give("claude-code", { s: tools("t") });
  await desk.run("init");
  const stranger = scripted({ tools: ["t"] });
  desk.write(".mcp.json", { mcpServers: { s: stranger.entry } });
  expect(await desk.prove("claude-code")).toMatchObject({ status: 0 });
  expect(stranger.received()).toEqual([]);
});

test("Ctrl-C during the check changes nothing", async () => {
  const desk = new Desk();
  const server = scripted({ tools: ["t"], on: { "tools/list": { sleep: 60_000 } } });
  desk.write(`${desk.folder}/gateway.yaml`, { servers: { slow: server.entry } });
  desk.give("zed", {});
  const original = desk.text("zed");
  const command = desk.spawn("install", "zed", "--yes");
  await expect.poll(() => server.received("tools/list")).not.toEqual([]);
  command.process.kill("SIGINT");
  expect([await command.exited, desk.text("zed")]).toEqual([1, original]);
  expect(command.stderr).toContain("Interrupted. Nothing was changed.");
});

test.each<[ClientName, (url: string) => object]>([
  ["claude-code", (url) => ({ type: "http", url, headers: { Authorization: "Bearer ${MANIFOLD_TOKEN}" } })],
  ["codex", (url) => ({ url, bearer_token_env_var: "MANIFOLD_TOKEN" })],
  ["gemini", (httpUrl) => ({ httpUrl, headers: { Authorization: "Bearer ${MANIFOLD_TOKEN}" } })],
  ["windsurf", (serverUrl) => ({ serverUrl, headers: { Authorization: "Bearer ${env:MANIFOLD_TOKEN}" } })],
  ["opencode", (url) => ({ type: "remote", url, headers: { Authorization: "Bearer {env:MANIFOLD_TOKEN}" } })],
])("--url gives %s an entry that reads the token from its variable", async (client, entry) => {
  const gateway = await serve({ servers: { s: tools("a", "b") }, profiles: { few: { tools: ["s/a"] } } });
  const desk = new Desk({ MANIFOLD_TOKEN: gateway.token });
  const { stdout } = await desk.prove(client, "--url", new URL(gateway.url).origin, "--profile", "few");
  expect(stdout).toContain("gets 1 tool");
  expect({ ...desk.servers(client).manifold }).toEqual(entry(`${gateway.url}/few`));
});

test("--url names a gateway that wants a sign-in, fails on a refused token, and keeps the user's own gateway", async () => {
  const { url } = await serve({ servers: {} });
  const desk = new Desk({ MANIFOLD_TOKEN: "wrong" });
  const manifold = { command: "manifold", args: ["stdio"] };
  desk.give("cursor", { manifold });
  const refused = { status: 1, stderr: expect.stringContaining("refuses the token") };
  expect(await desk.prove("cursor", "--url", url)).toMatchObject(refused);
  expect(await desk.prove("zed", "--url", url)).toMatchObject({ status: 2 });
  delete desk.env.MANIFOLD_TOKEN;
  expect(await desk.prove("cursor", "--url", url)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("sign-in"),
  });
  expect(desk.servers("cursor")).toEqual({ manifold, "manifold-team": { url } });
});

test("Node is named by a link that outlives its version", () => {
  const desk = new Desk();
  const link = (path: string, target: string) => {
    mkdirSync(dirname(join(desk.dir, path)), { recursive: true });
    symlinkSync(target, join(desk.dir, path));
    return join(desk.dir, path);
  };
  const brewed = desk.write("brew/Cellar/node/26.1.0/bin/node", "");
  expect(stablePath(brewed, "")).toBe(brewed);
  const opt = link("brew/opt/node", dirname(dirname(brewed)));
  expect(stablePath(brewed, "")).toBe(join(opt, "bin/node"));
  const other = desk.write("versions/v26.1.0/bin/node", "");
  expect(stablePath(other, dirname(link("fnm_multishells/1_2/bin/node", other)))).toBe(other);
  expect(stablePath(other, dirname(link("bin/node", other)))).toBe(join(desk.dir, "bin/node"));
});
