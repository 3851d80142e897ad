import type { ClientScope } from "../protocol/client.ts";

/** How long a server might go on sending messages for a cancelled call. */
export const ABANDONED_MS = 60_000;

/** Identifies one of a caller's connections. */
function connectionOf({ caller, session }: ClientScope): string {
  return `${caller.id}\n${session}`;
}

/** The clients that recently cancelled a call. A server message that names no call may still be meant for them. */
export class AbandonedCalls {
  /** Oldest first. */
  private readonly byConnection = new Map<string, { owner: ClientScope; at: number }>();

  add({ caller, capabilities, session }: ClientScope): void {
    const owner = { caller, capabilities, session };
    this.forgetOld();
    this.byConnection.delete(connectionOf(owner));
    this.byConnection.set(connectionOf(owner), { owner, at: performance.now() });
  }

  get owners(): ClientScope[] {
    this.forgetOld();
    return this.byConnection
      .values()
      .map(({ owner }) => owner)
      .toArray();
  }

  private forgetOld(): void {
    for (const [connection, { at }] of this.byConnection) {
      if (performance.now() - at < ABANDONED_MS) return;
      this.byConnection.delete(connection);
    }
  }
}
