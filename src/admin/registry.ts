// Each gateway process leaves one file in the state folder, which says how to reach it.
import { rmSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { connect } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { removeSocket } from "../platform/sockets.ts";

const registration = z.object({
  version: z.literal(1),
  id: z.string().regex(/^[\w-]+$/),
  host: z.string(),
  pid: z.int(),
  command: z.string(),
  config: z.string(),
  startedAt: z.string(),
  socket: z.string(),
  secret: z.string(),
});

export type Registration = z.output<typeof registration>;

export function controlDir(stateDir: string): string {
  return join(stateDir, "control");
}

export function registryFile(stateDir: string, id: string): string {
  return join(controlDir(stateDir), `${id}.json`);
}

/** Removes what a process left. Never throws: it runs at exit, and someone else may be removing the same. */
export function unregister(stateDir: string, { id, socket }: Pick<Registration, "id" | "socket">): void {
  try {
    rmSync(registryFile(stateDir, id), { force: true });
    removeSocket(socket, id);
  } catch {}
}

/** This user's gateway processes on this host, oldest first. Unregisters those that died without cleaning up. */
export async function runningGateways(
  stateDir: string,
  isKnownAlive: (entry: Registration) => boolean = () => false,
): Promise<Registration[]> {
  const names = await readdir(controlDir(stateDir)).catch(() => []);
  const running: Registration[] = [];
  for (const name of names.filter((each) => each.endsWith(".json"))) {
    const entry = await readFile(join(controlDir(stateDir), name), "utf8")
      .then((text) => registration.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (!entry) continue;
    if (isKnownAlive(entry) || (await listens(entry.socket))) running.push(entry);
    // A home folder can be shared with other hosts, whose sockets never answer here. A laptop's own name may change.
    else if (entry.host === hostname()) unregister(stateDir, entry);
  }
  return running.sort((one, other) => one.startedAt.localeCompare(other.startedAt));
}

function listens(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve(true);
    });
    socket.on("error", ({ code }: NodeJS.ErrnoException) => resolve(code !== "ECONNREFUSED" && code !== "ENOENT"));
  });
}
