import { expect, test } from "vitest";
import { caller, keys } from "../support/approvals.ts";
import { HMAC_KEY } from "../support/audit.ts";
import { call, Sandbox, scripted, serve, stdio } from "../support/index.ts";

const auth = {
  keys: [
    { name: "ann", key: keys.ann, groups: ["ops"] },
    { name: "bob", key: keys.bob },
  ],
};
const servers = () => ({ s: scripted({ tools: ["read", "send"], resources: ["docs://a?q=1"] }).entry });

async function found(sandbox: Sandbox, ...filters: string[]) {
  const { stdout } = await sandbox.run("audit", "query", "--json", ...filters);
  return stdout.split("\n").flatMap((line) => (line ? JSON.parse(line).tool : []));
}

test("a record has groups, address, session and marks, and each can be searched for", async () => {
  const sandbox = new Sandbox({ servers: servers(), auth, policy: { marks: { private: ["s/read"] } } });
  const gateway = await serve(sandbox);
  const headers = { "x-forwarded-for": "192.0.2.1", "manifold-client-address": "192.0.2.2", "manifold-peer": "x" };
  const ann = await gateway.connect({ key: keys.ann, headers });
  await call(ann, "s__read");
  await call(ann, "s__send");
  await (await caller("modern", gateway, { key: keys.bob }))("s__send");
  const [first, second, third] = sandbox.auditedCalls();
  expect(second).toMatchObject({ groups: ["ops"], address: "127.0.0.1", marks: ["private"], session: first.session });
  expect([first.marks, third.session, third.groups]).toEqual([undefined, undefined, []]);
  expect(JSON.stringify(first)).not.toContain(ann.transport.sessionId);
  expect(await found(sandbox, "--who", "group:op*")).toEqual(["read", "send"]);
  expect(await found(sandbox, "--session", first.session, "--mark", "private")).toEqual(["send"]);
  expect(await found(sandbox, "--address", "192.*")).toEqual([]);
  const [heading, row] = (await sandbox.run("audit", "query", "--csv", "--mark", "*")).stdout.split("\n");
  expect(heading).toMatch(/,series,seq,email,groups,address,session,marks,digest,project$/);
  expect(row).toContain(`,,"[""ops""]",127.0.0.1,${first.session},"[""private""]",${second.digest},`);
});

test("behind trusted proxies, the address is the last one that is not theirs", async () => {
  const sandbox = new Sandbox({ servers: servers(), http: { trustProxy: ["127.0.0.1", "10.0.0.0/8"] } });
  const headers = { "x-forwarded-for": "192.0.2.1, 2001:db8::7, 10.1.1.1" };
  const client = await (await serve(sandbox)).connect({ headers });
  await call(client, "s__read");
  await call(client, "s__read", { text: "x".repeat(200_000) });
  expect(sandbox.auditedCalls().map(({ address }) => address)).toEqual(["2001:db8::7", "2001:db8::7"]);
});

test("--arguments finds small, large and refused calls, by the gateway's own secret", async () => {
  const sandbox = new Sandbox({ servers: servers() });
  const client = await (await stdio(sandbox)).connect();
  const large = { text: "é".repeat(100_000) };
  await call(client, "s__read", { path: "/salaries", n: 1 });
  await call(client, "s__send", large);
  await call(client, "nothing", large).catch(String);
  const [{ uri }] = (await client.listResources()).resources;
  await client.readResource({ uri });
  expect(JSON.stringify(sandbox.auditedCalls())).not.toContain("salaries");
  expect(await found(sandbox, "--arguments", '{ "n": 1, "path": "\\u002fsalaries" }')).toEqual(["read"]);
  expect(await found(sandbox, "--arguments", '{"n":2,"path":"/salaries"}')).toEqual([]);
  expect(await found(sandbox, "--arguments", JSON.stringify(large))).toEqual(["send", "nothing"]);
  expect(await found(sandbox, "--arguments", JSON.stringify({ uri }))).toEqual(["docs://a?q=***"]);
  expect((await sandbox.run("audit", "query", "--arguments", "path=a")).stderr).toMatch(
    /^--arguments must be a JSON object, .* What was given is not valid JSON/,
  );
});

test("--arguments works across a rotated key, and says when a key is missing", async () => {
  const sandbox = new Sandbox({ servers: servers(), audit: { hmacKey: HMAC_KEY } });
  await call(await (await stdio(sandbox)).connect(), "s__read", { a: 1 });
  const withKeys = (...hmacKey: string[]) =>
    sandbox.write("other.json", JSON.stringify({ servers: {}, audit: { hmacKey } }));
  const newKey = HMAC_KEY.toUpperCase();
  expect(await found(sandbox, "-c", withKeys(newKey, HMAC_KEY), "--arguments", '{"a":1}')).toEqual(["read"]);
  expect(await sandbox.run("audit", "query", "-c", withKeys(newKey), "--arguments", '{"a":1}')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("a key that is not here"),
  });
});
