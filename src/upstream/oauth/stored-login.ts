import type { HttpLaunch } from "../../config/types.ts";
import { type GatewayError, messageOf } from "../../protocol/errors.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { ServerContext } from "../transport.ts";
import { Authorizer } from "./authorizer.ts";
import { allScopes, type Challenge } from "./challenge.ts";
import type { Login, TokenFile } from "./token-file.ts";

const WATCH_MS = 1000;
/** No longer than the servers take to stop. */
const CLOSE_WAIT_MS = 3000;
/** Bounds what a server that names a new scope in every refusal can make us store. */
const LONGEST_SCOPES = 4096;

/** The command that logs in to a server, as it can be pasted into a shell. */
export function loginCommand(name: string): string {
  const word = /^[\w.@/:-]+$/.test(name) ? name : `'${name.replaceAll("'", `'\\''`)}'`;
  return `manifold login ${name.startsWith("-") ? "-- " : ""}${word}`;
}

/** Uses and refreshes the tokens that `manifold login` stored. A server that never asks for any is sent none. */
export class StoredLogin extends Authorizer {
  private login: Login | undefined;
  private announced: string | undefined;
  private watcher: NodeJS.Timeout | undefined;
  private closed = false;
  private readonly file: TokenFile;
  /** Called when another process logs in or out. */
  private readonly replaced: () => void;

  constructor(server: ServerContext, launch: HttpLaunch, file: TokenFile, replaced: () => void) {
    super(server, launch);
    this.file = file;
    this.replaced = replaced;
    this.reread();
    this.announced = this.login?.id;
  }

  get exists(): boolean {
    return this.login !== undefined;
  }

  get expected(): boolean {
    return this.launch.oauth !== undefined || this.login !== undefined;
  }

  /** A refresh under way has spent its token, so the login is lost unless the new one gets stored. */
  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.watcher);
    const stored = Promise.allSettled([this.renewal]).then(() => this.file.flush());
    await withTimeout(stored, { milliseconds: CLOSE_WAIT_MS }).catch(() => {});
  }

  async refusal({ stepUp, scope, resourceMetadata }: Challenge, why?: string): Promise<GatewayError> {
    this.watch();
    let diagnosis = why;
    try {
      await this.file.update(({ login, wanted: before }) => {
        const all = allScopes(before?.scope, scope);
        const wanted = { scope: all && all.length > LONGEST_SCOPES ? scope : all, resourceMetadata };
        return JSON.stringify(wanted) === JSON.stringify(before) ? undefined : { login, wanted };
      });
    } catch (thrown) {
      diagnosis = messageOf(thrown);
    }
    const need = stepUp ? "needs a login with more permissions" : "needs a login";
    return this.failure(`${need}. Run "${loginCommand(this.server.config.name)}".`, diagnosis, "login");
  }

  protected async obtain(challenge: Challenge | undefined): Promise<void> {
    const spent = this.login?.tokens?.access;
    this.reread();
    const stillSpent = (login: Login | undefined): boolean => login?.tokens?.access === spent;
    let refused: string | undefined;
    // A refresh cannot add scopes: only the user can.
    if (stillSpent(this.login) && this.login?.tokens?.refresh && !challenge?.stepUp) {
      const { refresh } = await import("./grants.ts");
      // A refresh token may work only once, so whoever had the lock first does it for everyone.
      await this.file
        .update(async ({ login, wanted }) => {
          const renewed = login && stillSpent(login) ? await refresh(this.launch, login) : undefined;
          if (!(renewed instanceof Error)) return renewed && { wanted, login: renewed };
          refused = renewed.message;
          return undefined;
        })
        .catch((thrown) => {
          // The old token is renewed early, so it may well outlast a short outage.
          if (challenge) throw thrown;
        });
      this.reread();
    }
    if (challenge && (!this.header || stillSpent(this.login))) throw await this.refusal(challenge, refused);
    // There is no newer token, so this one is used until the server refuses it.
    if (stillSpent(this.login)) this.renewAt = Number.POSITIVE_INFINITY;
  }

  private reread(ifUnreadable?: Login): void {
    const before = this.login;
    try {
      this.login = this.file.read().login;
    } catch {
      // `refusal` names the cause, if the server turns out to want a token.
      this.login = ifUnreadable;
    }
    if (this.expected) this.watch();
    if (!before || before.tokens?.access !== this.login?.tokens?.access) this.adopt(this.login?.tokens);
  }

  private watch(): void {
    if (this.closed) return;
    this.watcher ??= setInterval(() => {
      void this.file.flush();
      // A file that is busy for a moment is no logout.
      this.reread(this.login);
      if (this.login?.id === this.announced) return;
      this.announced = this.login?.id;
      this.replaced();
    }, WATCH_MS).unref();
  }
}
