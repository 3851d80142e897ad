import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { defer, eventually, type RawClient, Sandbox, serve, stdio } from "../../support/index.ts";

const BIG = "9007199254740993";
const text = { type: "string" };
const list = { type: "array", items: text };
const parameter = (place: string, name: string, more = {}) => ({ in: place, name, schema: text, ...more });
const body = (type: string, schema: object) => ({ required: true, content: { [type]: { schema } } });
const node = { $ref: "#/components/schemas/Node" };
const document = {
  openapi: "3.0.3",
  servers: [{ url: "/v2" }],
  paths: {
    "/nodes/{id}": {
      parameters: [parameter("path", "id")],
      put: { operationId: "nodes/put", requestBody: body("application/json", node) },
      get: {
        operationId: "get",
        parameters: [
          parameter("query", "tags", { schema: list, style: "pipeDelimited" }),
          parameter("query", "filter", { schema: { type: "object" }, style: "deepObject" }),
          parameter("query", "more", { schema: { type: "object" } }),
          ...["X-Trace", "X-Key", "Host"].map((name) => parameter("header", name)),
          parameter("cookie", "theme"),
        ],
      },
    },
    "/nodes/{id}/secret": { get: { operationId: "secret" } },
    "/nodes/all": { get: { operationId: "all" } },
    "/nodes/{id}:export": { get: { operationId: "export" } },
    "/styles/{a}/{b}": {
      get: {
        parameters: [
          parameter("path", "a", { schema: list, style: "label", explode: true }),
          parameter("path", "b", { schema: list, style: "matrix" }),
        ],
      },
    },
    "/form": {
      post: {
        requestBody: body("application/x-www-form-urlencoded", { properties: { a: list, more: { type: "object" } } }),
      },
    },
    "/upload": {
      post: {
        requestBody: body("multipart/form-data", { properties: { file: { ...text, format: "binary" }, note: text } }),
      },
    },
    "/either": {
      post: { requestBody: body("application/json", { oneOf: [{ properties: { a: text }, required: ["a"] }, node] }) },
    },
    "/mixed": { post: { requestBody: body("multipart/mixed", {}) } },
  },
  components: {
    schemas: {
      Node: {
        type: "object",
        required: ["id", "made"],
        properties: {
          id: { type: "integer" },
          made: { ...text, readOnly: true },
          note: { ...text, nullable: true },
          next: node,
        },
      },
    },
  },
};

const received: { request: IncomingMessage; response: ServerResponse; body: Buffer }[] = [];
let served: object = document;
let origin: string;
let raw: RawClient;

const REPLIES: Record<string, (response: ServerResponse) => unknown> = {
  "openapi.json": (response) => response.end(JSON.stringify(served)),
  "oauth-authorization-server": (response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(
      JSON.stringify({
        issuer: origin,
        authorization_endpoint: origin,
        token_endpoint: `${origin}/token`,
        response_types_supported: ["code"],
      }),
    ),
  token: (response) =>
    response
      .writeHead(200, { "content-type": "application/json" })
      .end('{"access_token":"granted","token_type":"Bearer"}'),
  missing: (response) => response.writeHead(404).end("No such node"),
  private: (response) => response.writeHead(401, { "www-authenticate": "Bearer" }).end("Who are you?"),
  image: (response) => response.writeHead(200, { "content-type": "image/png" }).end(Buffer.of(255, 0)),
  pdf: (response) => response.writeHead(200, { "content-type": "application/pdf" }).end(Buffer.of(255, 0)),
  away: (response) => response.writeHead(307, { location: origin.replace("127.0.0.1", "localhost") }).end(),
  paged: (response) => response.writeHead(200, { link: '</paged?key=configured&after=x>; rel="next"' }).end("[1]"),
  accepted: (response) => response.writeHead(202, { location: "/jobs/1" }).end("{}"),
  huge: (response) => response.end("x".repeat(2 << 20)),
  broken: (response) => response.destroy(),
  slow: () => {},
};

beforeAll(async () => {
  const api = createServer(async (request, response) => {
    received.push({ request, response, body: await buffer(request) });
    const reply = REPLIES[request.url?.split("/").at(-1) ?? ""];
    if (reply) reply(response);
    else if (request.url?.includes(".well-known")) response.writeHead(404).end();
    else response.writeHead(200, { "content-type": "application/json" }).end(`{"id":${BIG}}`);
  }).listen(0, "127.0.0.1");
  await once(api, "listening");
  defer(() => api.close().closeAllConnections());
  origin = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
  const server = {
    openapi: `${origin}/openapi.json`,
    headers: { "X-Key": "configured" },
    tools: { nodes_put: { timeout: "1s" } },
  };
  raw = await stdio({ servers: { api: server }, limits: { resultSize: "1MiB" } }).raw();
  await raw.request("tools/list");
});

async function call(name: string, args: object) {
  received.length = 0;
  const { result, error } = await raw.request("tools/call", { name: `api__${name}`, arguments: args });
  return result ?? error;
}

const names = async (client: RawClient) =>
  ((await client.request("tools/list")).result?.tools as { name: string }[] | undefined)?.map(({ name }) => name);

test("an operation is a tool whose schema stands alone", async () => {
  const note = { type: ["string", "null"] };
  const next = { $ref: "#/$defs/Node" };
  const Node = { type: "object", required: ["id"], properties: { id: { type: "integer" }, note, next } };
  expect((await raw.request("tools/list")).result?.tools).toContainEqual({
    name: "api__nodes_put",
    description: "PUT /nodes/{id}",
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
    inputSchema: {
      type: "object",
      properties: { id: text, body_id: { type: "integer" }, note, next: Node },
      required: ["id", "body_id"],
      additionalProperties: false,
      $defs: { Node },
    },
  });
});

test("a choice of bodies is told in the description", async () => {
  expect(JSON.stringify(await raw.request("tools/list"))).toContain(
    "exactly one of these sets of arguments: (a), (id).",
  );
});

test("64-bit integers keep their digits both ways", async () => {
  const big = (JSON as unknown as { rawJSON(text: string): object }).rawJSON(BIG);
  expect(await call("nodes_put", { id: big, body_id: big, note: null })).toMatchObject({
    content: [{ text: `{"id":${BIG}}` }],
  });
  expect(received[0]?.request.url).toBe(`/v2/nodes/${BIG}`);
  expect(String(received[0]?.body)).toBe(`{"id":${BIG},"note":null}`);
});

test("parameters follow their styles", async () => {
  await call("get", {
    id: "a?b#",
    tags: ["x", "y&"],
    filter: { a: { b: 1 } },
    more: { c: true },
    "X-Trace": "t",
    theme: "a;b",
  });
  expect(received[0]?.request).toMatchObject({
    url: "/v2/nodes/a%3Fb%23?tags=x%7Cy%26&filter%5Ba%5D%5Bb%5D=1&c=true",
    headers: { "x-trace": "t", "x-key": "configured", cookie: "theme=a%3Bb" },
  });
  await call("get_styles_a_b", { a: ["1", "2"], b: ["3", "4"] });
  expect(received[0]?.request.url).toBe("/v2/styles/.1.2/;b=3,4");
});

test("form and multipart bodies", async () => {
  await call("post_form", { a: ["1 2", "&"] });
  expect(String(received[0]?.body)).toBe("a=1%202&a=%26");
  await call("post_upload", { file: "/wA=", note: "é\n" });
  const headers = { "content-type": String(received[0]?.request.headers["content-type"]) };
  const form = await new Response(new Uint8Array(received[0]?.body ?? []), { headers }).formData();
  expect(form.get("note")).toBe("é\n");
  expect(await (form.get("file") as File).bytes()).toEqual(Uint8Array.of(255, 0));
});

test.each([
  ["cat%20é.png", "cat é.png"],
  ["../../cat.png", "cat.png"],
  ["..", "file"],
  ['a"\r\nX: b', "a%22%0D%0AX: b"],
])("a data URL gives an upload its type and the name %j", async (name, sent) => {
  await call("post_upload", { file: `data:image/png;name=${name};base64,aGk=` });
  expect(String(received[0]?.body)).toContain(`filename="${sent}"\r\nContent-Type: image/png\r\n\r\nhi\r\n`);
});

test("a data URL may have other parameters, of which the charset is passed on", async () => {
  await call("post_upload", { file: 'data:text/csv;charset=utf-8;x=\r\nX: y;filename="a.csv";base64,aGk=' });
  expect(String(received[0]?.body)).toContain('"a.csv"\r\nContent-Type: text/csv;charset=utf-8\r\n\r\nhi\r\n');
});

test("a member of a form cannot set another", async () => {
  expect(await call("post_form", { a: ["1"], more: { a: "2" } })).toMatchObject({ isError: true });
  expect(received).toEqual([]);
});

test("an object's keys cannot name another parameter, a part of one, or what the url sets", async () => {
  const object = (properties = {}) => ({ schema: { type: "object", properties } });
  const parameters = [
    parameter("query", "more", object({ "sort.order": text })),
    parameter("query", "page", object({ size: text })),
    parameter("query", "filter", { ...object(), style: "deepObject" }),
    ...["filter[owner]", "sort", "user_id", "range[from]"].map((name) => parameter("query", name)),
    ...["a", "b"].map((name) => parameter("path", name, { ...object(), style: "matrix", explode: true })),
  ];
  const post = (operationId: string, type: string) => {
    const requestBody = body(type, { properties: { amount: text }, additionalProperties: true });
    return { post: { operationId, parameters, requestBody } };
  };
  const paths = {
    "/form/{a}{b}": post("form", "application/x-www-form-urlencoded"),
    "/parts/{a}{b}": post("parts", "multipart/form-data"),
  };
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json", url: `${origin}?scope[team]=1` } } });
  sandbox.write("api.json", { openapi: "3.1.0", paths });
  const client = await stdio(sandbox).raw();
  const send = async (name: string, args: object) =>
    JSON.stringify(await client.request("tools/call", { name, arguments: { a: { x: 1 }, b: { y: 2 }, ...args } }));
  const keys = "filter[x] [filter][x] filter.x SORT sort[] user.id range size scope scope[team][] amount".split(" ");
  const strays = [
    ...keys.map((key) => ({ more: { [key]: 1 } })),
    { filter: { owner: { not: 1 } } },
    { filter: { "owner][": 1 } },
    { a: { b: 1 } },
    { "amount[x]": 1 },
    { "scope[team]": 2 },
  ];
  received.length = 0;
  for (const name of ["api__form", "api__parts"])
    for (const args of strays) expect(await send(name, args), JSON.stringify(args)).toContain("cannot set");
  expect(received).toEqual([]);
  const more = { "sort.order": "up", "range[to]": 2, sorted: 3 };
  await send("api__form", { more, page: { size: 4 }, filter: { x: 5 }, filter_owner_: "me", amount: "6", note: 7 });
  expect(`${decodeURI(received[0]?.request.url ?? "")} ${received[0]?.body}`).toBe(
    "/form/;x=1;y=2?scope[team]=1&sort.order=up&range[to]=2&sorted=3&size=4&filter[x]=5&filter[owner]=me amount=6&note=7",
  );
});

const BOUNDS = `"enum":[${BIG},1],"default":${BIG},"minimum":-${BIG},"maximum":18446744073709551615`;
const withBounds = (version: string, parameter: string) =>
  `{${version},"paths":{"/a":{"get":{"parameters":[{"in":"query","name":"n",${parameter}}]}}}}`;
test.each([
  ["JSON", withBounds('"openapi":"3.1.0"', `"schema":{${BOUNDS}}`)],
  ["YAML", `# YAML\n${withBounds('"openapi":"3.1.0"', `"schema":{${BOUNDS}}`)}`],
  ["Swagger 2", withBounds('"swagger":"2.0"', `"type":"integer",${BOUNDS}`)],
])("64-bit integers in a schema keep their digits in %s", async (_, written) => {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api", url: origin } } });
  sandbox.write("api", written);
  const { stdout } = await sandbox.run("tools", "--json");
  for (const bound of BOUNDS.split(/,(?=")/)) expect(stdout.replace(/\s/g, "")).toContain(bound);
});

test("an operation on a more specific path can be called", async () => {
  await call("export", { id: "1" });
  expect(received[0]?.request.url).toBe("/v2/nodes/1:export");
});

test.each([
  ...["..", ".", "", "a/../b", "..\\b", "1/secret", "all", "1:export", null].map((id) => ({ id })),
  { id: "1", "X-Trace": "a\r\nX-Other: b" },
  { id: "1", "X-Key": "mine" },
  { id: "1", Host: "localhost" },
  { id: "1", more: { tags: "x" } },
])("%j is refused, and nothing is sent", async (args) => {
  expect(await call("get", args)).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("not sent") }],
  });
  expect(received).toEqual([]);
});

test.each([
  ["missing", /404 Not Found.*No such node.*"isError":true/],
  ["private", /401 Unauthorized.*Who are you.*"isError":true/],
  ["image", /"type":"image","mimeType":"image\/png","data":"\/wA="/],
  ["pdf", /"mimeType":"application\/pdf","blob":"\/wA="/],
  ["away", /307 Temporary Redirect.*localhost/],
  ["paged", /"text":"\[1\]"}.*"link: <\/paged\?key=(?!configured).*after=x/],
  ["accepted", /"text":"{}"}.*"location: \/jobs\/1"/],
  ["huge", /limits.resultSize/],
  ["broken", /was lost/],
])("the reply %s, after one request", async (id, expected) => {
  expect(JSON.stringify(await call("get", { id }))).toMatch(expected);
  expect(received).toHaveLength(1);
});

test("a call that times out is hung up", async () => {
  expect(JSON.stringify(await call("nodes_put", { id: "slow", body_id: 1 }))).toMatch(/timeout/i);
  await eventually(() => received[0]?.response.closed).toBe(true);
});

test("doctor names what is left out, and a remote document reaches no file and no other host", async () => {
  const sandbox = new Sandbox({ servers: { api: { openapi: `${origin}/openapi.json` } } });
  const using = ($ref: string) => ({ post: { requestBody: body("application/json", { $ref }) } });
  const file = pathToFileURL(sandbox.write("schema.json", text)).href;
  const host = `${origin.replace("127.0.0.1", "localhost")}/other.json`;
  const paths = { ...document.paths, "/file": using(file), "/host": using(host), "/own": using("own.json") };
  served = { ...document, paths };
  received.length = 0;
  const { stdout } = await sandbox.run("doctor");
  expect(new Set(stdout.match(/(?<=Left out POST )\/\w+/g))).toEqual(new Set(["/mixed", "/file", "/host"]));
  expect(new Set(received.map(({ request }) => request.url))).toEqual(new Set(["/openapi.json", "/own.json", "/"]));
});

test("a local Swagger 2 document gives the url, and an edit is noticed", async () => {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.yaml" } } });
  const swagger = (name: string) => `swagger: "2.0"
host: ${new URL(origin).host}
basePath: /old
schemes: [http]
paths: { /a: { post: { operationId: ${name}, parameters: [{ in: body, name: b, schema: { properties: { n: { type: integer } } } }] } } }`;
  sandbox.write("api.yaml", swagger("first"));
  const client = await (await serve(sandbox)).raw();
  await client.request("tools/call", { name: "api__first", arguments: { n: 1 } });
  expect(`${received.at(-1)?.request.url} ${received.at(-1)?.body}`).toBe('/old/a {"n":1}');
  sandbox.write("api.yaml", swagger("second"));
  await eventually(() => names(client)).toEqual(["api__second"]);
});

test("a call carries the OAuth token and the caller's headers", async () => {
  const oauth = { grant: "client_credentials", issuer: origin, clientId: "gateway", clientSecret: "secret" };
  const headers = { "X-Trace": "${caller.id}" };
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json", url: origin, oauth, headers } } });
  sandbox.write("api.json", document);
  const client = await stdio(sandbox).raw();
  const get = (args: object) => client.request("tools/call", { name: "api__get", arguments: { id: "1", ...args } });
  await get({});
  expect(received.at(-1)?.request.headers).toMatchObject({ authorization: "Bearer granted", "x-trace": "local" });
  expect((await get({ "X-Trace": "another" })).result?.isError).toBe(true);
});

test("a local document may be split over files", async () => {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.yaml", url: origin } } });
  sandbox.write("api.yaml", "openapi: 3.1.0\npaths: { $ref: paths.yaml }\ncomponents: { schemas: { $ref: all.yaml } }");
  sandbox.write("paths.yaml", "/nodes/{id}:\n  $ref: nodes.yaml");
  const requestBody = body("application/json", { $ref: "api.yaml#/components/schemas/Node" });
  sandbox.write("nodes.yaml", JSON.stringify({ put: { operationId: "put", requestBody } }));
  sandbox.write("all.yaml", "Node:\n  $ref: node.yaml");
  sandbox.write("node.yaml", "properties: { n: { type: integer } }");
  const client = await stdio(sandbox).raw();
  await client.request("tools/call", { name: "api__put", arguments: { id: "1", n: 2 } });
  expect(`${received.at(-1)?.request.url} ${received.at(-1)?.body}`).toBe('/nodes/1 {"n":2}');
});

function withDocument(written: string | object, more = {}) {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api", url: origin, ...more } } });
  sandbox.write("api", written);
  return sandbox;
}

test("YAML may have a byte order mark, CRLF, and one anchor in hundreds of operations", async () => {
  const paths = Array.from({ length: 200 }, (_, at) => `  /a${at}: { get: { responses: { 400: *bad } } }`);
  const written = ["\uFEFFopenapi: 3.0.0", "x-bad: &bad { description: Bad }", "paths:", ...paths].join("\r\n");
  expect(await names(await stdio(withDocument(written)).raw())).toHaveLength(200);
});

const multiplying = Array.from({ length: 9 }, (_, at) => `a${at + 1}: &a${at + 1} [${Array(10).fill(`*a${at}`)}]`);
test.each([
  ["it is a web page", "\n<!DOCTYPE html>\n<title>Swagger UI</title>"],
  ["line 3", "openapi: 3.1.0\npaths:\n  /a: b: c"],
  ["neither OpenAPI 3 nor Swagger 2", "{}"],
  ["alias count", ["a0: &a0 [x]", ...multiplying].join("\n")],
])("doctor says of a bad document: %s", async (cause, written) => {
  expect((await withDocument(written).run("doctor")).stdout).toContain(cause);
});

test("lists choose among operations, whose annotations follow the method", async () => {
  const paths = { "/a": { get: {}, head: {}, post: {}, patch: {}, delete: {}, put: {} } };
  const client = await stdio(withDocument({ openapi: "3.1.0", paths }, { denyTools: ["put_*"] })).connect();
  const { tools } = await client.listTools();
  const having = (hint: string) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect(new Set(having("readOnlyHint"))).toEqual(new Set(["api__get_a", "api__head_a"]));
  expect(new Set(having("destructiveHint"))).toEqual(new Set(["api__post_a", "api__patch_a", "api__delete_a"]));
  expect(new Set(having("idempotentHint"))).toEqual(new Set(["api__get_a", "api__head_a", "api__delete_a"]));
});

test("the lock holds back an operation whose definition has changed", async () => {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json", url: origin } } });
  const saying = (summary: string) => ({ openapi: "3.1.0", paths: { "/a": { get: { summary }, put: {} } } });
  sandbox.write("api.json", saying("Before"));
  expect((await sandbox.run("lock")).status).toBe(0);
  sandbox.write("api.json", saying("After"));
  const client = await stdio(sandbox).raw();
  expect(await names(client)).toEqual(["api__put_a"]);
  received.length = 0;
  await client.request("tools/call", { name: "api__get_a" });
  expect(received).toEqual([]);
});

test("rules judge an operation's arguments, in a script too", async () => {
  const rules = [{ name: "kept", effect: "deny", tools: ["api/get"], when: 'args.id == "kept"' }];
  const servers = { api: { openapi: "./api.json", url: origin } };
  const sandbox = new Sandbox({ servers, discovery: "code", policy: { rules } });
  sandbox.write("api.json", document);
  const client = await stdio(sandbox).raw();
  received.length = 0;
  const code = 'for (const id of ["kept", "free"]) await tools.api__get({ id }).catch(() => {});';
  await client.request("tools/call", { name: "run_code", arguments: { code } });
  expect(received.map(({ request }) => request.url)).toEqual(["/nodes/free"]);
});

test("check asks for a url when a local document gives only a path", async () => {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json" } } });
  sandbox.write("api.json", document);
  const { status, stdout, stderr } = await sandbox.run("check");
  expect(status).toBe(2);
  expect(stdout + stderr).toContain("servers.api.openapi gives no full address for the API. Set url");
});
