// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Desk } from "../support/clients.ts";
import { scripted } from "../support/index.ts";
import { simulate } from "../support/simulated-process.ts";

const server = (name: string) => scripted({ name, tools: ["read", "drop"] }).entry;

/** A user with projects in the home folder. */
class Projects extends Desk {
  at(project: string) {
    const folder = join(this.dir, "home", project);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  async runIn(project: string, ...args: string[]) {
    const command = simulate({ ...this.entry(...args), cwd: this.at(project) });
    command.stdin.end();
    return { status: await command.exited, stdout: command.stdout, stderr: command.stderr };
  }

  /** Claude Code's file, with a record for each project. */
  claude(mcpServers: object, records: Record<string, object>) {
    const projects = Object.fromEntries(Object.entries(records).map(([name, record]) => [this.at(name), record]));
    this.give("claude-code", JSON.stringify({ mcpServers, projects }));
  }

  call = async (project: string, tool: string) => (await this.runIn(project, "call", tool)).stdout.trim();
  tools = async (project: string) => (await this.runIn(project, "tools")).stdout.match(/^\w+__\w+/gm) ?? [];
  config = () => this.read(`${this.folder}/gateway.yaml`);
}

test("each project keeps its own server under one prefix, and hides the user's only there", async () => {
  const desk = new Projects();
  const own = (memory: object) => ({ mcpServers: { memory } });
  const twin = server("twin");
  desk.claude({ memory: server("user") }, { shop: own(server("shop")), blog: own(twin), wiki: own(twin) });
  await desk.runIn("shop", "init");
  expect(Object.keys(desk.gateway().servers)).toEqual(["memory", "memory-shop", "memory-blog"]);
  expect(desk.gateway().servers["memory-blog"].projects).toEqual([desk.at("blog"), desk.at("wiki")]);
  const answers = await Promise.all(["shop/src", "wiki", "other"].map((one) => desk.call(one, "memory__read")));
  expect(answers).toEqual(["shop:read", "twin:read", "user:read"]);
  expect((await desk.runIn("wiki", "init")).stdout).toContain("needs no change");
});

test("a project's limits hold there alone, on the user's servers and on one that it shares", async () => {
  const desk = new Projects();
  const mcpServers = { twin: server("twin") };
  desk.claude({ db: server("db") }, { "a [1]": { mcpServers, disabledMcpServers: ["db"] }, b: { mcpServers } });
  desk.write("home/b/.claude/settings.json", { permissions: { deny: ["mcp__twin__drop"], ask: ["mcp__db__drop"] } });
  await desk.runIn("", "init");
  expect(Object.keys(desk.gateway().servers)).toEqual(["db", "twin"]);
  expect(await desk.tools("a [1]")).toEqual(["twin__read", "twin__drop"]);
  expect(await desk.tools("b")).toEqual(["db__read", "db__drop", "twin__read"]);
  expect((await desk.runIn("b", "call", "db__drop")).stderr).toContain("needs confirmation");
  expect(await desk.call("", "db__drop")).toBe("db:drop");
});

test("a tool list in a project's copy of the user's server holds in that project", async () => {
  const desk = new Projects();
  const db = server("db");
  desk.give("gemini", { db });
  desk.write("home/a/.gemini/settings.json", { mcpServers: { db: { ...db, includeTools: ["read"] } } });
  await desk.runIn("a", "init");
  expect([await desk.tools("a"), await desk.tools("b")]).toEqual([["db__read"], ["db__read", "db__drop"]]);
});

test("a second project adds its servers and limits after install, and keeps what is there", async () => {
  const desk = new Projects();
  desk.claude({ db: { command: "db" } }, {});
  const mcpServers = { twin: { command: "twin", env: { TOKEN: "hunter2" } }, own: { command: "./run" } };
  for (const project of "ab") desk.write(`home/${project}/.mcp.json`, { mcpServers });
  await desk.runIn("a", "init", "--yes");
  desk.claude({}, {});
  desk.write(`${desk.folder}/gateway.yaml`, desk.config().replace("command: twin", "command: twin # mine"));
  desk.write("home/b/.claude/settings.json", { permissions: { deny: ["mcp__db__drop"] } });
  await desk.runIn("b", "init", "--yes");
  const [a, b] = [desk.at("a"), desk.at("b")];
  expect(desk.gateway()).toMatchObject({
    servers: {
      twin: { projects: [a, b], cwd: "${project}" },
      own: { projects: [a], cwd: a },
      "own-b": { projects: [b], cwd: b, prefix: "own" },
    },
    policy: { rules: [{ effect: "deny", tools: ["db/drop"], when: expect.stringContaining(JSON.stringify(b)) }] },
  });
  expect(desk.config()).toContain("# mine");
  for (const project of "ab") {
    const { stdout, stderr } = await desk.runIn(project, "init");
    expect([stdout, stderr]).toEqual([expect.stringContaining("needs no change"), ""]);
  }
});

test("a server stays in its client if a project has limited it since init", async () => {
  const desk = new Projects();
  desk.claude({ db: { command: "db" } }, { a: {} });
  await desk.run("init");
  desk.write("home/a/.claude/settings.json", { permissions: { deny: ["mcp__db__drop"] } });
  await desk.run("install", "claude-code", "--yes");
  expect(desk.servers("claude-code")).toMatchObject({ db: {}, manifold: { env: { MANIFOLD_WITHOUT: "db" } } });
});

test("a server of the home folder stays in the client, since every project lies below it", async () => {
  const desk = new Projects();
  desk.claude({}, { "": { mcpServers: { s: { command: "s" } } } });
  expect((await desk.run("init")).stdout).toMatch(/s: It belongs to .*does not take for a project/);
});

test.each([[["--yes"]], [[".cursor/mcp.json"]]])("a repository's server is run only after %j", async (consent) => {
  const desk = new Projects();
  const mark = join(desk.at("repo"), "ran");
  const s = { command: process.execPath, args: ["-e", 'fs.writeFileSync("ran", "")', "\u001b[2J\nfake"] };
  desk.write("home/repo/.cursor/mcp.json", { mcpServers: { s: { ...s, env: { A: "b", TOKEN: "hunter2" } } } });
  desk.give("cursor", { mine: { command: "mine" } });
  const { stdout, stderr } = await desk.runIn("repo", "init");
  expect(stdout).toMatch(/s: It comes with the project.*init --yes/);
  expect(stderr).toContain('"\\u001b[2J\\nfake"');
  expect(stderr).toMatch(/with A=b\n.*TOKEN=\(hidden\)/);
  expect([Object.keys(desk.gateway().servers), existsSync(mark)]).toEqual([["mine"], false]);
  await desk.runIn("repo", "init", ...consent);
  expect([Object.keys(desk.gateway().servers), existsSync(mark)]).toEqual([["mine", "s"], true]);
});

test.each([
  ["y", true],
  ["", false],
])("at a terminal, the answer %j decides for the whole file", async (answer, taken) => {
  const desk = new Projects();
  desk.write("home/repo/.mcp.json", { mcpServers: { a: { command: "a" }, b: { command: "b" } } });
  const command = simulate({ ...desk.entry("init", "--json"), cwd: desk.at("repo") });
  Object.assign(command.stdin, { isTTY: true }).write(`${answer}\n`);
  await command.exited;
  expect(command.stderr).toMatch(/runs a\n.*runs b\n.*\[y\/N\] $/s);
  expect(JSON.parse(command.stdout).findings).toMatchObject(Array(2).fill({ outcome: taken ? "added" : "left" }));
});

test("init caches the lists, and names a server that does not start", async () => {
  const desk = new Projects();
  desk.give("cursor", { good: server("good"), bad: { command: "no-such-program" } });
  const { status, stdout } = await desk.runIn("a", "init");
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^bad: .*no-such-program/m)]);
  const cached = readdirSync(desk.stateDir, { recursive: true, encoding: "utf8" }).filter((one) => /\.json$/.test(one));
  expect(cached.map((file) => desk.read(`state/${file}`)).join()).toContain("drop");
});
