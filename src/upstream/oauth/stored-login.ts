import type { HttpLaunch } from "../../config/types.ts";
import { type GatewayError, messageOf } from "../../protocol/errors.ts";
import { shellWord } from "../../util/shell-word.ts";
import type { ServerContext } from "../transport.ts";
import { Authorizer } from "./authorizer.ts";
import { allScopes, type Challenge } from "./challenge.ts";
import type { Login, LoginStore } from "./login-store.ts";

/** Bounds what a server that names a new scope in every refusal can make us store. */
const LONGEST_SCOPES = 4096;

/** The command that logs in to a server, as it can be pasted into a shell. With `who`, it links that caller's account. */
export function loginCommand(name: string, who?: string): string {
  const as = who ? ["--as", shellWord(who)] : [];
  return ["manifold login", ...(name.startsWith("-") ? [...as, "--", shellWord(name)] : [shellWord(name), ...as])].join(
    " ",
  );
}

/** Uses and refreshes a person's stored tokens. */
export abstract class StoredLogin extends Authorizer {
  protected login: Login | undefined;
  protected readonly store: LoginStore;

  constructor(server: ServerContext, launch: HttpLaunch, store: LoginStore) {
    super(server, launch);
    this.store = store;
  }

  /** What a caller is told when only another login can help. */
  protected abstract remedy(stepUp: boolean): string;

  /** Takes up what is stored now. */
  protected abstract reread(): Promise<void>;

  async refusal({ stepUp, scope, resourceMetadata }: Challenge, why?: string): Promise<GatewayError> {
    let diagnosis = why;
    try {
      await this.store.update(({ login, wanted: before }) => {
        const all = allScopes(before?.scope, scope);
        const wanted = { scope: all && all.length > LONGEST_SCOPES ? scope : all, resourceMetadata };
        return JSON.stringify(wanted) === JSON.stringify(before) ? undefined : { login, wanted };
      });
    } catch (thrown) {
      diagnosis = messageOf(thrown);
    }
    return this.failure(this.remedy(stepUp), diagnosis, "login");
  }

  protected async obtain(challenge: Challenge | undefined): Promise<void> {
    const before = this.login?.tokens?.access;
    await this.reread();
    // What another process has stored may be due as well.
    const { access, renewAt = Number.POSITIVE_INFINITY } = this.login?.tokens ?? {};
    const spent = renewAt <= Date.now() ? access : before;
    const stillSpent = (login: Login | undefined): boolean => login?.tokens?.access === spent;
    let refused: string | undefined;
    // A refresh cannot add scopes: only the user can.
    if (stillSpent(this.login) && this.login?.tokens?.refresh && !challenge?.stepUp) {
      const { refresh } = await import("./grants.ts");
      // A refresh token may work only once, so whoever had the lock first does it for everyone.
      await this.store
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
      await this.reread();
    }
    if (challenge && (!this.header || stillSpent(this.login))) throw await this.refusal(challenge, refused);
    // There is no newer token, so this one is used until the server refuses it.
    if (stillSpent(this.login)) this.renewAt = Number.POSITIVE_INFINITY;
  }

  protected use(login: Login | undefined): void {
    const before = this.login;
    this.login = login;
    if (!before || before.tokens?.access !== login?.tokens?.access) this.adopt(login?.tokens);
  }
}
