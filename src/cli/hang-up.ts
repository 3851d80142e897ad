import { closeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { redirectedByNohup } from "../platform/signals.ts";

const POLL_MS = 500;

/** Those that were a terminal at start. Once it has closed, they no longer answer as one. */
const TERMINALS = [0, 1, 2].filter((fd) => isatty(fd));

/** Node restores a terminal's settings as it exits, and aborts if that fails. It passes over what is closed. */
export function releaseClosedTerminal(): void {
  for (const fd of TERMINALS) if (!isatty(fd)) closeSync(fd);
}

/**
 * Resolves when the terminal closes and SIGHUP comes with that, in either order. The signal alone asks for a reload,
 * and a process that loses its terminal without one has been disowned, to run on.
 */
export async function hungUp(): Promise<void> {
  const watched = TERMINALS.filter((fd) => redirectedByNohup().includes(fd));
  let signalledAt = -Infinity;
  process.on("SIGHUP", () => {
    signalledAt = performance.now();
  });
  let openAt = performance.now();
  while (watched.length > 0 && watched.every((fd) => isatty(fd))) {
    openAt = performance.now();
    await sleep(POLL_MS, undefined, { ref: false });
  }
  await sleep(POLL_MS, undefined, { ref: false });
  if (watched.length === 0 || signalledAt < openAt - POLL_MS) await new Promise(() => {});
}
