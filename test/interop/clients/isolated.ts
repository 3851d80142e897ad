// Usage: unshare --net ... node isolated.ts SETTINGS.json PROGRAM [ARGUMENT...]
// Runs a client beside the mock model and a remote MCP server, in a network namespace that has loopback alone.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { scriptedInstance } from "../../fixtures/scripted.js";
import { mockModel } from "./mock-model.ts";

export interface Isolation {
  /** The network namespace that the tests run in. */
  outside: string;
  port: number;
  wanted: string;
  /** The arguments of the call. */
  input?: object;
  journal: string;
  remote: object;
}

const [file, program, ...args] = process.argv.slice(2);
const { outside, port, wanted, input, journal, remote }: Isolation = JSON.parse(readFileSync(file, "utf8"));

const interfaces = readFileSync("/proc/self/net/dev", "utf8").match(/\S+(?=:)/g);
if (readlinkSync("/proc/self/ns/net") === outside || String(interfaces) !== "lo") {
  console.error("A real client runs only in a network namespace of its own, with loopback alone.");
  process.exit(1);
}
execFileSync("ip", ["link", "set", "lo", "up"], { env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" } });

const model = mockModel(wanted, journal, input);
const { onRequest } = scriptedInstance(remote, process.pid);
const server = createServer((request, response) => (request.url === "/mcp" ? onRequest : model)(request, response));
await once(server.listen(port, "127.0.0.1"), "listening");
const [status] = await once(spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] }), "exit");
process.exit(status ?? 1);
