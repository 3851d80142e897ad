import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Agent, request } from "undici";
import { expect, test } from "vitest";
import { certificate } from "../../support/certificate.ts";
import { bearer, defer, type HttpGateway, initializeRequest, post, Sandbox, serve } from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";
import { eventually, reconfigure, reloads } from "../../support/reload.ts";

const handshake = async (gateway: HttpGateway, key?: string, headers = {}) =>
  (await post(gateway.url, initializeRequest(), { ...bearer(key), ...headers })).status;
const records = ({ sandbox }: HttpGateway, wanted: string) =>
  sandbox.auditFiles().flatMap((all) => all.filter(({ type }) => type === wanted));

test("manifold key prints a key, and an entry that admits it when pasted", async () => {
  const sandbox = new Sandbox();
  const { stdout } = await sandbox.run("key", "ci: #1", "--groups", "bots, ops");
  const key = /mf_\S+/.exec(stdout)?.[0];
  const entry = stdout.slice(stdout.indexOf("auth:"));
  expect(entry).not.toContain(key);
  sandbox.configure(`servers: {}\n${entry}  admins: ["group:ops"]\n`);
  expect((await (await serve(sandbox)).get("/metrics", key)).status).toBe(200);
  const second = (await sandbox.run("key", "ci", "--json")).json();
  expect(second).toMatchObject({ entry: { name: "ci", groups: [] } });
  expect(second.key).not.toBe(key);
  expect((await sandbox.run("key", " ")).status).toBe(2);
});

test("removing the last key, an admin's, admits neither it nor the generated tokens", async () => {
  const gateway = await serve({ servers: {} });
  const { sandbox } = gateway;
  const { client, admin } = JSON.parse(readFileSync(join(sandbox.stateDir, "tokens.json"), "utf8"));
  const statuses = () => Promise.all(["ann", client, admin].map((key) => handshake(gateway, key)));
  const revoked = 'servers: {}\nauth:\n  admins: ["key:ann"]\n  keys:\n';
  await reconfigure(sandbox, `${revoked}    - { name: ann, key: ann }\n`);
  expect(await statuses()).toEqual([200, 401, 401]);
  await reconfigure(sandbox, revoked);
  expect(await statuses()).toEqual([401, 401, 401]);
  expect(await sandbox.run("check")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("warning: auth.admins names key:ann"),
  });
});

const KEYED = { servers: {}, auth: { keys: [{ name: "ann", key: "ann" }] } };
const storedTokens = ({ stateDir }: Sandbox) => JSON.parse(readFileSync(join(stateDir, "tokens.json"), "utf8"));

test.each([
  ["keys", KEYED.auth],
  ["oidc", { oidc: { issuer: "http://127.0.0.1:1", audience: "a" } }],
])("generated tokens do not come back when auth.%s is removed by a reload", async (_, auth) => {
  const gateway = await serve({ servers: {} });
  await reconfigure(gateway.sandbox, { servers: {}, auth });
  await reconfigure(gateway.sandbox, { servers: {} });
  const tokens = [gateway.token, gateway.adminToken, storedTokens(gateway.sandbox).client];
  expect(await Promise.all(tokens.map((token) => handshake(gateway, token)))).toEqual([401, 401, 200]);
});

test("generated tokens do not come back between runs, though another config's keys leave them alone", async () => {
  const sandbox = new Sandbox();
  const run = async (file: string, config: object) => {
    sandbox.env.MANIFOLD_CONFIG = sandbox.write(file, config);
    const gateway = await serve(sandbox);
    await gateway.stop();
    return gateway.token;
  };
  const first = await run("own.yaml", { servers: {} });
  await run("team.yaml", KEYED);
  expect(await run("own.yaml", { servers: {} })).toBe(first);
  const second = await run("team.yaml", { servers: {} });
  expect(second).not.toBe(first);
  expect(await run("team.yaml", { servers: {} })).toBe(second);
});

posixTest.each([
  ["one", "link", "one"],
  ["link", "one", "one"],
  ["link", "link", "two"],
])("tokens retired through %s stay so through %s, with the link at %s", async (first, second, target) => {
  const sandbox = new Sandbox();
  const run = async (folder: string, linked: string, config: object) => {
    sandbox.write(`${linked}/gateway.yaml`, config);
    rmSync(join(sandbox.dir, "link"), { force: true });
    symlinkSync(linked, join(sandbox.dir, "link"));
    sandbox.env.MANIFOLD_CONFIG = join(sandbox.dir, folder, "gateway.yaml");
    const gateway = await serve(sandbox);
    await gateway.stop();
    return gateway.token;
  };
  const old = await run(first, "one", { servers: {} });
  await run(first, "one", KEYED);
  expect(await run(second, target, { servers: {} })).not.toBe(old);
});

test("a scraper reads /metrics and nothing else", async () => {
  const keys = ["prom", "dev", "root"].map((name) => ({ name, key: name }));
  const gateway = await serve({ servers: {}, auth: { keys, scrapers: ["key:prom"], admins: ["key:root"] } });
  const access = async (key: string) => [(await gateway.get("/metrics", key)).status, await handshake(gateway, key)];
  expect(await access("prom")).toEqual([200, 403]);
  expect(await access("dev")).toEqual([403, 200]);
  expect(await access("root")).toEqual([200, 200]);
  expect((await gateway.get("/api/approvals", "prom")).status).toBe(403);
  expect((await gateway.get("/.well-known/oauth-protected-resource")).status).toBe(404);
  await eventually(() => records(gateway, "login_failed")[0]).toMatchObject({ cause: "forbidden", caller: "key:prom" });
});

test.each([
  [[], "127.0.0.1"],
  [["10.0.0.0/8"], "127.0.0.1"],
  [["127.0.0.1"], "192.0.2.2"],
])("with trustProxy %j a failed login is recorded from %s", async (trustProxy, address) => {
  const gateway = await serve({ servers: {}, http: { trustProxy } });
  await handshake(gateway, "wrong", { "x-forwarded-for": "192.0.2.1, 192.0.2.2" });
  await eventually(() => records(gateway, "login_failed")).toMatchObject([{ address, cause: "unknown_token" }]);
});

test("many failed logins leave a bounded number of records, and a count of the rest", async () => {
  const gateway = await serve({ servers: {}, http: { trustProxy: ["127.0.0.1"] } });
  const failFrom = (host: number) => handshake(gateway, "wrong", { "x-forwarded-for": `192.0.2.${host}` });
  for (let attempt = 0; attempt < 30; attempt++) await failFrom(0);
  for (let host = 1; host <= 100; host++) await failFrom(host);
  await gateway.stop();
  const failed = records(gateway, "login_failed");
  expect(failed).toHaveLength(100);
  expect(failed.filter(({ address }) => address === "192.0.2.0")).toHaveLength(10);
  expect(records(gateway, "login_failures_omitted")).toMatchObject([{ count: 30 }]);
});

test("HTTPS takes up a renewed certificate once its key is there too", async () => {
  const sandbox = new Sandbox({ servers: {}, http: { tls: { cert: "live.crt", key: "live.key" } } });
  const [first, second] = [certificate(), certificate()];
  sandbox.write("live.crt", first.cert);
  sandbox.write("live.key", first.key);
  const { url } = await serve(sandbox);
  const statusTrusting = async (ca: string) => {
    const dispatcher = new Agent({ connect: { ca } });
    defer(() => dispatcher.destroy());
    const { statusCode, body } = await request(new URL("/healthz", url), { dispatcher });
    await body.dump();
    return statusCode;
  };
  expect(url).toMatch(/^https:/);
  sandbox.write("live.crt", second.cert);
  await eventually(() => reloads(sandbox)).toContain(false);
  expect(await statusTrusting(first.cert)).toBe(200);
  sandbox.write("live.key", second.key);
  await eventually(() => reloads(sandbox)).toContain(true);
  expect(await statusTrusting(second.cert)).toBe(200);
});

test.each([
  [{ auth: { oidc: { issuer: "http://id.example.com", audience: "a" } } }, "must start with https://"],
  [{ auth: { oidc: { issuer: "https://id.example.com" } } }, "audience is missing"],
  [{ auth: { scrapers: ["*"] } }, "would keep every caller"],
  [{ http: { trustProxy: ["proxy"] } }, "must be an IP address"],
  [{ http: { trustProxy: ["0.0.0.0/0"] } }, "Name the proxies"],
  [{ http: { tls: { cert: "absent", key: "absent" } } }, "does not exist"],
  [{ http: { tls: { cert: "gateway.yaml", key: "gateway.yaml" } } }, "PEM"],
])("%j is refused with: %s", async (settings, message) => {
  const { status, stderr } = await new Sandbox({ servers: {}, ...settings }).run("check");
  expect(status).toBe(2);
  expect(stderr).toContain(message);
});
