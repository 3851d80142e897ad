import type { HttpLaunch } from "../../config/types.ts";
import { type ErrorDetails, GatewayError, messageOf } from "../../protocol/errors.ts";
import type { ServerContext } from "../transport.ts";
import type { Challenge } from "./challenge.ts";
import type { Remote } from "./guarded-fetch.ts";
import type { Tokens } from "./login-store.ts";

/** Keeps the access token for a server's requests. While it is fresh, a request reads two fields and waits for nothing. */
export abstract class Authorizer {
  /** The value of the `Authorization` header. */
  header: string | undefined;
  /** When `renew` must come before the next request, in milliseconds since the epoch. */
  renewAt = 0;
  /** The latest tokens and those that they replaced, which a server may still quote. */
  secrets: string[] = [];
  protected renewal: Promise<void> | undefined;
  protected readonly server: ServerContext;
  protected readonly launch: Remote;

  constructor(server: ServerContext, launch: HttpLaunch) {
    this.launch = { ...launch, signal: server.lifetime.signal };
    this.server = server;
  }

  /** Whether a 401 without a challenge is still about a token. */
  abstract get expected(): boolean;

  /** Gets a token other than the present one, or throws. Without a challenge, the present one is merely due. */
  protected abstract obtain(challenge: Challenge | undefined): Promise<void>;

  /** Why the server's refusal is final. */
  abstract refusal(challenge: Challenge): Promise<GatewayError>;

  /** Requests that need a token at the same time share one renewal. Rejects with a `GatewayError`. */
  renew(challenge?: Challenge): Promise<void> {
    this.renewal ??= this.obtain(challenge)
      .catch((thrown) => {
        if (thrown instanceof GatewayError) throw thrown;
        throw this.failure("cannot be used: the gateway could not get a token for it.", messageOf(thrown));
      })
      .finally(() => {
        this.renewal = undefined;
      });
    return this.renewal;
  }

  protected adopt(tokens: Tokens | undefined): void {
    this.header = tokens && `Bearer ${tokens.access}`;
    this.renewAt = tokens?.renewAt ?? Number.POSITIVE_INFINITY;
    if (!tokens || this.secrets[0] === tokens.access) return;
    this.secrets = [tokens.access, ...(tokens.refresh ? [tokens.refresh] : []), ...this.secrets].slice(0, 4);
  }

  /** The status keeps the handshake from taking this for a sign of the server's era or transport. */
  protected failure(what: string, diagnosis?: string, cause?: ErrorDetails["cause"]): GatewayError {
    const details = { status: 401, cause, diagnosis: diagnosis && this.server.scrub(diagnosis) };
    return new GatewayError("unavailable", `Server "${this.server.config.name}" ${what}`, details);
  }
}
