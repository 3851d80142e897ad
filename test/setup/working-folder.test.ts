// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { dirname, join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { type ClientName, Desk } from "../support/clients.ts";
import { callText, filesystemServer, scripted } from "../support/index.ts";
import { simulate } from "../support/simulated-process.ts";

test.each<ClientName>(["claude-code", "codex", "cursor", "opencode"])(
  "after init and install, `server-filesystem .` of %s serves the project that it is started in",
  async (client) => {
    const desk = new Desk();
    const { command, args } = filesystemServer(".");
    const files = client === "opencode" ? { command: [command, ...args] } : { command, args };
    desk.give(client, client === "codex" ? stringify({ mcp_servers: { files } }) : { files });
    const project = dirname(desk.write("home/shop/notes.txt", "the shop's"));
    await desk.run("init");
    await desk.run("install", client, "--yes");
    expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);

    const session = await desk.launch(client, project);
    expect(await callText(session, "files__read_text_file", { path: join(project, "notes.txt") })).toBe("the shop's");
    expect((await callText(session, "files__list_allowed_directories")).split("\n").slice(1)).toEqual([project]);
  },
);

test("under a desktop app, only the servers that name a relative path are down", async () => {
  const desk = new Desk();
  desk.give("claude-code", { files: filesystemServer("."), s: scripted({ name: "s", tools: ["hi"] }).entry });
  await desk.run("init");
  await desk.run("install", "claude-desktop", "--yes");
  const session = await desk.launch("claude-desktop");
  expect(await callText(session, "s__hi")).toBe("s:hi");
  expect(await callText(session, "files__list_allowed_directories").catch(String)).toContain("needs ${project}");
});

test.each<[ClientName, object, string | undefined]>([
  ["claude-code", { args: ["--root=./src"] }, "${project}"],
  ["claude-code", { args: ["-v", ".:/data"] }, "${project}"],
  ["claude-code", { args: ["${DIR:-.}"] }, "${project}"],
  ["claude-code", { env: { ROOT: ".." } }, "${project}"],
  ["claude-code", { command: "bin/run" }, "${project}"],
  ["claude-code", { args: ["@scope/pkg@1.2", "...", ".env", "docs"] }, "${project:-~}"],
  ["gemini", { cwd: "." }, "${project}"],
  ["gemini", { cwd: "./api" }, "${project}/api"],
  ["gemini", { cwd: "/srv", args: ["."] }, "/srv"],
  ["vscode", { args: ["./tools/server.js"] }, "~"],
  ["vscode", { args: ["./src"] }, "${project}"],
  ["claude-desktop", { args: ["/srv"] }, "~"],
  ["claude-desktop", { args: ["."] }, undefined],
  ["cline", { cwd: "api" }, undefined],
])("a server of %s with %j gets the folder %s", async (client, settings, cwd) => {
  const desk = new Desk();
  desk.write("home/tools/server.js", "");
  desk.give(client, { s: { command: "a", ...settings }, other: { command: "b" } });
  const { stdout } = await desk.run("init");
  expect(desk.gateway().servers.s?.cwd).toBe(cwd);
  if (!cwd) expect(stdout).toContain("s: It names a relative path");
});

test.each<[ClientName, string, string, string]>([
  ["claude-code", "src", "home/shop", "${project}"],
  ["claude-code", "--root=src", "home/shop", "${project}"],
  ["claude-code", "serve", "home/shop", "${project:-~}"],
  ["claude-code", "docs", "home", "${project:-~}"],
  ["vscode", "src", "home/shop", "${project}"],
  ["vscode", "docs", "home/shop", "${project:-~}"],
  ["claude-desktop", "src", "home/shop", "~"],
])("a server of %s with the bare word %s, imported in %s, gets the folder %s", async (client, word, folder, cwd) => {
  const desk = new Desk();
  for (const file of ["shop/src/a", "shop/docs/a", "docs/a"]) desk.write(`home/${file}`, "");
  desk.give(client, { s: { command: "a", args: [word] } });
  await simulate({ ...desk.entry("init"), cwd: join(desk.dir, folder) }).exited;
  expect(desk.gateway().servers.s.cwd).toBe(cwd);
});

test("a copy that would run in the config's folder takes no server's place until init has mended it", async () => {
  const desk = new Desk();
  desk.write(`${desk.folder}/gateway.yaml`, "servers:\n  files: { command: a, args: [.] }\n");
  desk.give("gemini", { files: { command: "a", args: ["."] } });
  expect((await desk.run("install", "gemini", "--dry-run")).stdout).toMatch(/files stays .* differs in cwd/);
  await desk.run("init");
  expect(desk.gateway().servers).toEqual({ files: { command: "a", args: ["."], cwd: "${project}", roots: "client" } });
});

test("a client's variable called project stays a variable of the environment", async () => {
  const desk = new Desk({ project: "shop" });
  desk.give("claude-code", { s: { command: "a", args: ["${project}"] } });
  await desk.run("init");
  expect(desk.gateway().servers.s.args).toEqual(["${env:project}"]);
});
