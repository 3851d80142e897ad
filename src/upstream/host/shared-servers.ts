import { Reaper } from "../../platform/reaper.ts";
import { withTimeout } from "../../util/timeout.ts";
import { SharedServer } from "./shared-server.ts";
import type { Window } from "./window.ts";
import type { Attachment } from "./wire.ts";

/** How long a process gets to release its ports and locks before the next one starts. */
const PREDECESSOR_MS = 3000;

/** The host's servers, each under the key that its windows agree in. */
export class SharedServers {
  private readonly latest = new Map<string, SharedServer>();
  private readonly running = new Set<Promise<unknown>>();
  private readonly reaper = new Reaper();
  private started = 0;

  attach(window: Window, { key, launch, replaces, startTimeout }: Attachment): SharedServer {
    let server = this.latest.get(key);
    // Windows that retry in turn would otherwise keep a hung process for ever.
    if (server && (server.id === replaces || server.isLate(startTimeout))) server.replace();
    if (!server?.takesWindows) {
      const predecessor = withTimeout(Promise.resolve(server?.gone), { milliseconds: PREDECESSOR_MS, message: false });
      const next = new SharedServer(`${process.pid}-${++this.started}`);
      void predecessor.then(() => next.start(launch, this.reaper));
      this.latest.set(key, next);
      this.running.add(next.gone);
      void next.gone.then(() => {
        this.running.delete(next.gone);
        if (this.latest.get(key) === next) this.latest.delete(key);
      });
      server = next;
    }
    server.join(window);
    return server;
  }

  async ended(): Promise<void> {
    await Promise.all(this.running);
  }
}
