import * as z from "zod";
import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";

const tokensShape = z.object({
  access: z.string(),
  refresh: z.string().optional(),
  /** In milliseconds since the epoch, a little before the access token expires. */
  renewAt: z.number().optional(),
});

const loginShape = z.object({
  /** Stays the same through refreshes, so that a running gateway can tell them from a new login. */
  id: z.string(),
  /** The authorization server as it was at the login. The tokens go nowhere else, whatever the server names later. */
  metadata: z.looseObject({ issuer: z.string(), token_endpoint: z.string() }),
  /** Empty if the login named none. */
  resource: z.string(),
  client: z.looseObject({ client_id: z.string(), client_secret: z.string().optional() }),
  /** Whether the config had no secret at the login, so that nobody has trusted this issuer with one. */
  secretless: z.boolean().optional(),
  scope: z.string().optional(),
  /** Absent once the authorization server has refused to renew them. */
  tokens: tokensShape.optional(),
  /** The error code of that refusal. */
  endedBy: z.string().optional(),
});

export const storedShape = z.object({
  login: loginShape.optional(),
  /** What the server has asked a gateway for since, for the next login to act on. */
  wanted: z.object({ scope: z.string().optional(), resourceMetadata: z.string().optional() }).optional(),
});

export type Tokens = z.output<typeof tokensShape>;
export type Login = z.output<typeof loginShape>;
export type Stored = z.output<typeof storedShape>;

/** Where one login is kept, for several processes to use. */
export abstract class LoginStore {
  /** A refresh that could not be written, and the access token that is stored in its place. */
  protected unsaved: { login: Login; replaces: string | undefined } | undefined;
  private flushing: Promise<void> | undefined;

  protected abstract load(): Promise<Stored>;
  protected abstract save(stored: Stored): Promise<void>;
  protected abstract locked(work: () => Promise<void>): Promise<void>;

  async read(): Promise<Stored> {
    const stored = await this.load();
    if (!this.unsaved) return stored;
    const { login, replaces } = this.unsaved;
    // Another process may have tried the spent token, and taken the login for ended.
    const outdated = stored.login?.id === login.id && (stored.login.tokens?.access ?? replaces) === replaces;
    if (outdated) return { ...stored, login };
    this.unsaved = undefined;
    return stored;
  }

  /**
   * Replaces what is stored, while no other process can. Returning `undefined` leaves it as it is. A refresh has spent
   * its token, so one that cannot be written is kept in memory, for `read` and `flush`.
   */
  update(change: (stored: Stored) => Promise<Stored | undefined> | Stored | undefined): Promise<void> {
    return this.locked(async () => {
      const before = await this.read();
      const changed = await change(before);
      if (!changed) return;
      try {
        await this.save(changed);
        this.unsaved = undefined;
      } catch (thrown) {
        const { login } = changed;
        if (!login || login.id !== before.login?.id || login === before.login) throw thrown;
        if (!this.unsaved) log.warn(`A refreshed login is kept in memory until it can be stored: ${messageOf(thrown)}`);
        this.unsaved = { login, replaces: this.unsaved?.replaces ?? before.login.tokens?.access };
      }
    });
  }

  /** Tries again to write a refresh that is only in memory. Never rejects. */
  async flush(): Promise<void> {
    if (!this.unsaved) return;
    this.flushing ??= this.update((stored) => this.unsaved && stored).catch(() => {});
    await this.flushing;
    this.flushing = undefined;
  }
}
