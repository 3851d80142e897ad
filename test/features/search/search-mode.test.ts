import { describe, expect, test } from "vitest";
import {
  CALL_DEFINITION,
  CALL_READ_ONLY_DEFINITION,
  searchDefinition,
} from "../../../src/features/search/definitions.ts";
import { parseConfig } from "../../../src/runtime/config.ts";
import { caller } from "../../support/approvals.ts";
import { eras, Sandbox, scripted, serve, start, stdio, textOf, transports } from "../../support/index.ts";
import { peerOf } from "../../support/peer.ts";
import { at } from "../../support/profiles.ts";
import { eventually } from "../../support/reload.ts";

const tool = (name, description, more = {}) => ({ name, description, inputSchema: { type: "object" }, ...more });
const found = (result) => result.structuredContent.tools.map(({ name }) => name);

function setUp({ rules = [], ...policy }: { rules?: object[]; rateLimits?: object[] } = {}) {
  const files = scripted({
    name: "files",
    tools: [
      tool("read_file", "Read a file."),
      tool("read_files", "Read a secret file."),
      tool("remove", "Delete a folder."),
      tool("ask", "Put a question.", { does: { elicit: 2 } }),
      tool("repaint", "Read the widget's state.", { _meta: { ui: { visibility: ["app"] } } }),
    ],
  });
  const other = (name) => scripted({ name, tools: [tool("read", "Read a message.")] }).entry;
  const config = {
    servers: { files: { ...files.entry, description: "Team documents" }, mail: other("mail"), vault: other("vault") },
    discovery: "search",
    alwaysList: ["files/remove", "vault/*"],
    policy: { ...policy, rules: [{ name: "no", effect: "deny", tools: ["files/read_files", "vault/*"] }, ...rules] },
  };
  return { files, config };
}

describe.each(eras)("search mode, with a %s client", (era) => {
  test.each(transports)("lists its own tools, finds what the caller may use, and calls it (%s)", async (transport) => {
    const peer = await peerOf(era, await start(transport, setUp().config));
    const { tools } = await peer.client.listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      "search_tools",
      "call_tool",
      "call_read_only_tool",
      "files__remove",
    ]);
    expect(tools[0].description).toContain("Servers: files (Team documents), mail.");
    const result = await peer.call("search_tools", { query: "read a file" });
    expect(found(result)[0]).toBe("files__read_file");
    expect(JSON.stringify(result)).not.toMatch(/read_files|vault|repaint/);
    expect(result.structuredContent.tools[0]).toEqual(tool("files__read_file", "Read a file."));
    expect(JSON.parse(textOf(result))).toEqual(result.structuredContent);
    expect(found(await peer.call("search_tools", { query: "read", server: "mail" }))).toEqual(["mail__read"]);
    expect(found(await peer.call("search_tools", { query: "read", limit: 1, server: null }))).toHaveLength(1);
    expect(textOf(await peer.call("call_tool", { name: "files__read_file" }))).toBe("files:read_file");
    expect(textOf(await peer.call("files__read_file", {}))).toBe("files:read_file");
  });

  test("a hidden name gets what a wrong one does, with the nearest usable names", async () => {
    const { config } = setUp();
    const without = { ...config, servers: { ...config.servers } };
    without.servers.files = { ...config.servers.files, tools: { read_files: { name: "elsewhere" } } };
    const [hidden, wrong] = await Promise.all(
      [config, without].map(async (each) =>
        (await peerOf(era, stdio(each))).call("call_tool", { name: "files__read_files" }),
      ),
    );
    expect(hidden).toEqual(wrong);
    expect(hidden.isError).toBe(true);
    expect(textOf(hidden)).toMatch(/^Unknown tool: files__read_files. The nearest names: files__read_file[,.]/);
  });

  test("a slip in the arguments is explained to the model, and reaches no server", async () => {
    const { files, config } = setUp();
    const peer = await peerOf(era, stdio(config));
    const name = "files__remove";
    for (const [called, args, said] of [
      ["call_tool", {}, 'needs the "name"'],
      ["call_tool", { name: "call_tool", arguments: { name } }, "cannot call itself"],
      ["call_tool", { name, Name: "files__read_files" }, 'takes no "Name"'],
      ["call_tool", { name, arguments: "[]" }, "must be an object"],
      ["search_tools", { query: " " }, 'needs a "query"'],
      ["search_tools", { query: "read", limit: 0 }, "from 1 to 50"],
      ["search_tools", { query: "read", server: "vault" }, "The servers: files, mail."],
    ] as const) {
      const result = await peer.call(called, args);
      expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining(said)]);
    }
    expect(files.received("tools/call")).toEqual([]);
  });

  test("call_tool is confirmed, limited, audited and counted as its tool", async () => {
    const tools = ["files/remove"];
    const rules = [{ name: "careful", effect: "confirm", tools }];
    const gateway = await serve(setUp({ rules, rateLimits: [{ tools, rate: "1/h" }] }).config);
    const asked: string[] = [];
    const use = await caller(era, gateway, { answer: (message) => (asked.push(message) ? "accept" : "cancel") });
    const args = { name: "files__remove", arguments: { path: "a" } };
    expect(await use("call_tool", args)).toBe("files:remove");
    expect(asked).toEqual([expect.stringMatching(/"remove" of server "files".*Arguments: {"path":"a"}/s)]);
    expect(await use("call_tool", args)).toMatch(/limit/i);
    await eventually(() => gateway.sandbox.auditedCalls()).toMatchObject([
      { server: "files", tool: "remove", decision: "allow" },
      { server: "files", tool: "remove", decision: "deny" },
    ]);
    const { body } = await gateway.get("/metrics", gateway.adminToken);
    expect(body).toContain('tool="remove"');
    expect(body).not.toContain('tool="call_tool"');
  });

  test("a server's questions come through call_tool, and the call runs once", async () => {
    const { files, config } = setUp();
    const peer = await peerOf(era, stdio(config));
    expect(textOf(await peer.call("call_tool", { name: "files__ask", arguments: { tag: "Say Bo" } }))).toContain("Bo");
    // The gateway's own question for roots has no params.
    const asked = peer.asked.filter((params) => Object.keys(params).length > 0);
    expect([asked.length, files.received("tools/call").length]).toEqual([2, 1]);
  });

  test("a profile can search, within its own tools", async () => {
    const profiles = { post: { tools: ["mail/*"], discovery: "search" } };
    const gateway = await serve({ ...setUp().config, discovery: "list", profiles });
    const peer = await peerOf(era, at(gateway, "post"));
    expect(await peer.list("tools")).toEqual(["search_tools", "call_tool", "call_read_only_tool"]);
    expect(found(await peer.call("search_tools", { query: "read" }))).toEqual(["mail__read"]);
    expect(textOf(await peer.call("call_tool", { name: "files__remove" }))).toMatch(/^Unknown tool/);
    await expect((await peerOf(era, gateway)).call("search_tools", { query: "read" })).rejects.toThrow("Unknown tool");
  });
});

test("call_tool hands on the bytes of its arguments", async () => {
  const { files, config } = setUp();
  const raw = await stdio(config).raw();
  const args = '{"z": 9007199254740993,"a":1.10,"s":"\\u00e9"}';
  const params = `{"name":"call_tool","arguments":{"arguments":${args},"name":"files__remove"}}`;
  await raw.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`);
  expect(files.received("tools/call")[0].raw).toContain(`"arguments":${args}`);
});

test("a server's tool that is named like ours gets another name, and only in search mode", async () => {
  const servers = { s: { ...scripted({ name: "s", tools: ["call_tool"] }).entry, prefix: "" } };
  const peer = await peerOf("legacy", stdio({ servers, discovery: "search", alwaysList: ["*"] }));
  const names = await peer.list("tools");
  expect(names).toEqual([
    "search_tools",
    "call_tool",
    "call_read_only_tool",
    expect.stringMatching(/^call_tool_\w{6}$/),
  ]);
  expect(textOf(await peer.call("call_tool", { name: names[3] }))).toBe("s:call_tool");
  expect(await (await peerOf("legacy", stdio({ servers }))).list("tools")).toEqual(["call_tool"]);
});

test("the list stays under 4,000 bytes however many servers are described", () => {
  const entry = { ...scripted({}).entry, start: "lazy", description: "Does many things. ".repeat(9) };
  const servers = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`server-number-${index}`, entry]));
  const toolServers = parseConfig(JSON.stringify({ servers }), "/gateway.yaml", {}).servers;
  const list = [searchDefinition(toolServers).text, CALL_DEFINITION.text, CALL_READ_ONLY_DEFINITION.text];
  expect(list.join().length).toBeLessThan(4000);
  expect(list[0]).toMatch(/server-number-70, .* and \d+ more/);
});

test("tools --search shows the matches in either mode", async () => {
  const sandbox = new Sandbox({ ...setUp().config, discovery: "list" });
  const { tools } = (await sandbox.run("tools", "--search", "delete a folder", "--json")).json();
  expect(tools[0].name).toBe("files__remove");
});

test.each([
  ["list", true],
  ["search", false],
])("under discovery: %s, doctor's warning of a long list is %s", async (discovery, warns) => {
  const tools = Array.from({ length: 130 }, (_, index) => `t${index}`);
  const { stdout } = await new Sandbox({ servers: { s: scripted({ tools }).entry }, discovery }).run("doctor");
  expect(stdout.includes("VS Code")).toBe(warns);
});

test.each([
  ["list", "tokens of context."],
  ["code", "tokens of context without discovery: code."],
])("under discovery: %s, doctor's estimate ends in %j", async (discovery, ending) => {
  const sandbox = new Sandbox({ servers: { s: scripted({ tools: ["add"] }).entry }, discovery });
  expect((await sandbox.run("doctor")).stdout).toContain(ending);
  // Not advice to run "manifold tools", which under discovery does not list them.
  expect((await sandbox.run("tools", "--search", "zebra")).stdout).toBe("No tool matches. Try other words.\n");
});
