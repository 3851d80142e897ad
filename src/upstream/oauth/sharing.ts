// Who may use the login that `manifold login` stored. It is one person's account.
import type { AuthConfig, HttpLaunch, ServerConfig } from "../../config/types.ts";
import { isAmong, usesGeneratedTokens } from "../../config/who.ts";
import { type Caller, isOperator } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { connectorFor } from "../connectors/index.ts";
import type { ServerContext } from "../transport.ts";
import { Authorizer } from "./authorizer.ts";
import type { Accounts } from "./links/accounts.ts";

/**
 * How an instance reaches its server. Instances and cached lists are never shared between two of these.
 * - `full`: with whatever credentials the gateway has for it.
 * - `own`: with its caller's linked account.
 * - `anonymous`: without the stored login, since the server may need none.
 * - `barred`: not at all, since its `oauth` settings say that it needs one.
 */
export type LoginAccess = "full" | "own" | "anonymous" | "barred";

export function sharedWith(server: ServerConfig): string[] {
  return connectorFor(server).remote?.oauth?.sharedWith ?? [];
}

/** The access of a caller who has linked no account. */
export function loginAccessOf(config: ServerConfig, caller: Caller): LoginAccess {
  if (isOperator(caller)) return "full";
  return accessIf(config, (who) => isAmong(caller, who));
}

/** The best access that any caller over HTTP can have. */
export function bestLoginAccess(config: ServerConfig, auth: AuthConfig): LoginAccess {
  if (auth === "none" || usesGeneratedTokens(auth)) return "full";
  return accessIf(config, (who) => who.length > 0);
}

/** When this changes, some caller's access may have, so no instance can be kept. */
export function loginSharing(config: ServerConfig): unknown[] {
  return [accessIf(config, () => false), sharedWith(config)];
}

function accessIf(config: ServerConfig, isShared: (who: readonly string[]) => boolean): LoginAccess {
  const launch = connectorFor(config).remote;
  if (!launch || launch.headers.authorization) return "full";
  const { oauth } = launch;
  if (!oauth) return "anonymous";
  return oauth.grant !== "authorization_code" || isShared(sharedWith(config)) ? "full" : "barred";
}

function notShared(connectTool: string): string {
  const remedy = `Call ${connectTool} to link your own account, or ask the gateway's operator to name you in its oauth.sharedWith.`;
  return `needs a login, and the operator's is not shared with you. ${remedy}`;
}

export function barredFrom({ name }: ServerConfig, connectTool: string): GatewayError {
  return new GatewayError("denied", `Server "${name}" ${notShared(connectTool)}`, { reason: "oauth.sharedWith" });
}

/** Sends no token, and says what to do if the server asks for one. */
export class NoLogin extends Authorizer {
  readonly expected = false;
  override renewAt = Number.POSITIVE_INFINITY;
  private readonly accounts: Accounts;

  constructor(server: ServerContext, launch: HttpLaunch, accounts: Accounts) {
    super(server, launch);
    this.accounts = accounts;
  }

  async refusal(): Promise<GatewayError> {
    const { config } = this.server;
    this.accounts.noteChallenge(config);
    return this.failure(notShared(this.accounts.connectTool(config)), undefined, "login");
  }

  protected async obtain(): Promise<void> {
    throw await this.refusal();
  }
}
