import type { HttpLaunch } from "../../config/types.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import type { ServerContext } from "../transport.ts";
import { Authorizer } from "./authorizer.ts";
import { allScopes, type Challenge } from "./challenge.ts";
import { loginCommand } from "./stored-login.ts";

/** Gets tokens without a person: the gateway's own, or one in exchange for a caller's. They stay in memory. */
export class UnattendedGrant extends Authorizer {
  readonly expected = true;
  private scope: string | undefined;
  private missedCaller = false;
  /** For an exchange: the token of the one caller whom this serves. */
  private readonly callerToken: (() => string | undefined) | undefined;

  constructor(server: ServerContext, launch: HttpLaunch, callerToken?: () => string | undefined) {
    super(server, launch);
    this.callerToken = callerToken;
    this.scope = launch.oauth?.scopes?.join(" ");
  }

  /** True once, when a caller who had no token to exchange has presented one. */
  callerReturned(): boolean {
    const returned = this.missedCaller && this.callerToken?.() !== undefined;
    if (returned) this.missedCaller = false;
    return returned;
  }

  async refusal({ stepUp }: Challenge): Promise<GatewayError> {
    return this.failure(stepUp ? "wants a scope that was not granted." : "refused the token that was issued for it.");
  }

  protected async obtain(challenge: Challenge | undefined): Promise<void> {
    const subject = this.callerToken?.();
    if (this.callerToken && !subject) {
      this.missedCaller = true;
      throw this.failure("is only for callers who are signed in through OIDC.");
    }
    // Scopes in the config are a limit that the server cannot raise.
    const scope = this.launch.oauth?.scopes ? this.scope : allScopes(this.scope, challenge?.scope);
    const { requestToken } = await import("./grants.ts");
    this.adopt(await requestToken(this.launch, scope, subject));
    this.scope = scope;
  }
}

/** Client credentials for reading the lists of a server that callers reach by token exchange. */
export class InspectionGrant extends UnattendedGrant {
  protected override failure(what: string, diagnosis?: string): GatewayError {
    const remedy = `Run "${loginCommand(this.server.config.name)}" to read it as yourself.`;
    return super.failure(
      `takes each caller's token, and cannot be read with the gateway's own. ${remedy}`,
      diagnosis ?? `It ${what}`,
      "login",
    );
  }
}
