import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Child } from "../../support/child.ts";
import { filesystemServer, scriptedProcess } from "../../support/servers.ts";
import { type ClientPackage, installed } from "./packages.ts";
import { MODEL_URL, REMOTE_URL, Workstation } from "./workstation.ts";

const KEY = "dummy";
const LOCAL_TOKEN = "API_TOKEN=local-hunter2";
const REMOTE_TOKEN = "Bearer remote-hunter2";
const PROMPT = "Call the tool.";

interface Agent {
  client: ClientPackage;
  env: Record<string, string>;
  /** Its settings for the mock model. */
  files?: Record<string, string | object>;
  addLocal: string[];
  addRemote: string[];
  ask: string[];
  /** Whether its model has to search for a server's tools. */
  searches?: boolean;
}

const AGENTS: Agent[] = [
  {
    client: "claude-code",
    env: {
      ANTHROPIC_BASE_URL: MODEL_URL,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
    addLocal: ["mcp", "add", "local", "--scope", "user", "--env", LOCAL_TOKEN, "--"],
    addRemote: ["mcp", "add", "-t", "http", "remote", REMOTE_URL, "--header", `Authorization: ${REMOTE_TOKEN}`],
    ask: ["-p", PROMPT, "--allowedTools", "mcp__manifold"],
    searches: true,
  },
  {
    client: "codex",
    env: { MOCK_KEY: KEY, REMOTE_TOKEN: REMOTE_TOKEN.replace("Bearer ", "") },
    files: {
      "home/.codex/config.toml": `model = "mock"
model_provider = "mock"
model_providers.mock = { name = "mock", base_url = "${MODEL_URL}/v1", env_key = "MOCK_KEY" }
`,
    },
    addLocal: ["mcp", "add", "local", "--env", LOCAL_TOKEN, "--"],
    addRemote: ["mcp", "add", "remote", "--url", REMOTE_URL, "--bearer-token-env-var", "REMOTE_TOKEN"],
    ask: ["exec", "--skip-git-repo-check", PROMPT],
  },
  {
    client: "gemini",
    env: { GOOGLE_GEMINI_BASE_URL: MODEL_URL, GEMINI_API_KEY: KEY, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    files: {
      "home/.gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      },
    },
    addLocal: ["mcp", "add", "--scope", "user", "--env", LOCAL_TOKEN, "local"],
    addRemote: ["mcp", "add", "-t", "http", "remote", REMOTE_URL, "--header", `Authorization: ${REMOTE_TOKEN}`],
    ask: ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", PROMPT],
  },
  {
    client: "opencode",
    env: { ANTHROPIC_API_KEY: KEY, OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_offline: "true" },
    files: {
      "home/.config/opencode/opencode.json": {
        model: "anthropic/mock",
        provider: { anthropic: { options: { baseURL: `${MODEL_URL}/v1` }, models: { mock: {} } } },
      },
    },
    addLocal: ["mcp", "add", "local", "--env", LOCAL_TOKEN, "--"],
    addRemote: ["mcp", "add", "remote", "--url", REMOTE_URL, "--header", `Authorization=${REMOTE_TOKEN}`],
    ask: ["run", PROMPT],
  },
];

/** Runs `init` and `install`, and checks that both servers moved. */
async function moveServers(machine: Workstation, init: string[], install: string[]) {
  const { findings } = (await machine.run("init", ...init, "--yes", "--json")).json();
  expect(findings).toMatchObject([{ outcome: "added" }, { outcome: "added" }]);
  const { changes, check } = (await machine.run("install", ...install, "--yes", "--json")).json();
  expect(check.failures).toEqual([]);
  const removed = changes.flatMap((change: { removed: string[][] }) => change.removed.map((keys) => keys.at(-1)));
  expect(removed.sort()).toEqual(["local", "remote"]);
}

function expectOneCallThroughTheGateway(machine: Workstation) {
  expect(machine.auditedCalls()).toMatchObject([{ server: "local", result: { outcome: "ok" } }]);
  expect(machine.remoteRequests().at(-1)?.headers.authorization).toBe(REMOTE_TOKEN);
}

describe.each(AGENTS)("$client", ({ client, env, files = {}, addLocal, addRemote, ask, searches }) => {
  let program: string;
  beforeAll(async () => {
    program = await installed(client);
  });

  test("the servers that it added move to the gateway, and its model calls one in its first turn", async () => {
    const machine = new Workstation(env);
    for (const [name, content] of Object.entries(files)) machine.write(name, content);
    await machine.runClient(program, ...addLocal, ...machine.localServer);
    await machine.runClient(program, ...addRemote);
    // A proxy that is gone by the time the client runs must leave no trace.
    machine.env.HTTPS_PROXY = "http://127.0.0.1:9";
    await moveServers(machine, [], [client]);
    delete machine.env.HTTPS_PROXY;
    await machine.runClient(program, ...ask);

    // A request with no tools at all is for a title.
    const requests = machine.modelRequests().filter(({ tools }) => tools.length > 0);
    const offered = searches ? [/^ToolSearch$/] : [/local__show$/, /remote__ping$/];
    expect(requests[0].tools).toEqual(expect.arrayContaining(offered.map((name) => expect.stringMatching(name))));
    expect(requests.at(-1)?.results.at(-1)).toContain("local-hunter2");
    expect(requests.at(-1)?.results.at(-1)).not.toMatch(/127.0.0.1:9\b|\$\{HTTPS_PROXY/);
    expectOneCallThroughTheGateway(machine);
  }, 180_000);

  test("after init and install, its launch starts no server", async () => {
    const machine = new Workstation(env, { wanted: "no such tool" });
    for (const [name, content] of Object.entries(files)) machine.write(name, content);
    const server = scriptedProcess({ tools: ["show"], prompts: ["greet"], resources: ["docs://guide"] });
    await machine.runClient(program, ...addLocal, server.entry.command, ...server.entry.args);
    await machine.run("init");
    expect(await machine.run("install", client, "--yes")).toMatchObject({ status: 0 });
    const before = server.received().length;
    await machine.runClient(program, ...ask);
    expect(JSON.stringify(machine.modelRequests())).toMatch(searches ? /ToolSearch/ : /local__show/);
    expect(server.received()).toHaveLength(before);
  }, 180_000);
});

test("with roots: client, Claude Code's first write lands in the project, under the allow rule that it had", async () => {
  const [{ env }] = AGENTS;
  const program = await installed("claude-code");
  const machine = new Workstation(env, { wanted: "files__write_file", input: { path: "notes.md", content: "hi" } });
  const elsewhere = join(machine.write("home/elsewhere/file", ""), "..");
  const { command, args } = filesystemServer(elsewhere);
  await machine.runClient(program, "mcp", "add", "files", "--scope", "user", "--", command, ...args);
  machine.write("home/.claude/settings.json", { permissions: { allow: ["mcp__files"] } });
  machine.configure({ servers: { files: { command, args, cwd: `\${project:-~}`, roots: "client" } } });
  await machine.run("init");
  expect(await machine.run("install", "claude-code", "--yes")).toMatchObject({ status: 0 });
  await machine.runClient(program, "-p", PROMPT);
  expect(machine.auditedCalls()).toMatchObject([{ server: "files", result: { outcome: "ok" } }]);
  expect(readFileSync(join(machine.project, "notes.md"), "utf8")).toBe("hi");
  expect(existsSync(join(elsewhere, "notes.md"))).toBe(false);
}, 180_000);

describe("inspector", () => {
  let program: string;
  beforeAll(async () => {
    program = await installed("inspector");
  });

  test("it calls a tool of the servers that it added", async () => {
    const machine = new Workstation();
    const catalog = join(machine.dir, "home/.mcp-inspector/mcp.json");
    const inspect = (...args: string[]) => machine.runClient(program, "--cli", ...args);
    const add = ["--method", "servers/add", "--server"];
    await inspect(...machine.localServer, ...add, "local");
    await inspect(REMOTE_URL, ...add, "remote", "--header", `Authorization: ${REMOTE_TOKEN}`);
    await moveServers(machine, [catalog], ["inspector"]);
    const output = await inspect("--server", "manifold", "--method", "tools/call", "--tool-name", "local__show");
    expect(output).toContain("MANIFOLD_ANCESTORS");
    expectOneCallThroughTheGateway(machine);
  }, 180_000);
});

test("no program is run outside a namespace of its own", async () => {
  const machine = new Workstation();
  const child = new Child({ command: process.execPath, args: machine.isolating("echo", "ran"), env: machine.env });
  expect([await child.exited, child.stdout]).toEqual([1, ""]);
  expect(child.stderr).toContain("loopback alone");
  expect(await machine.runClient("echo", "ran")).toBe("ran\n");
});
