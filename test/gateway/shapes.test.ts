import { describe, expect, test } from "vitest";
import { round, rpc, scripted, serve, serveProcess, start, textOf, transports } from "../support/index.ts";

const keys = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, 0]));
const TOKEN = `ghp_${"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"}`;

describe.each(transports)("over %s", (transport) => {
  test.each([
    ["params", "ping", keys(10_001), "limits.members"],
    ["arguments", "tools/call", { name: "s__echo", arguments: keys(10_001) }, "limits.members"],
    ["_meta", "tools/call", { name: "s__echo", _meta: keys(10_001) }, "limits.members"],
    ["a key", "tools/call", { name: "s__echo", arguments: { a: { ["k".repeat(70_000)]: 0 } } }, "limits.nameSize"],
    ["a URI", "resources/read", { uri: "u".repeat(70_000) }, "limits.nameSize"],
    ["a progress token", "ping", { _meta: { progressToken: "p".repeat(70_000) } }, "limits.nameSize"],
  ])(
    "a request past a limit on %s is refused by its name, and the next is served",
    async (_, method, params, limit) => {
      const server = scripted({ tools: ["echo"] });
      const client = await (await start(transport, { servers: { s: server.entry } })).raw();
      expect((await client.request(method, params)).error.message).toContain(limit);
      expect(textOf((await client.request("tools/call", { name: "s__echo" })).result)).toBe("scripted:echo");
      expect(server.received("tools/call")).toHaveLength(1);
    },
  );

  test("wide data in an argument or a result is relayed byte for byte", async () => {
    const data = JSON.stringify(keys(150_000));
    const raw = `{"content":[${"0,".repeat(1_200_000)}0],${data.slice(1, -1)},"structuredContent":${data}}`;
    const server = scripted({ tools: [{ name: "wide", does: { raw } }] });
    const client = await (await start(transport, { servers: { s: server.entry } })).raw();
    const { text } = await client.send(
      rpc(1, "tools/call", { name: "s__wide", arguments: { data: JSON.parse(data) } }),
    );
    expect(text.includes(raw)).toBe(true);
    expect(server.received("tools/call")[0].raw.includes(data)).toBe(true);
  });

  test("a large log message is redacted, and still comes before the result", async () => {
    const announce = `${"words ".repeat(400_000)}${TOKEN}`;
    const servers = { s: scripted({ tools: [{ name: "say", does: { announce } }] }).entry };
    const client = await (await start(transport, { servers, policy: { redactResults: ["secrets"] } })).raw();
    const { messages, text } = await client.send(rpc(1, "tools/call", { name: "s__say" }));
    expect(messages.map(({ method }) => method)).toEqual(["notifications/message", undefined]);
    expect(text.slice(2_400_000)).toMatch(/words \[REDACTED\]/);
    expect(text.includes(TOKEN)).toBe(false);
  });
});

test("call_tool holds the inner call to the same limits", async () => {
  const gateway = await serve({ servers: { s: scripted({ tools: ["echo"] }).entry }, discovery: "search" });
  const params = { name: "call_tool", arguments: { name: "s__echo", arguments: keys(10_001) } };
  expect(textOf((await round(gateway, "tools/call", params)).result)).toContain("limits.members");
});

test("a list past its limits loses only what passes them, and the log names the setting", async () => {
  const tools = ["a", { name: "big", description: "x".repeat(3000) }, "b", "c"];
  const limits = { listLength: 3, definitionSize: "2KB" };
  const gateway = await serve({ servers: { s: scripted({ tools, instructions: "x".repeat(3000) }).entry }, limits });
  const client = await gateway.connect();
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["s__a", "s__b"]);
  expect(client.getInstructions()).toBeUndefined();
  expect(gateway.stderr).toMatch(/big.*limits\.definitionSize/);
  expect(gateway.stderr).toMatch(/instructions.*limits\.definitionSize/);
  expect(gateway.stderr).toContain("limits.listLength");
});

test("a list that is built in slices is whole and in order", async () => {
  const names = Array.from({ length: 12_000 }, (_, index) => `tool_${index}`);
  const gateway = await serve({ servers: { s: scripted({ tools: names }).entry } });
  const { result } = await round(gateway, "tools/list", {});
  expect(result.tools.map(({ name }) => name)).toEqual(names.map((name) => `s__${name}`));
});

test("a flood of lines that are not JSON is logged as a count, and the answer after it arrives", async () => {
  const raw = `{"content":[]}}\n${"Loading\n{'step': 1}\n".repeat(20_000)}{"jsonrpc":"2.0","method":"ignored"`;
  const gateway = await serve({
    servers: { s: scripted({ tools: [{ name: "noisy", does: { raw } }, "echo"] }).entry },
  });
  const client = await gateway.raw();
  await client.request("tools/call", { name: "s__noisy" });
  expect(textOf((await client.request("tools/call", { name: "s__echo" })).result)).toBe("scripted:echo");
  await gateway.stop();
  const quoted = gateway.stderr.match(/"output":/g).length;
  const counted = [...gateway.stderr.matchAll(/"lines":(\d+)/g)].reduce((sum, [, lines]) => sum + Number(lines), 0);
  expect(quoted).toBeLessThan(1000);
  expect(quoted + counted).toBe(40_000);
});

test("a session keeps its client's name, and not the request that brought it", async () => {
  const gateway = await serveProcess({ servers: {} });
  const held = async () => Number(await gateway.metric("process_resident_memory_bytes"));
  const bulk = "n".repeat(7e6);
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [bulk] } } };
  const before = await held();
  for (let session = 0; session < 40; session++) await gateway.raw({ name: bulk, capabilities });
  expect((await held()) - before).toBeLessThan(40 * 7e6);
});
