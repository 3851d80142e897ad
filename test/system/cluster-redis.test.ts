// What a replica relies on from Redis and from its client library.
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { certificate } from "../support/certificate.ts";
import { Child, callText, defer, HttpGateway, round, Sandbox, scripted, serve } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { keyOf, REDIS_PASSWORD, RedisServer, SECRET, startRedis } from "./cluster-rig.ts";

function replicaOf(redis: string, env: Record<string, string> = {}) {
  const config = {
    servers: { s: scripted({ name: "s", tools: ["go"] }).entry },
    auth: { keys: [{ name: "ann", key: keyOf("ann") }], admins: ["key:ann"] },
    policy: { rateLimits: [{ tools: ["s/go"], rate: "1000/h" }] },
    // Alone in its cluster, it is never asked.
    cluster: { redis, secret: SECRET, advertise: "http://127.0.0.1" },
  };
  return serve(new Sandbox(config, env));
}

const readiness = async (replica: HttpGateway) => (await replica.get("/readyz")).status;
const join = (socket: Socket, { port }: RedisServer) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});

async function addressOf(front: Server, host = "127.0.0.1") {
  await once(front.listen(0, "127.0.0.1"), "listening");
  defer(() => front.close());
  return `:${REDIS_PASSWORD}@${host}:${(front.address() as AddressInfo).port}`;
}

test("rediss:// names its host in the handshake, and trusts no unknown certificate", async () => {
  const redis = await startRedis();
  const pair = certificate("localhost");
  const front = createTlsServer(pair, (socket) =>
    socket.servername === "localhost" ? join(socket, redis) : socket.destroy(),
  );
  const url = `rediss://${await addressOf(front, "localhost")}`;
  const trusting = await replicaOf(url, { NODE_EXTRA_CA_CERTS: new Sandbox().write("ca.crt", pair.cert) });
  await expect.poll(() => readiness(trusting)).toBe(200);
  const wary = await replicaOf(url);
  await expect.poll(() => wary.stderr).toContain("cannot be used");
  expect(await readiness(wary)).toBe(503);
});

test("a replica follows its address to the new primary, and never asks for longer timeouts", async () => {
  const [old, promoted] = [await startRedis(), await startRedis()];
  let primary = old;
  let sent = "";
  const front = createServer((socket) => {
    join(socket, primary);
    socket.on("data", (bytes) => {
      sent += bytes;
    });
  });
  const replica = await replicaOf(`redis://${await addressOf(front)}`);
  await expect.poll(() => readiness(replica)).toBe(200);
  primary = promoted;
  await old.command("REPLICAOF", "127.0.0.1", `${promoted.port}`);
  await expect.poll(() => promoted.command("KEYS", "*:lease:*")).toHaveLength(1);
  expect(sent).not.toMatch(/MAINT_NOTIFICATIONS/i);
});

test("a Redis that is loading its data counts as down, and does not keep a replica from listening", async () => {
  const redis = await startRedis();
  const data = new Sandbox();
  data.write("appendonly.aof", "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n".repeat(400_000));
  await redis.stop();
  // Two minutes of loading, at the least.
  const [command, ...args] = [...redis.child.process.spawnargs, "--appendonly", "yes", "--key-load-delay", "300"];
  const loading = new Child({ command, args, cwd: data.dir });
  await expect.poll(() => loading.stdout).toContain("Server initialized");
  const replica = await replicaOf(redis.url);
  await expect.poll(() => replica.stderr).toContain("cannot be used");
  expect(await readiness(replica)).toBe(503);
  await loading.stop();
  await redis.start();
  await expect.poll(() => readiness(replica)).toBe(200);
});

test("the URL's database is the only one used, even if Redis has no such database", async () => {
  const redis = await startRedis();
  const [housed, homeless] = [await replicaOf(`${redis.url}/3`), await replicaOf(`${redis.url}/99`)];
  await expect.poll(() => readiness(housed)).toBe(200);
  await expect.poll(() => homeless.stderr).toContain("cannot be used");
  expect(await readiness(homeless)).toBe(503);
  expect(String(await redis.command("INFO", "keyspace")).match(/^db\d+/gm)).toEqual(["db3"]);
});

test("a user's percent-encoded password works, and a wrong one is not logged", async () => {
  const redis = await startRedis();
  const password = "p@ss/w:rd#100%?";
  await redis.command("ACL", "SETUSER", "gateway", "on", `>${password}`, "~manifold:*", "+@all", "-@dangerous");
  const as = (given: string) => replicaOf(`redis://gateway:${encodeURIComponent(given)}@127.0.0.1:${redis.port}`);
  const [right, wrong] = [await as(password), await as("a-mistaken-password")];
  await expect.poll(() => readiness(right)).toBe(200);
  expect(await callText(await right.connect({ key: keyOf("ann") }), "s__go")).toBe("s:go");
  await expect.poll(() => wrong.stderr).toContain("cannot be used");
  expect(wrong.stderr).not.toContain("a-mistaken-password");
});

test("a count whose answer is lost is not sent again, and a forgotten script is", async () => {
  const redis = await startRedis();
  let cutting = false;
  const front = createServer((socket) => {
    const onward = connect(redis.port, "127.0.0.1");
    pipeline(socket, onward, socket, () => {});
    socket.on("data", (bytes) => {
      if (!cutting || !/evalsha/.test(String(bytes))) return;
      cutting = false;
      onward.unpipe(socket).resume();
    });
  });
  const replica = await replicaOf(`redis://${await addressOf(front)}`);
  await expect.poll(() => readiness(replica)).toBe(200);
  const client = await replica.connect({ key: keyOf("ann") });
  expect(await callText(client, "s__go")).toBe("s:go");
  await redis.command("SCRIPT", "FLUSH");
  expect(await callText(client, "s__go")).toBe("s:go");
  cutting = true;
  expect(await callText(client, "s__go")).toContain("cannot check a rate limit");
  await expect.poll(() => replica.stderr).toMatch(/Redis can be used again/);
  const [key] = (await redis.command("KEYS", "*:rate:*")) as string[];
  expect(await redis.command("GET", key)).toBe("3");
});

test("a replica warns once of a Redis that does not persist or may evict", async () => {
  const redis = await startRedis("--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru");
  const replica = await replicaOf(redis.url);
  await expect.poll(() => replica.stderr).toMatch(/no append-only file.*may evict keys/);
  await redis.command("CLIENT", "KILL", "TYPE", "normal");
  await expect.poll(() => redis.command("CLIENT", "LIST")).toContain("cmd=eval");
  await replica.stop();
  expect(replica.stderr.match(/append-only/g)).toHaveLength(1);
});

const shipped = (name: string) => readFileSync(`deploy/${name}`, "utf8");
test.each([
  ["Compose", parse(shipped("compose/compose.yaml").replaceAll("$$", "$")).services.redis],
  ["Kubernetes", parseAllDocuments(shipped("kubernetes/redis.yaml"))[0]?.toJS().spec.template.spec.containers[0]],
])("the Redis of %s keeps a block when it is killed, and gets no warning", async (_, { command: [sh, flag, line] }) => {
  const [redis, cwd] = [new RedisServer(await freePort()), new Sandbox().dir];
  const start = async () => {
    const args = [flag, `${line} --bind 127.0.0.1 --port ${redis.port}`];
    const child = new Child({ command: sh, args, cwd, env: { PATH: process.env.PATH, REDISCLI_AUTH: REDIS_PASSWORD } });
    await expect.poll(() => child.stdout).toContain("Ready to accept");
    return child;
  };
  const first = await start();
  const replica = await replicaOf(redis.url);
  await replica.sandbox.run("block", "key:ann");
  expect(replica.stderr).not.toContain("can lose");
  for (const { process, exited } of [replica.child, first]) {
    process.kill("SIGKILL");
    await exited;
  }
  await start();
  expect((await replica.sandbox.run("block")).stdout).toContain("key:ann");
});

/** Two replicas, of which the first reaches Redis through `front`. */
async function pair() {
  const redis = await startRedis();
  const sockets = new Set<Socket>();
  const front = createServer((socket) => {
    sockets.add(socket);
    join(socket, redis);
  });
  const start = async (address: string) => {
    const port = await freePort();
    const sandbox = new Sandbox({
      servers: { s: scripted({ name: "s", tools: ["go"] }).entry },
      auth: { keys: [{ name: "ann", key: keyOf("ann") }] },
      audit: { dir: "audit" },
      cluster: { redis: `redis://${address}`, secret: SECRET, advertise: `http://127.0.0.1:${port}` },
    });
    const child = sandbox.spawn("serve", "--port", `${port}`, "--json");
    defer(() => child.process.kill("SIGKILL"));
    return new HttpGateway(sandbox, child, JSON.parse(await child.firstLine()));
  };
  const second = await start(`:${REDIS_PASSWORD}@127.0.0.1:${redis.port}`);
  const first = await start(await addressOf(front));
  const cutOff = () => {
    front.close();
    for (const socket of sockets) socket.destroy();
  };
  return { redis, first, second, cutOff };
}

const LONG = { timeout: 15_000 };

test("a replica that alone has lost Redis is not ready, and is again once all have", async () => {
  const { redis, first, second, cutOff } = await pair();
  expect(await readiness(first)).toBe(200);
  cutOff();
  await expect.poll(() => readiness(first), LONG).toBe(503);
  await redis.stop();
  await expect.poll(() => readiness(first), LONG).toBe(200);
  expect(await readiness(second)).toBe(200);
});

test("a replica whose audit log fails hands its callers to one whose log works", async () => {
  const { first, second } = await pair();
  const go = async (entry: HttpGateway) =>
    JSON.stringify(await round(entry, "tools/call", { name: "s__go" }, { key: keyOf("ann") }));
  expect(await go(first)).toContain("s:go");
  const folder = `${first.sandbox.dir}/audit`;
  renameSync(folder, `${folder}-moved`);
  writeFileSync(folder, "in the way");
  await expect.poll(() => go(second), LONG).toContain("audit log cannot be written");
  expect(await readiness(first)).toBe(503);
  await expect.poll(() => go(second), LONG).toContain("s:go");
});
