import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Memory, Usage } from "./programs/probe.ts";
import type { Transport } from "./protocol.ts";

const programs = [
  "server",
  "obliging-server",
  "shape-server",
  "sdk-gateway",
  "relay",
  "embedded",
  "plugin",
  "probe",
  "movable-clock",
] as const;
export const bundles = new URL("../node_modules/.cache/manifold-bench/", import.meta.url);
const startMillis = 20_000;
const stopMillis = 10_000;

export function program(name: (typeof programs)[number]): string {
  return fileURLToPath(new URL(`${name}.mjs`, bundles));
}

/** Measured processes run on plain Node from a bundle, as Manifold does. */
export async function bundlePrograms(): Promise<void> {
  await build({
    entryPoints: programs.map((name) => join(fileURLToPath(new URL("programs", import.meta.url)), `${name}.ts`)),
    outdir: fileURLToPath(bundles),
    outExtension: { ".js": ".mjs" },
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  });
}

/** The command line of a Node process that answers `Peer.usage` and `Peer.memory`. */
export function probed(args: string[]): string[] {
  return [process.execPath, "--import", new URL("probe.mjs", bundles).href, ...args];
}

/** A process that speaks MCP on its stdin and stdout or, if it has a port, over HTTP on loopback. */
export class Peer {
  readonly child: ChildProcessWithoutNullStreams;
  readonly port: number | undefined;
  /** The end of what it wrote to stderr. */
  log = "";

  constructor([command, ...args]: string[], port: number | undefined, env: NodeJS.ProcessEnv = {}) {
    this.port = port;
    this.child = spawn(command as string, args, {
      env: { ...process.env, ...env },
      stdio: ["pipe", "pipe", "pipe", "ipc"],
    }) as ChildProcessWithoutNullStreams;
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.log = (this.log + text).slice(-2000);
    });
    if (port) this.child.stdout.resume();
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async usage(): Promise<Usage> {
    this.child.send("usage");
    const [usage] = await once(this.child, "message");
    return usage;
  }

  /** Needs `--expose-gc`. */
  async memory(): Promise<Memory> {
    this.child.send("memory");
    const [memory] = await once(this.child, "message");
    return memory;
  }

  async stop(): Promise<void> {
    if (!this.running) return;
    const lastResort = setTimeout(() => this.child.kill("SIGKILL"), stopMillis);
    this.child.kill();
    await once(this.child, "exit");
    clearTimeout(lastResort);
  }
}

/** A process that cannot load the probe, so Linux is asked about each of its threads instead. */
export class NativePeer extends Peer {
  override async usage(): Promise<Usage> {
    const folder = `/proc/${this.child.pid}`;
    const nanos = readdirSync(`${folder}/task`).map((thread) =>
      Number.parseInt(readFileSync(`${folder}/task/${thread}/schedstat`, "utf8"), 10),
    );
    return {
      cpuMicros: nanos.reduce((sum, each) => sum + each) / 1000,
      residentBytes: Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`${folder}/status`, "utf8"))?.[1]) * 1024,
    };
  }
}

/** Starts peers and remembers them, so that all are stopped however a comparison ends. */
export class Launcher {
  readonly #peers: Peer[] = [];

  async launch(transport: Transport, args: string[], env: NodeJS.ProcessEnv = {}): Promise<Peer> {
    const port = transport === "http" ? await freePort() : undefined;
    return this.adopt(new Peer(probed([...args, ...(port ? ["--port", String(port)] : [])]), port, env));
  }

  /** Waits until a peer with a port is ready. */
  async adopt(peer: Peer, isReady: Probe = answersAt("/readyz")): Promise<Peer> {
    this.#peers.push(peer);
    if (peer.port) await untilReady(peer, isReady);
    return peer;
  }

  get logs(): string {
    return this.#peers.map((peer) => peer.log).join("");
  }

  /** Last first: a gateway goes before its server. */
  async stopAll(): Promise<void> {
    for (const peer of this.#peers.toReversed()) await peer.stop();
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

type Probe = (peer: Peer, signal: AbortSignal) => Promise<boolean>;

export function answersAt(path: string): Probe {
  return async ({ port }, signal) => (await fetch(`http://127.0.0.1:${port}${path}`, { signal })).ok;
}

async function untilReady(peer: Peer, isReady: Probe): Promise<void> {
  const signal = AbortSignal.timeout(startMillis);
  while (peer.running && !signal.aborted) {
    if (await isReady(peer, signal).catch(() => false)) return;
    await sleep(25);
  }
  throw new Error(`${peer.child.spawnargs.join(" ")} never became ready.`);
}
