import type { ServerResponse } from "node:http";
import { describe, expect, test } from "vitest";
import { callText, stdio } from "../../support/index.ts";
import { beginEvents, eventOf, type Heard, type Quirk, quirkyServer, replyWith } from "../../support/quirky-server.ts";

const connect = (url: string, more = {}) => stdio({ servers: { s: { url, ...more } } }).connect();
const workOn = async (url: string, more = {}) => callText(await connect(url, more), "s__work");
const onCall = (quirk: Quirk) =>
  quirkyServer((heard, response) => heard.method === "tools/call" && quirk(heard, response));

describe("an answer on the GET stream", () => {
  test.each<[string, (response: ServerResponse) => unknown]>([
    ["202", (response) => response.writeHead(202).end("Accepted")],
    ["202 with a receipt", (response) => replyWith(response, 202, { status: "queued" })],
    ["204", (response) => response.writeHead(204).end()],
    ["an empty 200", (response) => response.end()],
    ["an empty event stream", (response) => beginEvents(response).end()],
  ])("arrives after %s, even that to initialize", async (_, accept) => {
    const stream = Promise.withResolvers<ServerResponse>();
    const server = await quirkyServer(({ method, id, answer }, response) => {
      if (method === "GET") stream.resolve(beginEvents(response));
      else if (id !== undefined && method !== "ping") void stream.promise.then((open) => open.write(eventOf(answer)));
      return method === "GET" || accept(response);
    });
    expect(await workOn(server.url)).toBe("worked");
    expect(server.heard("tools/call")).toHaveLength(1);
  });

  test.each<[string, Quirk]>([
    ["an empty event stream", (_, response) => beginEvents(response).end(": bye\n\n")],
    ["an empty object", (_, response) => replyWith(response, 200, {})],
  ])("is given up after %s from a server that never answered there", async (_, quirk) => {
    const server = await quirkyServer((heard, response) =>
      heard.method === "GET" ? beginEvents(response) : heard.method === "tools/call" && quirk(heard, response),
    );
    expect(await workOn(server.url)).toMatch(/(before it answered|without a result).*outcome is unknown/);
  });

  test("is not waited for if there is no such stream, and the call is not repeated", async () => {
    const server = await onCall((_, response) => response.writeHead(202).end());
    expect(await workOn(server.url)).toMatch(/202 without a result.*outcome is unknown/);
    expect(server.heard("tools/call")).toHaveLength(1);
  });
});

describe("a reply", () => {
  const json = JSON.stringify;
  test.each<[string, Quirk]>([
    ["has status 201", ({ answer }, response) => replyWith(response, 201, answer)],
    ["has status 202", ({ answer }, response) => replyWith(response, 202, answer)],
    ["has no content type", ({ answer }, response) => response.end(json(answer))],
    ["begins with a byte order mark", ({ answer }, response) => response.end(`\ufeff${json(answer)}`)],
    [
      "has null members",
      ({ answer }, response) => response.end(json({ ...answer, method: null, params: null, error: null })),
    ],
    ["is an event without its blank line", ({ answer }, response) => beginEvents(response).end(eventOf(answer).trim())],
  ])("is read if it %s", async (_, quirk) => {
    expect(await workOn((await onCall(quirk)).url)).toBe("worked");
  });

  test.each([
    [500, undefined],
    [422, undefined],
    [200, "server-error"],
  ])("with status %i and the id %s is the server's own error", async (status, id) => {
    const error = { code: -32603, message: "Out of paper" };
    const server = await onCall((heard, response) =>
      replyWith(response, status, { jsonrpc: "2.0", id: id ?? heard.id, error }),
    );
    await expect((await connect(server.url)).callTool({ name: "s__work" })).rejects.toMatchObject({ code: -32603 });
  });

  test("to a notification may be a stream that stays open", async () => {
    const server = await quirkyServer(
      ({ method }, response) => method.startsWith("notifications/") && beginEvents(response),
    );
    expect(await workOn(server.url)).toBe("worked");
  });

  test.each([400, 401, 404, 500])("of %i to the GET leaves the server usable", async (status) => {
    const headers = { "www-authenticate": "Bearer" };
    const server = await quirkyServer(
      ({ method }, response) => method === "GET" && response.writeHead(status, headers).end(),
    );
    expect(await workOn(server.url)).toBe("worked");
    expect(server.heard("initialize")).toHaveLength(1);
  });
});

describe("a redirect", () => {
  test.each([301, 302, 303, 307, 308])("with %i is followed as a POST, and remembered", async (status) => {
    const server = await quirkyServer(
      ({ url }, response) => url === "/mcp" && response.writeHead(status, { location: "/mcp/" }).end(),
    );
    expect(await workOn(server.url)).toBe("worked");
    expect(server.heard("tools/call")).toMatchObject([{ url: "/mcp/" }]);
  });

  test("that adds a slash, but names the port behind a proxy, stays on the configured origin", async () => {
    const inner = await quirkyServer();
    const location = `${inner.url}/`;
    const server = await quirkyServer(
      ({ url }, response) => url === "/mcp" && response.writeHead(307, { location }).end(),
    );
    expect(await workOn(server.url)).toBe("worked");
    expect(inner.heard()).toEqual([]);
  });

  test.each([301, 302])("with %i to another origin is not followed", async (status) => {
    const other = await quirkyServer();
    const server = await quirkyServer((_, response) => response.writeHead(status, { location: other.url }).end());
    expect(await workOn(server.url)).toContain("redirect");
    expect(other.heard()).toEqual([]);
  });

  test.each([301, 302, 303])("with %i does not repeat a call, which may have run", async (status) => {
    const server = await onCall((_, response) => response.writeHead(status, { location: "/done" }).end());
    expect(await workOn(server.url)).toContain("outcome is unknown");
    expect(server.heard("tools/call")).toHaveLength(1);
  });
});

describe("a session", () => {
  async function restartable(refuse: Quirk) {
    let session = 1;
    const server = await quirkyServer((heard, response) => {
      if (heard.method === "initialize") return void response.setHeader("mcp-session-id", session);
      return heard.headers["mcp-session-id"] !== String(session) && refuse(heard, response);
    });
    const client = await connect(server.url);
    await callText(client, "s__work");
    session++;
    return { server, client };
  }
  const error = ({ id }: Heard, code: number, message: string) => ({ jsonrpc: "2.0", id, error: { code, message } });

  test.each<[string, Quirk]>([
    ["a bare 500", (_, response) => response.writeHead(500).end()],
    ["401", (_, response) => response.writeHead(401).end("Session not found")],
    ["410", (_, response) => response.writeHead(410).end()],
    ["422", (_, response) => response.writeHead(422).end("Session not found")],
    ["503", (_, response) => response.writeHead(503).end("Session is unknown")],
    ["500", (_, response) => replyWith(response, 500, { error: "No transport found for sessionId" })],
    ["an error of its own", (heard, response) => replyWith(response, 200, error(heard, -32603, "Invalid session ID"))],
    ["an error and 404", (heard, response) => replyWith(response, 404, error(heard, -32603, "Session not found"))],
    ["an error and 500", (heard, response) => replyWith(response, 500, error(heard, -32603, "Server not initialized"))],
  ])("that is refused with %s is replaced for the next call, and this one is not repeated", async (_, refuse) => {
    const { server, client } = await restartable(refuse);
    expect(await callText(client, "s__work").catch(String)).not.toBe("worked");
    expect(await callText(client, "s__work")).toBe("worked");
    expect(server.heard("tools/call")).toHaveLength(3);
  });

  test.each([400, 404])("that is refused with %i is replaced for the same call", async (status) => {
    const { client } = await restartable((_, response) => response.writeHead(status).end("Session not found"));
    expect(await callText(client, "s__work")).toBe("worked");
  });

  test.each<[string, Quirk]>([
    ["a tool's error with 404", (heard, response) => replyWith(response, 404, error(heard, -32602, "No such page"))],
    ["a tool's 400", (_, response) => response.writeHead(400).end("Browser session expired")],
    ["a tool's 403", (_, response) => response.writeHead(403).end("INVALID_SESSION_ID")],
    ["a tool's 409", (_, response) => response.writeHead(409).end("checkout session is already closed")],
    ["a tool's 410", (_, response) => response.writeHead(410).end("Order is gone")],
    ["a tool's 422", (_, response) => response.writeHead(422).end("Browser session expired while saving")],
    ["an outage", (_, response) => response.writeHead(503).end("Busy")],
    [
      "a tool's error about another",
      (heard, response) => replyWith(response, 200, error(heard, -32000, "Session not found")),
    ],
  ])("outlasts %s", async (_, refuse) => {
    const server = await quirkyServer((heard, response) => {
      response.setHeader("mcp-session-id", "1");
      return heard === server.heard("tools/call")[0] && refuse(heard, response);
    });
    const client = await connect(server.url);
    await callText(client, "s__work").catch(String);
    expect(await callText(client, "s__work")).toBe("worked");
    expect(server.heard("initialize")).toHaveLength(1);
    expect(server.heard("tools/call")).toHaveLength(2);
  });
});

describe("cookies", () => {
  test("go back on every request of the instance that got them, and of no other", async () => {
    let node = 0;
    const server = await quirkyServer(({ method }, response) => {
      if (method === "initialize") response.setHeader("set-cookie", `node=${++node}; Path=/; HttpOnly`);
    });
    const client = await stdio({ servers: { a: { url: server.url }, b: { url: server.url } } }).connect();
    for (const name of ["a__work", "b__work"]) await callText(client, name);
    const sent = (method: string) => server.heard(method).map(({ headers }) => headers.cookie);
    expect(sent("initialize")).toEqual([undefined, undefined]);
    for (const method of ["GET", "tools/list", "tools/call"]) expect(sent(method).sort()).toEqual(["node=1", "node=2"]);
  });

  test("are renewed, removed and bounded, beside the configured ones", async () => {
    const cookies: Record<string, string[]> = {
      initialize: [`big=${"x".repeat(4000)}`, `huge=${"x".repeat(4000)}`, "node=1", "gone=1", "old=1"],
      "tools/list": ["huge=; Max-Age=0", "node=2", "gone=; Max-Age=0", "old=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"],
    };
    const server = await quirkyServer(
      ({ method }, response) => void response.setHeader("set-cookie", cookies[method] ?? []),
    );
    await workOn(server.url, { headers: { Cookie: "own=1; node=0" } });
    expect(server.heard("tools/call")[0].headers.cookie).toBe("own=1; node=2");
  });
});

describe("an HTTP+SSE server behind a proxy", () => {
  function behindProxy(path: string, named: string, inbox: string, elsewhere: Quirk) {
    let stream: ServerResponse;
    return quirkyServer((heard, response) => {
      if (heard.method === "GET" && heard.url === path) {
        stream = beginEvents(response);
        stream.write(`event: endpoint\ndata: ${named}\n\n`);
        return true;
      }
      if (heard.url !== inbox) return elsewhere(heard, response);
      if (heard.id !== undefined) stream.write(eventOf(heard.answer));
      return response.writeHead(202).end("Accepted");
    });
  }
  const notFound: Quirk = (_, response) => response.writeHead(404).end();

  test.each<[string, string, string, Quirk]>([
    ["/a/sse", "/messages?s=1", "/a/messages?s=1", notFound],
    ["/a/b/sse", "/messages?s=1", "/a/b/messages?s=1", (_, response) => response.writeHead(403).end()],
    ["/a/mcp/sse", "/mcp/messages?s=1", "/a/mcp/messages?s=1", (_, response) => response.end("<!doctype html>")],
    ["/a/sse", "/messages?s=2", "/a/messages?s=2", (_, response) => response.end("OK")],
    ["/a", "/messages?s=1", "/a/messages?s=1", notFound],
    ["/a/sse", "/messages?s=1", "/messages?s=1", notFound],
    ["/a/sse", "messages?s=1", "/a/messages?s=1", notFound],
  ])("at %s that names %s is found at %s", async (path, named, inbox, elsewhere) => {
    const server = await behindProxy(path, named, inbox, elsewhere);
    expect(await workOn(server.origin + path, { type: "sse" })).toBe("worked");
    expect(server.heard("tools/call")).toMatchObject([{ url: inbox }]);
  });

  test.each([
    ["/a/messages", "worked"],
    ["/nowhere", "another origin"],
  ])("that names another origin is looked for on its own alone (%s)", async (inbox, expected) => {
    const other = await quirkyServer();
    const server = await behindProxy("/a/sse", `${other.origin}/messages`, inbox, notFound);
    expect(await workOn(`${server.origin}/a/sse`, { type: "sse" })).toContain(expected);
    expect(other.heard()).toEqual([]);
  });
});
