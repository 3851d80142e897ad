// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { chmodSync, existsSync, lstatSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { type ClientName, Desk, PLACES } from "../support/clients.ts";
import { callText, scripted, scriptedHttp } from "../support/index.ts";
import { simulate } from "../support/simulated-process.ts";

const echo = (what: string) => ({ tools: [{ name: "show", does: { echo: what } }] });

test.each(Object.keys(PLACES) as ClientName[])("%s starts the gateway after init and install alone", async (client) => {
  const desk = new Desk();
  // A program that only the shell's PATH finds, as uvx and docker often are.
  const { command, args } = scripted(echo("env")).entry;
  mkdirSync(join(desk.dir, "bin"));
  symlinkSync(command, join(desk.dir, "bin/runner"));
  desk.env.PATH += delimiter + join(desk.dir, "bin");
  const env = { API_TOKEN: "hunter2" };
  const s =
    client === "opencode" ? { command: ["runner", ...args], environment: env } : { command: "runner", args, env };
  desk.give(client, client === "codex" ? stringify({ mcp_servers: { s } }) : { s });
  const original = desk.text(client);

  await desk.run("init");
  const { stdout, stderr } = await desk.prove(client);
  expect(stdout).toContain(`${client} gets 1 tool from the gateway.`);
  expect(stdout + stderr + desk.text(client)).not.toContain("hunter2");
  expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);
  expect(JSON.parse(await callText(await desk.launch(client), "s__show"))).toMatchObject(env);
  expect((await desk.run("install", client)).stdout).toContain("Nothing to change.");
  await desk.run("install", client, "--undo", "--yes");
  expect(desk.text(client)).toBe(original);
});

test("each server gets its own secrets and no other's", async () => {
  const desk = new Desk();
  const remote = await scriptedHttp(echo("headers"));
  desk.give("claude-desktop", {
    a: { ...scripted(echo("env")).entry, env: { TOKEN: "secret-a" } },
    b: { ...scripted(echo("env")).entry, env: { TOKEN: "secret-b" } },
    c: { ...remote.entry, headers: { Authorization: "Bearer secret-c" } },
  });
  await desk.run("init");
  await desk.run("install", "claude-desktop", "--yes");
  const client = await desk.launch("claude-desktop");
  for (const name of "abc")
    expect((await callText(client, `${name}__show`)).match(/secret-\w/g)).toEqual([`secret-${name}`]);
});

test("the shell's variables are passed on where a client can, and named where it cannot", async () => {
  const desk = new Desk({ T: "hunter2", DIR: "/srv" });
  desk.give("claude-code", { s: { command: "a", env: { TOKEN: "${T}" } } });
  await desk.run("init");
  for (const client of ["codex", "cursor"]) await desk.run("install", client, "--yes");
  expect(desk.servers("codex").manifold.env_vars).toEqual(["T"]);
  expect(desk.servers("cursor").manifold.env.T).toBe("${env:T}");
  expect((await desk.run("install", "zed", "--dry-run")).stdout).toContain("may not pass on these variables: T.");

  desk.give("claude-code", { needs: { command: "a", args: ["${DIR}"] } });
  await desk.run("init");
  expect(await desk.run("install", "zed", "--yes")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("DIR"),
  });
  await desk.run("install", "cursor", "--undo", "--yes");
  expect(existsSync(join(desk.dir, PLACES.cursor[0]))).toBe(false);
});

test("only servers that the gateway holds are removed, and unpinned ones are warned of", async () => {
  const desk = new Desk();
  desk.give("roo", { same: { command: "a" }, changed: { command: "b" }, stricter: { command: "c" } });
  const pins = { instructions: [], tools: {} };
  desk.write(`${desk.folder}/gateway.lock`, { version: 1, servers: { changed: pins, stricter: pins } });
  const hidden = /gateway.lock does not pin same\. .*manifold lock -c /;
  expect((await desk.run("init")).stdout).toMatch(hidden);
  const kept = { changed: { command: "b", args: ["new"] }, stricter: { command: "c", disabledTools: ["x"] } };
  desk.give("roo", { same: { command: "a", timeout: 300 }, ...kept });
  const { stdout } = await desk.run("install", "roo", "--yes");
  expect(desk.servers("roo")).toEqual({ manifold: expect.objectContaining({ timeout: 300 }), ...kept });
  expect(stdout).toMatch(hidden);
});

test("a server leaves the client only if the gateway offers its copy wherever the client had it", async () => {
  const desk = new Desk();
  const [here, there, mine] = [1, 2, 3].map((port) => ({ url: `http://127.0.0.1:${port}/mcp` }));
  const shop = join(desk.write("shop/.cursor/mcp.json", { mcpServers: { here, there } }), "../..");
  const other = join(desk.write("other/file", ""), "..");
  const servers = {
    here: { ...here, projects: [shop] },
    there: { ...there, projects: [other] },
    mine: { ...mine, projects: [shop] },
  };
  desk.write(`${desk.folder}/gateway.yaml`, { servers });
  desk.give("cursor", { mine });
  const command = simulate({ ...desk.entry("install", "cursor", "--yes", "--no-check"), cwd: shop });
  await command.exited;
  expect(JSON.parse(desk.read("shop/.cursor/mcp.json")).mcpServers).toEqual({ there });
  expect(command.stdout).toMatch(/mine stays .* has no server that is started the same way/);
});

test("a server stays in a folder that the gateway does not take for a project", async () => {
  const desk = new Desk();
  const s = { url: "http://127.0.0.1:1/mcp" };
  desk.write(`${desk.folder}/gateway.yaml`, { servers: { s: { ...s, projects: [desk.dir] } } });
  // The desk's folder lies above its home folder.
  desk.write(".roo/mcp.json", { mcpServers: { s } });
  expect((await desk.run("install", "roo", "--yes")).stdout).toMatch(/s stays .* does not offer its copy/);
});

test("nothing is written without a terminal or --yes, or with --dry-run", async () => {
  const desk = new Desk();
  desk.give("cursor", { s: { command: "a" } });
  await desk.run("init");
  expect(await desk.run("install", "cursor")).toMatchObject({ status: 2, stderr: expect.stringContaining("--yes") });
  expect((await desk.run("install", "cursor", "--dry-run", "--yes")).stdout).toContain("- mcpServers.s");
  expect(desk.servers("cursor")).toEqual({ s: { command: "a" } });
});

test.each<[ClientName, string, string]>([
  [
    "zed",
    '\uFEFF// one\n{\n\t"theme": "dark", // two\n\t"context_servers": {\n\t\t// three\n\t\t"a": { "command": "a" }, // four\n\t\t"ext": { "settings": {} },\n\t\t"名前": { "command": "C:\\\\b" },\n\t},\n}\n',
    "ext",
  ],
  [
    "codex",
    '\uFEFF# one\ntheme = "dark" # two\nnote = """\n[mcp_servers.a]\n"""\n\n[mcp_servers]\next = { odd = 1 }\n"名前" = { command = \'C:\\b\' }\n\n# three\n[mcp_servers.a]\ncommand = "a"\nargs = [\n  "x",\n]\n[mcp_servers.a.env]\nA = "1"\n\n# four\n[other]\nb = 1\n',
    "ext",
  ],
])("%s keeps comments, encoding, mode and links, and undo keeps later edits", async (client, content, stays) => {
  const desk = new Desk();
  const real = desk.write("dotfiles/file", content.replaceAll("\n", "\r\n"));
  const link = join(desk.dir, PLACES[client][0]);
  mkdirSync(join(link, ".."), { recursive: true });
  symlinkSync(real, link);
  chmodSync(real, 0o640);
  const servers = desk.servers(client);
  await desk.run("init");
  await desk.run("install", client, "--yes");
  expect(Object.keys(desk.servers(client)).sort()).toEqual([stays, "manifold"]);
  expect([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640]);

  desk.give(client, desk.text(client).replace("dark", "light"));
  await desk.run("install", client, "--undo", "--yes");
  expect(desk.servers(client)).toEqual(servers);
  expect(desk.text(client)).toMatch(/^\uFEFF.*one.*light.*two.*three.*four/s);
  expect(desk.text(client)).not.toMatch(/[^\r]\n/);
});

test("a client's file is not emptied when it is also the gateway's config", async () => {
  const desk = new Desk();
  const path = desk.give("cursor", { s: { command: "a" } });
  expect(await desk.run("install", "cursor", "-c", path, "--yes")).toMatchObject({ status: 2 });
  expect(desk.servers("cursor")).toEqual({ s: { command: "a" } });
});

test("a client that would not start the gateway keeps its servers", async () => {
  const desk = new Desk();
  const text = JSON.stringify({ mcp: { allowed: ["s"] }, mcpServers: { s: { command: "a" } } });
  desk.give("gemini", text);
  await desk.run("init");
  const { status, stderr } = await desk.run("install", "gemini", "--yes");
  expect([status, stderr, desk.text("gemini")]).toEqual([2, expect.stringContaining('shuts out "manifold"'), text]);
});
