import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import {
  bearer,
  callText,
  type HttpGateway,
  http,
  initializeRequest,
  post,
  RawHttpClient,
  rpc,
  Sandbox,
  scripted,
  serve,
} from "../../support/index.ts";

const servers = () => ({ s: scripted({ name: "s", tools: ["go"] }).entry });
const handshake = (gateway: HttpGateway, headers = {}) => post(gateway.url, initializeRequest(), headers);

describe("with no auth section", () => {
  let gateway: HttpGateway;
  const statusWith = async (headers: object) =>
    (await handshake(gateway, { ...bearer(gateway.token), ...headers })).status;

  beforeAll(async () => {
    gateway = await serve({ servers: servers(), limits: { requestSize: "64KiB" } });
  });

  test("the gateway listens on loopback and takes the generated token", async () => {
    expect(gateway.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    expect(await callText(await gateway.connect(), "s__go")).toBe("s:go");
  });

  test.each([undefined, "wrong"])("the token %s gets 401 and a Bearer challenge", async (key) => {
    const { status, headers } = await handshake(gateway, bearer(key));
    expect(status).toBe(401);
    expect(headers["www-authenticate"]).toMatch(/^Bearer/);
  });

  test("/metrics takes the admin token alone", async () => {
    expect((await gateway.get("/metrics")).status).toBe(401);
    expect((await gateway.get("/metrics", gateway.token)).status).toBe(403);
    expect((await gateway.get("/metrics", gateway.adminToken)).status).toBe(200);
  });

  test("/healthz and /readyz need no token", async () => {
    expect((await gateway.get("/healthz")).status).toBe(200);
    await expect.poll(async () => (await gateway.get("/readyz")).status).toBe(200);
  });

  test("tokens are kept across runs, and differ between installations", async () => {
    const { token, adminToken } = gateway;
    expect(await serve(gateway.sandbox)).toMatchObject({ token, adminToken });
    const other = await serve({ servers: servers() });
    expect(new Set([token, adminToken, other.token, other.adminToken]).size).toBe(4);
  });

  test.each([
    { host: "evil.example" },
    { host: "127.0.0.1.evil.example" },
    { origin: "https://evil.example" },
    { origin: "http://localhost.evil.example" },
    { origin: "null" },
  ])("a request with %j gets 403, even with the token", async (headers) => {
    expect(await statusWith(headers)).toBe(403);
  });

  test("the gateway's own origin, and localhost as its host, are accepted", async () => {
    const { origin, port } = new URL(gateway.url);
    expect(await statusWith({ origin })).toBe(200);
    expect(await statusWith({ host: `localhost:${port}` })).toBe(200);
  });

  test("a request at the size limit is served, and one a byte longer gets 413 naming the setting", async () => {
    const send = (size: number) =>
      post(gateway.url, JSON.stringify(initializeRequest()).padEnd(size), bearer(gateway.token));
    expect((await send(65_536)).status).toBe(200);
    expect(await send(65_537)).toMatchObject({ status: 413, body: expect.stringContaining("requestSize") });
  });

  test("a session works until it is deleted, and then gets 404", async () => {
    const { headers } = await new RawHttpClient(gateway.url, bearer(gateway.token)).initialize();
    expect((await post(gateway.url, rpc(1, "ping"), headers)).status).toBe(200);
    expect((await post(gateway.url, { jsonrpc: "2.0", method: "notifications/initialized" }, headers)).status).toBe(
      202,
    );
    expect((await http(gateway.url, { method: "DELETE", headers })).status).toBeOneOf([200, 204]);
    expect((await post(gateway.url, rpc(2, "ping"), headers)).status).toBe(404);
  });

  test("a session id is no substitute for the token", async () => {
    const { authorization: _, ...session } = (await gateway.raw()).headers;
    expect((await post(gateway.url, rpc(1, "tools/list"), session)).status).toBe(401);
  });
});

describe("with auth.keys", () => {
  const keys = { ci: "ci-key-4f9c2b7e81d6a3059e7b1c44", ops: "ops-key-b81e5a0c7d294f63aa10d2e9" };
  let gateway: HttpGateway;

  beforeAll(async () => {
    const sha256 = createHash("sha256").update(keys.ops).digest("hex");
    const auth = {
      keys: [
        { name: "ci", key: "${CI_KEY}" },
        { name: "ops", sha256, groups: ["platform"] },
      ],
      admins: ["group:platform"],
    };
    const config = { servers: servers(), auth, http: { allowedOrigins: ["https://app.example"] } };
    gateway = await serve(new Sandbox(config, { CI_KEY: keys.ci }));
  });

  test("a key works whether the config holds it or its hash, and no token is generated", async () => {
    for (const key of Object.values(keys)) expect(await callText(await gateway.connect({ key }), "s__go")).toBe("s:go");
    expect(gateway).toMatchObject({ token: undefined, adminToken: undefined });
  });

  test("a key's hash, name or prefix is not a key", async () => {
    for (const key of [createHash("sha256").update(keys.ops).digest("hex"), "ci", keys.ci.slice(0, -1)]) {
      expect((await handshake(gateway, bearer(key))).status).toBe(401);
    }
  });

  test("only admins read /metrics", async () => {
    expect((await gateway.get("/metrics", keys.ci)).status).toBe(403);
    expect((await gateway.get("/metrics", keys.ops)).status).toBe(200);
  });

  test("one caller cannot use or end another's session", async () => {
    const owner = await gateway.raw({ key: keys.ci });
    const headers = { ...owner.headers, ...bearer(keys.ops) };
    expect((await post(gateway.url, rpc(1, "tools/list"), headers)).status).toBeOneOf([403, 404]);
    expect((await http(gateway.url, { method: "DELETE", headers })).status).toBeOneOf([403, 404]);
    expect((await owner.request("ping")).result).toEqual({});
  });

  test("an origin in http.allowedOrigins is accepted, and no other", async () => {
    expect((await handshake(gateway, { ...bearer(keys.ci), origin: "https://app.example" })).status).toBe(200);
    expect((await handshake(gateway, { ...bearer(keys.ci), origin: "http://app.example" })).status).toBe(403);
  });
});

describe("with auth: none", () => {
  test("no token is needed, and Host and Origin are still checked", async () => {
    const gateway = await serve({ servers: servers(), auth: "none" });
    expect(await callText(await gateway.connect(), "s__go")).toBe("s:go");
    expect((await gateway.get("/metrics")).status).toBe(200);
    expect((await handshake(gateway, { host: "evil.example" })).status).toBe(403);
    expect((await handshake(gateway, { origin: "https://evil.example" })).status).toBe(403);
  });

  test("the gateway refuses to listen beyond loopback", async () => {
    const sandbox = new Sandbox({ servers: servers(), auth: "none" });
    expect(await sandbox.run("serve", "--host", "0.0.0.0", "--port", "0")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/auth/),
    });
  });
});

test("/readyz fails while a required server is down, and /healthz does not", async () => {
  const gateway = await serve({ servers: { db: { ...scripted({ onStart: { exit: 1 } }).entry, required: true } } });
  expect((await gateway.get("/readyz")).status).toBe(503);
  expect((await gateway.get("/healthz")).status).toBe(200);
});

test("/readyz fails for as long as the audit log cannot be written", async () => {
  const sandbox = new Sandbox({ servers: {}, audit: { dir: "audit" } });
  const obstacle = sandbox.write("audit", "in the way");
  const gateway = await serve(sandbox);
  const readiness = async () => (await gateway.get("/readyz")).status;
  await expect.poll(readiness).toBe(503);
  rmSync(obstacle);
  await expect.poll(readiness, { timeout: 10_000 }).toBe(200);
});
