import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  callText,
  Sandbox,
  type Spec,
  scripted,
  scriptedHttp,
  stdio,
  temporaryFolder,
  toolNames,
} from "../support/index.ts";

const tools = ["work"];
const methodsOf = (server: { received(): { method?: string }[] }) => server.received().map(({ method }) => method);
/** Leaves out drafts, which the next gateway would not read. */
const cached = (sandbox: Sandbox) => sandbox.storedText(/\.json$/);
const workOn = async (config: Parameters<typeof stdio>[0]) => callText(await stdio(config).connect(), "s__work");

describe("a server's era", () => {
  test.each([
    ["an error", { error: { code: -32602, message: "Invalid params" } }],
    ["a result that means nothing", { result: {} }],
    ["silence", { hang: true }],
    ["an exit", { exit: 1 }],
  ])("is legacy when the probe meets %s", async (_, steps) => {
    const server = scripted({ tools, on: { "server/discover": steps } });
    expect(await workOn({ servers: { s: server.entry } })).toBe("scripted:work");
    expect(methodsOf(server).slice(0, 2)).toEqual(["server/discover", "initialize"]);
  });

  test("is legacy when the probe meets HTTP 400", async () => {
    const server = await scriptedHttp({ tools });
    expect(await workOn({ servers: { s: server.entry } })).toBe("scripted:work");
    expect(methodsOf(server).slice(0, 2)).toEqual(["ping", "initialize"]);
  });

  test.each([401, 502, 503])("stays unknown, with the reason, when initialize too meets HTTP %i", async (status) => {
    const server = await scriptedHttp({ tools }, { status });
    expect(await workOn({ servers: { s: server.entry } })).toContain(`HTTP ${status}`);
    expect(methodsOf(server).slice(0, 2)).toEqual(["ping", "initialize"]);
  });

  test.each<[string, Spec]>([
    ["refuses initialize", { onStart: { sleep: 2300 } }],
    ["refuses initialize first", { on: { "server/discover": { after: "initialize", sleep: 50 } } }],
    ["ignores initialize", { onStart: { sleep: 2300 }, on: { initialize: { hang: true } } }],
    ["exits on initialize", { onStart: { sleep: 2300 }, on: { initialize: { sleep: 50, exit: 1 } } }],
  ])("is modern when it answers the probe late and %s", async (_, spec) => {
    const server = scripted({ tools, modern: true, ...spec });
    expect(await workOn({ servers: { s: server.entry } })).toBe("scripted:work");
    expect(server.received("tools/call")[0].raw).toContain("2026-07-28");
  });

  test("is legacy when the probe leaves the process refusing everything, or hanging", async () => {
    const source = (afterProbe: string) => `let broken;
      require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
        const { id, method } = JSON.parse(line);
        const say = (members) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...members }));
        if ((broken ||= method === "server/discover")) return ${afterProbe};
        const tools = [{ name: "work", inputSchema: { type: "object" } }];
        if (id !== undefined) say({ result: { protocolVersion: "2025-03-26", capabilities: { tools: {} }, tools } });
      });`;
    const server = (afterProbe: string) => ({ command: process.execPath, args: ["-e", source(afterProbe)] });
    const refusing = server('say({ error: { code: -32603, message: "Broken" } })');
    const client = await stdio({ servers: { refusing, hanging: { ...server(""), startTimeout: "1s" } } }).connect();
    await expect.poll(() => toolNames(client)).toEqual(["hanging__work", "refusing__work"]);
  });

  test("is remembered, so that a legacy server is probed once", async () => {
    const server = scripted({ tools });
    const sandbox = new Sandbox({ servers: { s: server.entry } });
    await workOn(sandbox);
    await expect.poll(() => cached(sandbox)).toContain('"era":"legacy"');
    expect(await workOn(sandbox)).toBe("scripted:work");
    expect(server.received("initialize")).toHaveLength(2);
    expect(server.received("server/discover")).toHaveLength(1);
  });

  test.each([
    ["refuses", undefined],
    ["exits on", { exit: 1 }],
    ["ignores", { hang: true }],
  ])("is found again when the server was upgraded between runs, and %s initialize", async (_, onOutdated) => {
    const modern = join(temporaryFolder(), "upgraded");
    const s = { ...scripted({ tools, modern, onOutdated }).entry, startTimeout: "3s" };
    const sandbox = new Sandbox({ servers: { s } });
    await workOn(sandbox);
    await expect.poll(() => cached(sandbox)).toContain('"era":"legacy"');
    writeFileSync(modern, "");
    const client = await stdio(sandbox).connect();
    await expect.poll(() => callText(client, "s__work")).toBe("scripted:work");
    await expect.poll(() => cached(sandbox)).toContain('"era":"modern"');
  });

  test.each([true, false])("is found again when an HTTP server is upgraded in use (sessions: %s)", async (sessions) => {
    const modern = join(temporaryFolder(), "upgraded");
    const server = await scriptedHttp({ tools: [{ name: "work", does: { count: true } }], modern }, { sessions });
    const client = await stdio({ servers: { s: server.entry } }).connect();
    expect(await callText(client, "s__work")).toBe("1");
    writeFileSync(modern, "");
    expect(await callText(client, "s__work")).toBe("2");
  });
});
