import { randomUUID } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ResourceUpdatedNotificationSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { auth, keys } from "../../support/approvals.ts";
import { identityProvider } from "../../support/identity-provider.ts";
import {
  bearer,
  callText,
  type HeaderMap,
  type HttpGateway,
  http,
  post,
  RawHttpClient,
  rpc,
  Sandbox,
  scripted,
  serve,
  serveProcess,
  temporaryFolder,
  textOf,
} from "../../support/index.ts";
import { eventually } from "../../support/reload.ts";
import { sdkServer } from "../../support/sdk-servers.ts";

const simple = (more = {}) => ({ auth, servers: {}, ...more });
const open = async (gateway: HttpGateway, key = keys.ann) => (await gateway.raw({ key })).headers;
const ping = async ({ url }: { url: string }, headers: HeaderMap) => (await post(url, rpc(1, "ping"), headers)).status;
const remove = async ({ url }: HttpGateway, headers: HeaderMap) =>
  (await http(url, { method: "DELETE", headers })).status;

async function restart(gateway: HttpGateway, meanwhile?: () => unknown) {
  await gateway.stop();
  await meanwhile?.();
  return serve(gateway.sandbox);
}

test("after kill -9, an SDK client's stream comes back by itself, with its subscriptions", async () => {
  const first = await serveProcess({ servers: { s: (await sdkServer("legacy")).entry } });
  const heard: string[] = [];
  const client = await first.connect();
  for (const schema of [ResourceUpdatedNotificationSchema, ToolListChangedNotificationSchema]) {
    client.setNotificationHandler(schema, ({ method }) => void heard.push(method));
  }
  await client.subscribeResource({ uri: "fixture://note" });
  const touch = async () => {
    await callText(client, "s__touch", { uri: "fixture://note" });
    return heard;
  };
  await eventually(touch).toContain("notifications/resources/updated");
  first.child.process.kill("SIGKILL");
  await first.child.exited;
  heard.length = 0;
  await first.sandbox.spawn("serve", "--port", new URL(first.url).port, "--json").firstLine();
  await eventually(() => heard).toContain("notifications/tools/list_changed");
  await eventually(touch).toContain("notifications/resources/updated");
});

test("a resumed session has its revision, capabilities, name, log level and subscriptions", async () => {
  const server = scripted({
    tools: ["work"],
    resources: ["note://a", "note://b"],
    capabilities: { resources: { subscribe: true }, logging: {} },
    on: {
      "resources/subscribe": { result: {} },
      "resources/unsubscribe": { result: {} },
      "logging/setLevel": { result: {} },
    },
  });
  const first = await serve(simple({ servers: { s: server.entry } }));
  const capabilities = { sampling: {} };
  const before = await first.raw({ key: keys.ann, name: "editor", protocolVersion: "2025-03-26", capabilities });
  await before.request("logging/setLevel", { level: "error" });
  for (const uri of ["note://a", "note://b"])
    expect((await before.request("resources/subscribe", { uri }))?.result).toBeDefined();
  await before.request("resources/unsubscribe", { uri: "note://a" });
  const second = await restart(first);
  const earlier = server.received().length;
  const since = (method: string) =>
    server
      .received()
      .slice(earlier)
      .filter((each) => each.method === method);

  const { messages, replies } = await new RawHttpClient(second.url, before.headers).send(
    rpc(1, "tools/call", { name: "s__work" }),
  );
  expect(textOf(replies[0]?.result)).toBe("scripted:work");
  expect(messages.map(({ method }) => method)).toContain("notifications/tools/list_changed");
  expect(since("initialize").at(-1)?.params).toMatchObject({ capabilities });
  await eventually(() => since("resources/subscribe")).toMatchObject([{ params: { uri: "note://b" } }]);
  await eventually(() => since("logging/setLevel")).toMatchObject([{ params: { level: "error" } }]);
  expect(second.sandbox.auditedCalls().findLast(({ tool }) => tool === "work")).toMatchObject({ client: "editor" });
  const other = await post(second.url, rpc(2, "ping"), { ...before.headers, "mcp-protocol-version": "1999-01-01" });
  expect(other.body).toContain("must be 2025-03-26");
});

test("a session that was deleted, is another caller's or profile's, or is made up is not resumed", async () => {
  const first = await serve(simple({ profiles: { few: {} } }));
  const [kept, deleted, deletedLater] = [await open(first), await open(first), await open(first)];
  expect(await remove(first, deleted)).toBe(204);
  const second = await restart(first);
  expect(await remove(second, deletedLater)).toBe(204);
  const madeUp = [randomUUID(), "../../secret"].map((id) => ({ ...kept, "mcp-session-id": id }));
  for (const headers of [deleted, deletedLater, { ...kept, ...bearer(keys.eve) }, ...madeUp]) {
    expect(await ping(second, headers)).toBe(404);
  }
  expect(await ping({ url: `${second.url}/few` }, kept)).toBe(404);
  expect(readdirSync(join(second.sandbox.stateDir, "records/sessions"))).toHaveLength(1);
  expect(await ping(second, kept)).toBe(200);
});

test("idle time counts across a restart, from the last use", async () => {
  const first = await serve(simple({ limits: { sessionIdle: "2s" } }));
  const [idle, used] = [await open(first), await open(first)];
  for (let pings = 0; pings < 11; pings++) await sleep(200, await ping(first, used));
  const second = await restart(first);
  expect([await ping(second, used), await ping(second, idle)]).toEqual([200, 404]);
});

test("a block ends sessions for good, held or not, and later ones go on", async () => {
  const first = await serve(simple());
  const [stored, others] = [await open(first), await open(first, keys.eve)];
  const second = await restart(first);
  const held = await open(second);
  await second.sandbox.run("block", "key:ann");
  await eventually(() => ping(second, held)).toBe(403);
  await second.sandbox.run("unblock", "key:ann");
  await eventually(() => ping(second, held)).toBe(404);
  const later = await open(second);
  const third = await restart(second);
  const statuses = await Promise.all([stored, held, others, later].map((headers) => ping(third, headers)));
  expect(statuses).toEqual([404, 404, 200, 200]);
});

test("a session goes on under the groups of a refreshed token, and its open call is answered", async () => {
  const idp = await identityProvider();
  const sandbox = new Sandbox();
  const server = scripted({
    tools: ["go", { name: "slow", does: { until: join(sandbox.dir, "gate"), text: "done" } }],
  });
  const rules = [{ name: "no", effect: "deny", tools: ["s/go"], who: ["group:guests"] }];
  sandbox.configure({ servers: { s: server.entry }, auth: { oidc: idp.oidc }, policy: { rules } });
  const session = await (await serve(sandbox)).raw({ key: await idp.token({ groups: ["staff"] }) });
  const use = async (name: string) => textOf((await session.request("tools/call", { name }))?.result);
  expect(await use("s__go")).toBe("scripted:go");
  const slow = use("s__slow");
  await eventually(() => server.received("tools/call")).toHaveLength(2);
  Object.assign(session.headers, bearer(await idp.token({ groups: ["guests"] })));
  expect((await session.request("tools/list"))?.result).toMatchObject({ tools: [{ name: "s__slow" }] });
  expect((await session.request("tools/call", { name: "s__go" }))?.error).toBeDefined();
  sandbox.write("gate", "");
  expect(await slow).toBe("done");
});

test("rotating auth.secret loses no session, even one that is not used meanwhile", async () => {
  const [older, newer] = ["a".repeat(32), "b".repeat(32)];
  const under = (...secret: string[]) => simple({ auth: { ...auth, secret } });
  const first = await serve(under(older));
  const session = await open(first);
  const second = await restart(first, () => first.sandbox.configure(under(newer, older)));
  await eventually(() => second.stderr).toContain("now sealed with the first secret");
  expect(await ping(await restart(second, () => first.sandbox.configure(under(newer))), session)).toBe(200);
});

test("concurrent requests resume one session, within the limit on sessions", async () => {
  const first = await serve(simple());
  const [one, other] = [await open(first), await open(first)];
  const second = await restart(first, () => first.sandbox.configure(simple({ limits: { sessionsPerCaller: 1 } })));
  expect(await Promise.all(Array.from({ length: 8 }, () => ping(second, one)))).toEqual(Array(8).fill(200));
  expect(await ping(second, other)).toBe(503);
  await remove(second, one);
  expect(await ping(second, other)).toBe(200);
});

test("while records cannot be read or written, sessions open and work, and an unknown one gets 503", async () => {
  const sandbox = new Sandbox(simple());
  const obstacle = sandbox.write("state/records/sessions", "in the way");
  const gateway = await serve(sandbox);
  const session = await open(gateway);
  const unknown = { ...session, "mcp-session-id": randomUUID() };
  expect(await ping(gateway, session)).toBe(200);
  expect(await post(gateway.url, rpc(1, "ping"), unknown)).toMatchObject({
    status: 503,
    headers: { "retry-after": "2" },
  });
  expect(await remove(gateway, session)).toBe(204);
  rmSync(obstacle);
  expect([await ping(gateway, unknown), await ping(gateway, session)]).toEqual([404, 404]);
});

test("a session keeps its own instance and its open calls when its caller's groups change", async () => {
  const [idp, path] = [await identityProvider(), join(temporaryFolder(), "gate")];
  const server = scripted({
    tools: [
      { name: "count", does: { count: true } },
      { name: "slow", does: { until: path } },
    ],
  });
  const gateway = await serve({
    auth: { oidc: idp.oidc },
    http: { publicUrl: idp.oidc.audience },
    servers: { s: { ...server.entry, isolation: "session" } },
  });
  const session = await open(gateway, await idp.token({ groups: ["a"] }));
  const call = async (id: number, name: string, group: string) => {
    const headers = { ...session, ...bearer(await idp.token({ groups: [group] })) };
    return (await post(gateway.url, rpc(id, "tools/call", { name }), headers)).body;
  };
  expect(await call(1, "s__count", "a")).toContain('"text":"1"');
  expect(await call(2, "s__count", "b")).toContain('"text":"2"');
  const slow = call(3, "s__slow", "b");
  await eventually(() => server.received("tools/call")).toHaveLength(3);
  expect(await call(4, "s__count", "c")).toContain('"text":"3"');
  writeFileSync(path, "");
  expect(await slow).toContain('"result"');
  expect(await slow).not.toContain("isError");
});
