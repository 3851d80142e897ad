import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import {
  connectModern,
  defer,
  packageDir,
  rpc,
  Sandbox,
  scripted,
  serve,
  start,
  stdio,
  stdioProcess,
} from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT = "00f067aa0ba902b7";
const traceparent = `00-${TRACE}-${PARENT}-01`;
const other = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
const eras = ["legacy", "modern"] as const;

type Pairs = { key: string; value: object }[];
type Span = { name: string; traceId: string; spanId: string; parentSpanId?: string; attributes: Pairs };
const flat = (pairs: Pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, Object.values(value)[0]]));

/** An OTLP/HTTP collector on loopback. */
async function collect(answer: (response: ServerResponse) => unknown = (response) => response.end()) {
  const posts: { url?: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    answer(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  const batches = () => posts.flatMap(({ body }) => JSON.parse(String(body)).resourceSpans);
  const spans = () =>
    batches()
      .flatMap(({ scopeSpans }): Span[] => scopeSpans[0].spans)
      .map((span) => ({ ...span, attributes: flat(span.attributes) }));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, posts, batches, spans };
}

function setUp(url: string, env: Record<string, string> = {}, modern?: true) {
  const server = scripted({
    modern,
    tools: [
      "read",
      "hidden",
      { name: "declines", does: { toolError: "s3cret" } },
      { name: "breaks", does: { error: { code: -32050, message: "s3cret" } } },
    ],
    prompts: ["greet"],
    resources: ["db://x?token=s3cret"],
  });
  const rules = [{ name: "no-etc", effect: "deny", tools: ["files/read"], when: "has(args.etc)" }];
  const sandbox = new Sandbox(
    { servers: { files: { ...server.entry, denyTools: ["hidden"] } }, policy: { rules } },
    {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_BSP_SCHEDULE_DELAY: "10",
      ...env,
    },
  );
  return { sandbox, metas: () => server.received("tools/call").map(({ params }) => params?._meta) };
}

describe.each(eras)("a %s client's trace", (era) => {
  test.each(eras)("continues from _meta to a %s server", async (serverEra) => {
    const { url, spans } = await collect();
    const { sandbox, metas } = setUp(url, {}, serverEra === "modern" || undefined);
    const gateway = await start("stdio", sandbox);
    const client = era === "modern" ? await connectModern(gateway) : await gateway.connect();
    await client.callTool({ name: "files__read", _meta: { traceparent, tracestate: "a=1", baggage: "b=2" } });
    await expect.poll(spans).toMatchObject([{ name: "tools/call files__read", traceId: TRACE, parentSpanId: PARENT }]);
    const ours = `00-${TRACE}-${spans()[0]?.spanId}-01`;
    expect(metas()).toMatchObject([{ traceparent: ours, tracestate: "a=1", baggage: "b=2" }]);
  });

  test("continues from the HTTP headers, unless _meta has a valid one", async () => {
    const { sandbox, metas } = setUp((await collect()).url);
    const gateway = await serve(sandbox);
    const options = { headers: { traceparent, tracestate: "a=1" } };
    const client = era === "modern" ? await connectModern(gateway, options) : await gateway.connect(options);
    for (const _meta of [{}, { traceparent: 7, tracestate: "stale=1" }, { traceparent: other }]) {
      await client.callTool({ name: "files__read", _meta });
    }
    const fromHeaders = { traceparent: expect.stringContaining(TRACE), tracestate: "a=1" };
    expect(metas()).toMatchObject([fromHeaders, fromHeaders, { traceparent: expect.stringMatching(/^00-a{32}-/) }]);
    expect(metas()[2]).not.toHaveProperty("tracestate");
  });
});

test("errors and refusals are spans that hold no values, and stdout carries only MCP", async () => {
  const { url, spans, posts, batches } = await collect();
  const env = { OTEL_SERVICE_NAME: "edge", OTEL_EXPORTER_OTLP_HEADERS: "x-key=k%201", OTEL_LOG_LEVEL: "debug" };
  const client = await stdioProcess(setUp(url, env).sandbox).raw();
  for (const tool of ["read", "declines", "breaks", "hidden", "s3cret"]) {
    await client.request("tools/call", { name: `files__${tool}`, arguments: { path: "s3cret" } });
  }
  await client.request("tools/call", { name: "files__read", arguments: { etc: "s3cret" } });
  await client.request("prompts/get", { name: "files__greet" });
  await client.request("resources/read", { uri: "db://x?token=s3cret" });
  const error = (type: string, more = {}) => ({ status: { code: 2 }, attributes: { "error.type": type, ...more } });
  // OTLP leaves out a status code that is unset.
  const unset = expect.not.objectContaining({ code: expect.anything() });
  const mistake = { status: unset, attributes: { "rpc.status_code": "-32602" } };
  const attributes = {
    "mcp.method.name": "tools/call",
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "files__read",
    "network.transport": "pipe",
    "manifold.server": "files",
    "manifold.caller": "local",
  };
  await expect
    .poll(spans)
    .toMatchObject([
      { kind: 2, status: unset, attributes },
      error("tool_error"),
      error("-32050", { "rpc.status_code": "-32050" }),
      mistake,
      { name: "tools/call", ...mistake },
      error("tool_error", { "manifold.outcome": "denied", "manifold.reason": "no-etc" }),
      { name: "prompts/get files__greet", attributes: { "gen_ai.prompt.name": "files__greet" } },
      { name: "resources/read" },
    ]);
  expect(spans().filter(({ attributes }) => "error.type" in attributes)).toHaveLength(3);
  expect(JSON.stringify(batches())).not.toContain("s3cret");
  expect(flat(batches()[0].resource.attributes)).toMatchObject({ "service.name": "edge" });
  expect(posts[0]).toMatchObject({ url: "/v1/traces", headers: { "x-key": "k 1" } });
  for (const line of client.child.stdout.trim().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
});

test("a span has the client's request id and protocol revision", async () => {
  const { url, spans } = await collect();
  const client = await stdio(setUp(url).sandbox).raw({ protocolVersion: "2025-06-18" });
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  await client.send(rpc(70, "tools/call", { name: "files__read" }));
  await client.send(rpc("request-7", "tools/call", { name: "files__read", _meta }));
  await expect
    .poll(spans)
    .toMatchObject([
      { attributes: { "jsonrpc.request.id": "70", "mcp.protocol.version": "2025-06-18" } },
      { attributes: { "jsonrpc.request.id": "request-7", "mcp.protocol.version": "2026-07-28" } },
    ]);
});

posixTest("protobuf is the default, and what is queued is sent at shutdown", async () => {
  const { url, posts } = await collect();
  const { sandbox } = setUp(url, { OTEL_EXPORTER_OTLP_PROTOCOL: "", OTEL_BSP_SCHEDULE_DELAY: "3600000" });
  const client = await stdioProcess(sandbox).raw();
  await client.request("tools/call", { name: "files__read", _meta: { traceparent } });
  await client.child.stop();
  expect(posts).toMatchObject([{ headers: { "content-type": "application/x-protobuf" } }]);
  expect(posts[0]?.body.toString("hex")).toContain(TRACE);
  expect(String(posts[0]?.body)).toContain("tools/call files__read");
});

test("a call that the sampler drops still hands its trace on", async () => {
  const { url, posts } = await collect();
  const { sandbox, metas } = setUp(url, { OTEL_TRACES_SAMPLER: "always_off" });
  expect((await sandbox.run("call", "files__read")).status).toBe(0);
  expect(metas()).toMatchObject([{ traceparent: expect.stringMatching(/-00$/) }]);
  expect(posts).toEqual([]);
});

test.each<[string, (response: ServerResponse) => unknown]>([
  ["never answers", () => {}],
  ["hangs up", (response) => response.destroy()],
  ["refuses", (response) => response.writeHead(401).end()],
])("a collector that %s harms no call, and does not hold up the exit", async (_, answer) => {
  const { url, posts } = await collect(answer);
  const client = await stdioProcess(setUp(url, { OTEL_EXPORTER_OTLP_TIMEOUT: "3600000" }).sandbox).raw();
  const call = rpc(1, "tools/call", { name: "files__read" });
  const before = await client.send(call);
  await expect.poll(() => posts.length).toBeGreaterThan(0);
  expect(await client.send(call)).toEqual(before);
  client.child.process.stdin.end();
  expect(await client.child.exited).toBe(0);
  expect(client.child.stderr.match(/Spans could not be sent/g)).toHaveLength(1);
});

posixTest.each<[string, string, RegExp | undefined]>([
  ["OTEL_SDK_DISABLED", "TRUE", undefined],
  ["OTEL_TRACES_EXPORTER", "none", undefined],
  ["OTEL_TRACES_EXPORTER", "console", /only otlp is supported/],
  ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc", /grpc.*not supported.*http\/protobuf/],
  ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "ftp://HOST", /must be a URL that begins with http/],
])("with %s=%s nothing is traced, and _meta passes as it came", async (name, value, warning) => {
  const { url, posts } = await collect();
  const { sandbox, metas } = setUp(url, { [name]: value.replace("HOST", new URL(url).host) });
  const gateway = stdio(sandbox);
  const client = await gateway.raw();
  await client.request("tools/call", { name: "files__read", _meta: { traceparent } });
  await client.child.stop();
  expect(metas()).toMatchObject([{ traceparent }]);
  expect(posts).toEqual([]);
  if (warning) expect(gateway.stderr).toMatch(warning);
  else expect(gateway.stderr).not.toContain("Tracing");
});

test("the libraries are loaded only when tracing is on", async () => {
  const { url } = await collect();
  async function loaded(endpoint: string) {
    const { sandbox } = setUp(endpoint);
    const hooks = `import { appendFileSync } from "node:fs";
      export function load(url, context, next) { appendFileSync("loaded", url + "\\n"); return next(url, context); }`;
    sandbox.write("hooks.mjs", hooks);
    sandbox.write("watch.mjs", 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);');
    sandbox.env.NODE_OPTIONS = "--import ./watch.mjs";
    expect((await sandbox.run("call", "files__read")).status).toBe(0);
    const urls = readFileSync(join(sandbox.dir, "loaded"), "utf8").split("\n");
    const files = urls.filter((each) => each.includes(`${packageDir().split(/[\\/]/).at(-1)}/dist/`));
    return files.some((file) => readFileSync(new URL(file), "utf8").includes("telemetry.sdk.name"));
  }
  expect([await loaded(""), await loaded(url)]).toEqual([false, true]);
});
