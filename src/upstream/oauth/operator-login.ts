import type { HttpLaunch } from "../../config/types.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { ServerContext } from "../transport.ts";
import type { Challenge } from "./challenge.ts";
import type { Login, LoginStore } from "./login-store.ts";
import { loginCommand, StoredLogin } from "./stored-login.ts";

const WATCH_MS = 1000;
/** No longer than the servers take to stop. */
export const CLOSE_WAIT_MS = 3000;

/** The login that `manifold login` stored. A server that never asks for a token is sent none. */
export class OperatorLogin extends StoredLogin {
  private announced: { id: string | undefined } | undefined;
  private watcher: NodeJS.Timeout | undefined;
  private closed = false;
  /** Called when another process logs in or out. */
  private readonly replaced: () => void;

  constructor(server: ServerContext, launch: HttpLaunch, store: LoginStore, replaced: () => void) {
    super(server, launch, store);
    this.replaced = replaced;
  }

  get expected(): boolean {
    return this.launch.oauth !== undefined || this.login !== undefined;
  }

  /** A refresh under way has spent its token, so the login is lost unless the new one gets stored. */
  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.watcher);
    const stored = Promise.allSettled([this.renewal]).then(() => this.store.flush());
    await withTimeout(stored, { milliseconds: CLOSE_WAIT_MS }).catch(() => {});
  }

  override refusal(challenge: Challenge, why?: string): Promise<GatewayError> {
    this.watch();
    return super.refusal(challenge, why);
  }

  protected remedy(stepUp: boolean): string {
    return `needs a login${stepUp ? " with more permissions" : ""}. Run "${loginCommand(this.server.config.name)}".`;
  }

  protected async reread(ifUnreadable?: Login): Promise<void> {
    // `refusal` names the cause, if the server turns out to want a token.
    this.use((await this.store.read().catch(() => ({ login: ifUnreadable }))).login);
    this.announced ??= { id: this.login?.id };
    if (this.expected) this.watch();
  }

  private watch(): void {
    if (!this.closed) this.watcher ??= setInterval(() => void this.check(), WATCH_MS).unref();
  }

  /** Takes up a login or a logout by another process. */
  async check(): Promise<void> {
    void this.store.flush();
    // A file that is busy for a moment is no logout.
    await this.reread(this.login);
    if (this.closed || this.login?.id === this.announced?.id) return;
    this.announced = { id: this.login?.id };
    this.replaced();
  }
}
