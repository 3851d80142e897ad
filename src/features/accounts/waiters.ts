import type { ServerConfig } from "../../config/types.ts";
import type { Client } from "../../protocol/client.ts";
import type { Accounts } from "../../upstream/oauth/links/accounts.ts";

/** For each client. The oldest goes first. */
const WAITERS_KEPT = 16;

interface Waiter {
  server: ServerConfig;
  /** The link that the caller had when it began to wait. */
  earlier: string | undefined;
  until: number;
  done(): void;
}

/** The clients that are to be told when an account has been linked, on whichever replica that happened. */
export class LinkWaiters {
  private readonly byClient = new Map<Client, Waiter[]>();
  private readonly accounts: Accounts;

  constructor(accounts: Accounts) {
    this.accounts = accounts;
  }

  add(client: Client, server: ServerConfig, ms: number, done: () => void): void {
    const waiter = { server, earlier: this.accounts.linkOf(client.caller, server)?.id, until: Date.now() + ms, done };
    this.byClient.set(client, [...(this.byClient.get(client) ?? []), waiter].slice(-WAITERS_KEPT));
  }

  remove(client: Client): void {
    this.byClient.delete(client);
  }

  /** Tells those whose link has come, and forgets those who have waited too long. */
  check(): void {
    for (const [client, waiters] of this.byClient) {
      const left = waiters.filter(({ server, earlier, until, done }) => {
        const id = this.accounts.linkOf(client.caller, server)?.id;
        if (!id || id === earlier) return Date.now() < until;
        done();
        return false;
      });
      if (left.length > 0) this.byClient.set(client, left);
      else this.byClient.delete(client);
    }
  }
}
