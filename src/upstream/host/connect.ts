// Finds this user's host, or starts it.
import { hash, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { hostname } from "node:os";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startDaemon } from "../../platform/daemon.ts";
import { makePrivateFolder, removeSocket, socketPath } from "../../platform/sockets.ts";
import { IDENTITY } from "../../protocol/eras.ts";
import { messageOf } from "../../protocol/errors.ts";
import { ifLockIsFree, writeStateFile } from "../../state/files.ts";
import { type Registration, WIRE_VERSION } from "./wire.ts";

// `.js` in the bundle, `.ts` when Node runs the source.
const PROGRAM = join(import.meta.dirname, `shared-host${extname(import.meta.filename)}`);
/** As in src/cli/engine.ts: the host's heap is small beside the buffers that pass through it. */
const ENGINE_FLAGS = ["--heap-growing-percent=300"];
const POLL_MS = 40;
/** A window that is killed while it starts the host holds up the others until its lock is stale. */
const LOCK = { stale: 5000, update: 1000 };
const NOBODY_LISTENS = new Set(["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"]);

/** Resolves to a connection on which both sides have proved that they are this user's. */
export async function connectToHost(stateDir: string, signal: AbortSignal): Promise<Socket> {
  const folder = join(stateDir, "host");
  await makePrivateFolder(folder);
  // Each release has its own host. So has each machine, since a home folder can be shared.
  const name = hash("sha256", JSON.stringify([hostname(), IDENTITY.version, WIRE_VERSION])).slice(0, 16);
  const file = join(folder, `${name}.json`);
  for (; ; await sleep(POLL_MS, undefined, { signal })) {
    const socket =
      (await greet(await registrationIn(file), signal)) ??
      (await ifLockIsFree(file, LOCK, async () => {
        const last = await registrationIn(file);
        return (await greet(last, signal)) ?? greet(await start(folder, file, last), signal);
      }));
    if (socket) return socket;
  }
}

function registrationIn(file: string): Promise<Registration | undefined> {
  return readFile(file, "utf8")
    .then(JSON.parse)
    .then((read) => (read.version === WIRE_VERSION && read.socket && read.secret ? read : undefined))
    .catch(() => undefined);
}

/** Resolves to nothing if that host is gone. */
function greet(host: Registration | undefined, signal: AbortSignal): Promise<Socket | undefined> {
  signal.throwIfAborted();
  if (!host) return Promise.resolve(undefined);
  const { promise, resolve, reject } = Promise.withResolvers<Socket | undefined>();
  const socket = connect(host.socket);
  const giveUp = (): void => {
    socket.destroy(signal.reason);
  };
  signal.addEventListener("abort", giveUp);
  socket
    .on("error", (error: NodeJS.ErrnoException) => NOBODY_LISTENS.has(error.code ?? "") || reject(error))
    .once("close", () => resolve(undefined))
    .once("data", (reply) => (String(reply) === `${host.reply}\n` ? resolve(socket) : socket.destroy()))
    .write(`${host.secret}\n`);
  return promise.finally(() => signal.removeEventListener("abort", giveUp));
}

async function start(folder: string, file: string, dead: Registration | undefined): Promise<Registration> {
  if (dead) removeSocket(dead.socket, dead.id);
  const random = (bytes: number): string => randomBytes(bytes).toString("hex");
  const id = random(6);
  const host = {
    version: WIRE_VERSION,
    id,
    socket: await socketPath(folder, id),
    secret: random(32),
    reply: random(32),
  };
  const pid = await startDaemon([...ENGINE_FLAGS, PROGRAM, file], JSON.stringify(host)).catch((error) => {
    removeSocket(host.socket, id);
    throw new Error(
      `the host of shared servers failed. If Manifold was upgraded, reopen this window. ${messageOf(error)}`,
    );
  });
  await writeStateFile(file, `${JSON.stringify({ ...host, pid: Number(pid) })}\n`);
  return host;
}
