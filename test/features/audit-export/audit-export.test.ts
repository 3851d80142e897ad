import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { AuditLog } from "../../../src/audit/log.ts";
import { cursorPath } from "../../../src/features/audit-export/cursor.ts";
import { Shipper } from "../../../src/features/audit-export/shipper.ts";
import { createGateway } from "../../../src/index.ts";
import { filesIn, logCall } from "../../support/audit.ts";
import { temporaryFolder } from "../../support/cleanup.ts";
import { defer, Sandbox, scripted, serve, serveProcess } from "../../support/index.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

type LogRecord = { body: { stringValue: string }; timeUnixNano: string; attributes: { key: string; value: object }[] };
type Logs = { resourceLogs: { scopeLogs: { logRecords: LogRecord[] }[] }[] };

/** An OTLP/HTTP receiver on loopback. `status` decides on each batch, and 0 hangs. */
async function receive(status: (lines: string[]) => number = () => 200) {
  const receiver = {
    url: "",
    status,
    answer: {},
    requests: [] as IncomingMessage[],
    records: [] as LogRecord[],
    lines: [] as string[],
  };
  const server = createServer(async (request, response) => {
    const logs = (await json(request).catch(() => ({ resourceLogs: [] }))) as Logs;
    const records = logs.resourceLogs.flatMap(({ scopeLogs }) => scopeLogs.flatMap((scope) => scope.logRecords));
    const lines = records.map(({ body }) => body.stringValue);
    const code = receiver.status(lines);
    receiver.requests.push(request);
    if (code === 200) {
      receiver.records.push(...records);
      receiver.lines.push(...lines);
    }
    if (code) response.writeHead(code).end(JSON.stringify(code === 200 ? receiver.answer : { message: request.url }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return receiver;
}

const OWNER = { path: "/a.yaml" };
const linesIn = (dir: string) => filesIn(dir).flatMap((file) => readFileSync(file, "utf8").split("\n").slice(0, -1));
const auditOf = (sandbox: Sandbox) => join(sandbox.stateDir, "audit");
const configFor = (otlp?: string) => ({ servers: { files: scripted({ tools: ["read"] }).entry }, audit: { otlp } });

function write(dir: string, tools: string[], path = OWNER.path) {
  const log = new AuditLog({ dir });
  log.configure({ config: { path, hash: "0" } });
  for (const tool of tools) logCall(log, { tool });
  log.close();
  return dir;
}

function ship(dir: string, url: string) {
  const shipper = new Shipper(dir, OWNER);
  shipper.configure(url);
  defer(() => shipper.close());
  const caughtUp = () => eventually(() => shipper.status()).toMatchObject({ bytes: 0 });
  return Object.assign(shipper, { caughtUp });
}

test("records arrive whole after an outage, which holds up no call and logs no secret", async () => {
  const receiver = await receive(() => 401);
  const sandbox = new Sandbox(configFor(`${receiver.url}?key=s3cret`), { OTEL_EXPORTER_OTLP_HEADERS: "x-key=k%201" });
  const gateway = await serve(sandbox);
  await (await gateway.connect()).callTool({ name: "files__read" });
  await eventually(() => gateway.metric("manifold_audit_export_failing")).toBe(1);
  expect(await gateway.metric("manifold_audit_export_backlog_bytes")).toBeGreaterThan(0);
  receiver.status = () => 200;
  receiver.answer = { partialSuccess: { rejectedLogRecords: 1, errorMessage: "too old" } };
  await gateway.stop();
  expect(receiver.lines).toEqual(linesIn(auditOf(sandbox)));
  expect(receiver.requests[0]).toMatchObject({ url: "/v1/logs?key=s3cret", headers: { "x-key": "k 1" } });
  const [header, start] = receiver.lines.map((line) => JSON.parse(line));
  expect(receiver.records[1]?.timeUnixNano).toBe(`${Date.parse(start.time)}000000`);
  const attributes = receiver.records[1]?.attributes.map(({ value }) => Object.values(value)[0]);
  expect(attributes).toEqual([header.series, 1, 1, "start"]);
  expect(gateway.stderr).toMatch(/HTTP 401.*too old/s);
  expect(gateway.stderr + sandbox.storedText()).not.toContain("s3cret");
});

test("a later gateway ships what a killed one and a command left", async () => {
  const receiver = await receive(() => 0);
  const sandbox = new Sandbox(configFor(receiver.url));
  const killed = await serveProcess(sandbox);
  await eventually(() => receiver.requests.length).toBe(1);
  await (await killed.connect()).callTool({ name: "files__read" });
  killed.child.process.kill("SIGKILL");
  await killed.child.exited;
  expect((await sandbox.run("call", "files__read")).status).toBe(0);
  const dir = auditOf(sandbox);
  // Spares waiting for the dead process's lock to go stale.
  for (const name of readdirSync(dir).filter((each) => each.endsWith(".lock"))) utimesSync(join(dir, name), 1, 1);
  receiver.status = () => 200;
  await serve(sandbox);
  await eventually(() => receiver.lines.toSorted().join() === linesIn(dir).sort().join()).toBe(true);
  expect(receiver.lines.filter((line) => line.includes('"type":"call"'))).toHaveLength(2);
});

test("a reload turns shipping on, moves it to another URL and turns it off", async () => {
  const [hung, second] = [await receive(() => 0), await receive()];
  const sandbox = new Sandbox(configFor());
  const gateway = await serve(sandbox);
  await reconfigure(sandbox, configFor(hung.url));
  await eventually(() => hung.requests.length).toBe(1);
  await reconfigure(sandbox, configFor(second.url));
  await eventually(() => second.lines).toEqual(linesIn(auditOf(sandbox)));
  await reconfigure(sandbox, configFor());
  await gateway.stop();
  expect(second.lines).toEqual(linesIn(auditOf(sandbox)).slice(0, -1));
});

test("shippers that share a folder send a backlog once, in slices, without another config's records", async () => {
  const receiver = await receive((lines) => (lines.length > 512 ? 500 : 200));
  const dir = write(temporaryFolder(), Array(2000).fill("lé😀"));
  const own = linesIn(dir);
  appendFileSync(filesIn(dir)[0] as string, '{"seq":2001,"ti');
  write(dir, ["other"], "/b.yaml");
  await Promise.all([1, 2, 3].map(() => ship(dir, receiver.url).caughtUp()));
  await ship(dir, receiver.url).close();
  expect(receiver.lines).toEqual(own);
});

test("config objects that share a folder each reach only their own collector", async () => {
  const [stateDir, receivers] = [temporaryFolder(), [await receive(() => 401), await receive()]];
  for (const { url } of receivers) {
    await using gateway = await createGateway({ config: configFor(url), stateDir });
    await gateway.listen({ port: 0 });
  }
  expect(linesIn(join(stateDir, "audit"))).toHaveLength(4);
  expect(receivers[1]?.lines).toHaveLength(2);
});

test("retention keeps an expired file until it has been shipped", async () => {
  const receiver = await receive(() => 401);
  const sandbox = new Sandbox({ ...configFor(), audit: { otlp: receiver.url, retain: "1d" } });
  const dir = auditOf(sandbox);
  // A file for each day, since retention distrusts a clock that jumps.
  for (const days of [5, 4, 3, 2, 1]) {
    vi.setSystemTime(vi.getRealSystemTime() - days * 86_400_000);
    write(dir, ["old"], sandbox.env.MANIFOLD_CONFIG);
  }
  vi.useRealTimers();
  const [oldest = ""] = filesIn(dir);
  const first = await serve(sandbox);
  await eventually(() => first.stderr).toContain("kept until they have been shipped");
  expect(existsSync(oldest)).toBe(true);
  receiver.status = () => 200;
  await first.stop();
  await serve(sandbox);
  await eventually(() => existsSync(oldest)).toBe(false);
});

test.each([429, 503])("a batch is sent again after HTTP %i", async (status) => {
  const receiver = await receive((): number => (receiver.requests.length === 0 ? status : 200));
  const dir = write(temporaryFolder(), ["read"]);
  await ship(dir, receiver.url).caughtUp();
  expect(receiver.lines).toEqual(linesIn(dir));
});

test.each([400, 413])("after HTTP %i, only the record at fault is passed over, even beside damage", async (status) => {
  const receiver = await receive((lines) => (lines.length > 3 || lines.join().includes("poison") ? status : 200));
  const dir = write(temporaryFolder(), ["a", "b", "poison", "c", "d", "e"]);
  if (status === 400) appendFileSync(filesIn(dir)[0] as string, Buffer.from([0xff, 0x0a]));
  const shipper = ship(dir, receiver.url);
  await shipper.caughtUp();
  expect(receiver.lines).toEqual(
    linesIn(dir).map((line) => (line.includes("poison") ? expect.stringContaining("collector refused") : line)),
  );
  expect(await shipper.status()).toMatchObject({ refused: 1 });
});

test.each([400, 0])("a collector that takes nothing (%i) loses nothing, and shutdown ends", async (status) => {
  const receiver = await receive(() => status);
  const dir = write(temporaryFolder(), ["a", "b"]);
  await ship(dir, receiver.url).close();
  await eventually(() => receiver.requests.at(-1)?.socket.destroyed).toBe(true);
  receiver.status = () => 200;
  await ship(dir, receiver.url).caughtUp();
  expect(receiver.lines).toEqual(linesIn(dir));
});

test("a later release's cursor is left alone, and a damaged one starts over", async () => {
  const receiver = await receive();
  const dir = write(temporaryFolder(), ["a"]);
  writeFileSync(cursorPath(dir, OWNER), '{"version":2}');
  await ship(dir, receiver.url).close();
  expect(receiver.lines).toEqual([]);
  writeFileSync(cursorPath(dir, OWNER), "{");
  await ship(dir, receiver.url).caughtUp();
  expect(receiver.lines).toEqual(linesIn(dir));
});
