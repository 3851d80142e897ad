import type { HttpLaunch, ServerConfig } from "../../config/types.ts";
import type { Caller } from "../../protocol/client.ts";
import { Credential } from "../../protocol/credential.ts";
import { connectorFor } from "../connectors/index.ts";
import type { ServerContext } from "../transport.ts";
import type { Authorizer } from "./authorizer.ts";
import type { Accounts, LinkState } from "./links/accounts.ts";
import { LinkedLogin } from "./links/linked-login.ts";
import { OperatorLogin } from "./operator-login.ts";
import { type LoginAccess, NoLogin } from "./sharing.ts";
import { TokenFile } from "./token-file.ts";
import { InspectionGrant, UnattendedGrant } from "./unattended.ts";

/** Whether each caller reaches this server as themselves, so that nothing it says holds for another. */
export function isPersonal(config: ServerConfig): boolean {
  return hasOwnLogins(config) || connectorFor(config).remote?.callerHeaders !== undefined;
}

/** Whether each caller has a token of their own at this server. */
export function hasOwnLogins(config: ServerConfig): boolean {
  return connectorFor(config).remote?.oauth?.grant === "token_exchange";
}

/** Gives each instance of one server its source of tokens, for as long as the server's launch settings last. */
export class Authorizers {
  private common: Authorizer | undefined;
  private readonly personal = new WeakMap<ViewedInstance, UnattendedGrant>();
  private readonly linked = new WeakMap<ViewedInstance, LinkedLogin>();
  private readonly inspected = new WeakSet<ViewedInstance>();
  private readonly server: ServerContext;
  private readonly stateDir: string;
  private readonly accounts: Accounts;
  private readonly loginReplaced: () => void;

  constructor(server: ServerContext, stateDir: string, accounts: Accounts, loginReplaced: () => void) {
    this.accounts = accounts;
    this.server = server;
    this.stateDir = stateDir;
    this.loginReplaced = loginReplaced;
  }

  for(instance: ViewedInstance): Authorizer | undefined {
    const { server } = this;
    const launch = connectorFor(server.config).remote;
    if (!launch || launch.headers.authorization) return undefined;
    const { link } = instance;
    if (link)
      return this.linked.getOrInsertComputed(instance, () => new LinkedLogin(server, launch, this.accounts, link));
    if (instance.loginAccess !== "full") return new NoLogin(server, launch, this.accounts);
    if (hasOwnLogins(server.config)) {
      if (this.inspected.has(instance)) return this.forOperator(launch);
      return this.personal.getOrInsertComputed(
        instance,
        () => new UnattendedGrant(server, launch, () => tokenOf(instance)),
      );
    }
    this.common ??=
      launch.oauth?.grant === "client_credentials" ? new UnattendedGrant(server, launch) : this.storedLogin(launch);
    return this.common;
  }

  /** Marks an instance that only reads lists, for `manifold lock` or `doctor`, and so has no caller's token to trade. */
  allowInspection(instance: ViewedInstance): void {
    this.inspected.add(instance);
  }

  callerReturned(instance: ViewedInstance): boolean {
    return this.personal.get(instance)?.callerReturned() === true;
  }

  secrets(instances: Iterable<ViewedInstance>): string[] {
    const own = [...instances].map((each) => this.personal.get(each) ?? this.linked.get(each));
    return [this.common, ...own].flatMap((one) => one?.secrets ?? []);
  }

  async checkLogin(): Promise<void> {
    if (this.common instanceof OperatorLogin) await this.common.check();
  }

  async close(): Promise<void> {
    if (this.common instanceof OperatorLogin) await this.common.close();
  }

  private storedLogin(launch: HttpLaunch): OperatorLogin {
    return new OperatorLogin(this.server, launch, this.fileOf(launch), this.loginReplaced);
  }

  private fileOf(launch: HttpLaunch): TokenFile {
    return new TokenFile(this.stateDir, launch, this.accounts.storage.keyring);
  }

  /** The operator's login if there is one, or else the gateway's own token. No caller is served with either. */
  private forOperator(launch: HttpLaunch): Authorizer {
    this.common ??= this.fileOf(launch).hasLogin ? this.storedLogin(launch) : new InspectionGrant(this.server, launch);
    return this.common;
  }
}

interface ViewedInstance {
  readonly loginAccess: LoginAccess;
  readonly link: LinkState | undefined;
  readonly viewers: Iterable<{ caller: Caller }>;
}

/** A personal instance's viewers are all one person, though perhaps with different groups. */
function tokenOf({ viewers }: ViewedInstance): string | undefined {
  return [...viewers].map(({ caller }) => Credential.tokenOf(caller)).findLast(Boolean);
}
