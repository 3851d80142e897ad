// The host's program: it runs the servers that a user's windows share. It is bundled apart, to stay small, so nothing
// that it imports may load the config, the log or zod. Its argument is its registration's file, and its input the content.
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { removeSocket } from "../../platform/sockets.ts";
import { SharedServers } from "./shared-servers.ts";
import { Window } from "./window.ts";
import { type Registration, WIRE_VERSION } from "./wire.ts";

/** How long it waits for another window. */
const LINGER_MS = 3000;

const file = process.argv[2] as string;
const registration: Registration = JSON.parse(await text(process.stdin));
if (registration.version !== WIRE_VERSION) throw new Error("This program belongs to another release.");

const servers = new SharedServers();
let connections = 0;
let idle: NodeJS.Timeout | undefined;

const listener = createServer({ allowHalfOpen: true }, (socket) => {
  clearTimeout(idle);
  connections++;
  socket.on("close", () => --connections === 0 && linger());
  new Window(socket, registration, (window, attachment) => servers.attach(window, attachment));
});
listener.listen(registration.socket, () => {
  // The window that started it may be gone already.
  process.stdout.on("error", () => {}).write(`${process.pid}\n`);
  linger();
});

function linger(): void {
  idle = setTimeout(async () => {
    try {
      if (JSON.parse(readFileSync(file, "utf8")).id === registration.id) rmSync(file);
    } catch {
      // It was never registered, or the state folder is gone.
    }
    listener.close();
    removeSocket(registration.socket, registration.id);
    await servers.ended();
    process.exit();
  }, LINGER_MS);
}
