import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callText, scripted, stdio, temporaryFolder, toolNames } from "../support/index.ts";
import { type Heard, type Quirk, quirkyServer, replyWith } from "../support/quirky-server.ts";

const connect = ({ url }: { url: string }) => stdio({ servers: { s: { url } } }).connect();
const workOn = async (server: { url: string }) => callText(await connect(server), "s__work");
const isModern = ({ headers }: Heard) => headers["mcp-protocol-version"] === "2026-07-28";
const error = ({ id }: Heard, error: object) => ({ jsonrpc: "2.0", id, error });

describe("finding an HTTP server's era", () => {
  test.each(["2025-03-26", "2025-06-18"])(
    "sends a server of %s no method that would break it",
    async (protocolVersion) => {
      let broken = false;
      const server = await quirkyServer(
        ({ id, answer }, response) => {
          broken ||= id !== undefined && !answer.result;
          return broken && response.writeHead(500).end();
        },
        { protocolVersion },
      );
      expect(await workOn(server)).toBe("worked");
    },
  );

  test.each<[string, Quirk]>([
    ["401", (_, response) => response.writeHead(401).end()],
    ["a Bearer challenge", (_, response) => response.writeHead(401, { "www-authenticate": "Bearer" }).end()],
    ["403", (_, response) => response.writeHead(403).end()],
    ["502", (_, response) => response.writeHead(502).end()],
    ["202", (_, response) => response.writeHead(202).end()],
    ["a web page", (_, response) => response.end("<html></html>")],
    ["a redirect", (_, response) => response.writeHead(302, { location: "/error" }).end()],
    ["a reset", (_, response) => response.destroy()],
    ["silence", () => true],
  ])("goes on to initialize when the probe meets %s", async (_, refuse) => {
    expect(await workOn(await quirkyServer((heard, response) => isModern(heard) && refuse(heard, response)))).toBe(
      "worked",
    );
  });

  test("goes on to initialize when only server/discover wants a login", async () => {
    const server = await quirkyServer((heard, response) => {
      if (heard.method === "ping") return replyWith(response, 200, error(heard, { code: -32601, message: "No" }));
      return heard.method === "server/discover" && response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    });
    expect(await workOn(server)).toBe("worked");
    expect(server.heard("server/discover")).toHaveLength(1);
  });

  test("reports the login that a modern server wants, not its refusal of initialize", async () => {
    const server = await quirkyServer((heard, response) =>
      response.writeHead(isModern(heard) ? 401 : 400, { "www-authenticate": "Bearer" }).end(),
    );
    expect(await workOn(server)).toContain("manifold login s");
  });

  test("does not follow the probe to an error page", async () => {
    const server = await quirkyServer(({ method, url }, response) => {
      if (url === "/error") return response.end("<html></html>");
      return method === "ping" && response.writeHead(302, { location: "/error" }).end();
    });
    expect(await workOn(server)).toBe("worked");
  });

  test("takes no session from the probe", async () => {
    const server = await quirkyServer(({ method }, response) => void response.setHeader("mcp-session-id", method));
    await workOn(server);
    expect(server.heard("initialize")[0].headers["mcp-session-id"]).toBeUndefined();
    expect(server.heard("tools/call")[0].headers["mcp-session-id"]).toBe("initialize");
  });

  test.each([200, 502, 503])(
    "finds the modern one in a server of both that answers the ping with %i",
    async (status) => {
      const result = { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } };
      const quirk: Quirk = (heard, response) => {
        if (heard.method === "ping") return replyWith(response, status, heard.answer);
        return heard.method === "server/discover" && replyWith(response, 200, { jsonrpc: "2.0", id: heard.id, result });
      };
      const server = await quirkyServer(quirk, { protocolVersion: "2025-11-25" });
      expect(await workOn(server)).toBe("worked");
      expect(server.heard("tools/call").map(isModern)).toEqual([true]);
    },
  );
});

describe("a server's revision", () => {
  const only = "2024-11-05";
  test.each<[string, number, (heard: Heard) => unknown]>([
    [
      "its data",
      200,
      (heard) => error(heard, { code: -32602, message: "No", data: { supported: [only], requested: "2025-11-25" } }),
    ],
    ["a modern error", 400, (heard) => error(heard, { code: -32022, message: "No", data: { supported: [only] } })],
    ["its message", 200, (heard) => error(heard, { code: -32600, message: `Got 2025-11-25, expected ${only}.` })],
    [
      "an error without an id",
      400,
      () => ({ jsonrpc: "2.0", id: null, error: { code: -32000, message: `Use ${only}` } }),
    ],
    ["plain text", 500, () => `Only ${only} is supported`],
  ])("is taken from a refusal that names it in %s", async (_, status, refusal) => {
    const server = await quirkyServer(
      (heard, response) => {
        const version = heard.params?.protocolVersion ?? heard.headers["mcp-protocol-version"];
        return version !== only && replyWith(response, status, refusal(heard));
      },
      { protocolVersion: only },
    );
    expect(await workOn(server)).toBe("worked");
  });

  test("is asked for once, if the server refuses the one that it names", async () => {
    const refusal = { code: -32602, message: `Use ${only}` };
    const server = scripted({ tools: ["work"], on: { initialize: { error: refusal } } });
    const client = await stdio({ servers: { s: { ...server.entry, protocol: "legacy" } } }).connect();
    expect(await callText(client, "s__work")).toContain(`refused initialize: Use ${only}`);
    const asked = server.received("initialize").map(({ params }) => params.protocolVersion);
    expect(asked.slice(0, 2)).toEqual(["2025-11-25", only]);
    expect(asked[2]).not.toBe(only);
  });

  test.each([
    ["2024-10-07", "2024-10-07"],
    ["1.0", "1.0"],
    [undefined, "2025-11-25"],
    ["2026-07-28", "2025-11-25"],
    ["a\r\nb", "2025-11-25"],
  ])("may be given as %j, without serverInfo", async (protocolVersion, named) => {
    const server = await quirkyServer(undefined, { protocolVersion, serverInfo: undefined });
    expect(await workOn(server)).toBe("worked");
    expect(server.heard("tools/call")[0].headers["mcp-protocol-version"]).toBe(named);
  });
});

describe("lists that the capabilities leave out", () => {
  test.each([{}, undefined, null, { tools: true }, { tools: null }, { logging: {} }, { prompts: {} }])(
    "include tools, with %j",
    async (capabilities) => {
      expect(await toolNames(await connect(await quirkyServer(undefined, { capabilities })))).toEqual(["s__work"]);
    },
  );

  test.each([undefined, true] as const)("include all, if none is declared (modern: %s)", async (modern) => {
    const server = scripted({ modern, capabilities: {}, tools: ["work"], prompts: ["hint"], resources: ["x://y"] });
    const client = await stdio({ servers: { s: server.entry } }).connect();
    expect(await toolNames(client)).toEqual(["s__work"]);
    expect((await client.listPrompts()).prompts).toHaveLength(1);
    expect((await client.listResources()).resources).toHaveLength(1);
  });

  test.each([404, 400, 500])("are empty when they meet HTTP %i, and the session is kept", async (status) => {
    const quirk: Quirk = ({ id, answer }, response) => {
      response.setHeader("mcp-session-id", "1");
      return id !== undefined && !answer.result && response.writeHead(status).end();
    };
    const server = await quirkyServer(quirk, { capabilities: {} });
    const client = await connect(server);
    expect((await client.listPrompts()).prompts).toEqual([]);
    expect(await callText(client, "s__work")).toBe("worked");
    expect(server.heard("initialize")).toHaveLength(1);
  });

  test("are not asked of a server that declares its tools", async () => {
    const server = await quirkyServer();
    await workOn(server);
    expect(server.heard().filter(({ method }) => method.endsWith("/list"))).toHaveLength(1);
  });
});

test("the first list outwaits its usual ten seconds only while it would be empty", async () => {
  const gate = join(temporaryFolder(), "gate");
  const slow = scripted({ tools: ["work"], onStart: { until: gate } }).entry;
  const limits = { firstHandshake: "1ms", firstList: undefined };
  const alone = toolNames(await stdio({ servers: { slow }, limits }).connect());
  const quick = scripted({ tools: ["work"] }).entry;
  const beside = toolNames(await stdio({ servers: { slow, quick }, limits }).connect());
  expect(await beside).toEqual(["quick__work"]);
  writeFileSync(gate, "");
  expect(await alone).toEqual(["slow__work"]);
}, 40_000);
