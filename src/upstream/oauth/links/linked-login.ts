import type { HttpLaunch, ServerConfig } from "../../../config/types.ts";
import { GatewayError } from "../../../protocol/errors.ts";
import type { ServerContext } from "../../transport.ts";
import type { Challenge } from "../challenge.ts";
import { LoginStore, type Stored } from "../login-store.ts";
import { StoredLogin } from "../stored-login.ts";
import type { Accounts, LinkState } from "./accounts.ts";
import { serverKey } from "./records.ts";
import { revokeAt } from "./unlink.ts";

/** The tokens of one caller's linked account, for one of that caller's instances. */
export class LinkedLogin extends StoredLogin {
  readonly expected = true;
  private readonly accounts: Accounts;
  private readonly owner: string;

  constructor(server: ServerContext, launch: HttpLaunch, accounts: Accounts, link: LinkState) {
    super(server, launch, new LinkStore(accounts, server.config.name, launch, link));
    this.accounts = accounts;
    this.owner = link.owner;
  }

  override async refusal(challenge: Challenge, why?: string): Promise<GatewayError> {
    const error = await super.refusal(challenge, why);
    // The tool that the error names is listed by the time that the caller reads it.
    await this.accounts.reload(this.owner);
    return error;
  }

  protected remedy(stepUp: boolean): string {
    return relink(this.server.config, this.accounts, stepUp);
  }

  protected async reread(): Promise<void> {
    try {
      this.use((await this.store.read()).login);
    } catch (thrown) {
      // The token in hand may well outlast an outage of the store.
      if (!this.login) throw thrown;
    }
  }
}

/** For a call to an instance whose link has ended or was removed. */
export function relinkError(server: ServerConfig, accounts: Accounts): GatewayError {
  return new GatewayError("unavailable", `Server "${server.name}" ${relink(server, accounts, false)}`, {
    cause: "login",
  });
}

function relink(server: ServerConfig, accounts: Accounts, stepUp: boolean): string {
  const need = stepUp ? "needs more permissions than your linked account has" : "no longer accepts your linked account";
  return `${need}. Call ${accounts.connectTool(server)} to link it again.`;
}

/** One linking's login. A later one may be another account, so this neither reads nor replaces it. */
class LinkStore extends LoginStore {
  private readonly accounts: Accounts;
  private readonly name: string;
  private readonly launch: HttpLaunch;
  private readonly link: LinkState;

  constructor(accounts: Accounts, name: string, launch: HttpLaunch, link: LinkState) {
    super();
    this.accounts = accounts;
    this.name = name;
    this.launch = launch;
    this.link = link;
  }

  override read(): Promise<Stored> {
    return super.read().catch((thrown) => (this.unsaved ? { login: this.unsaved.login } : Promise.reject(thrown)));
  }

  protected async load(): Promise<Stored> {
    const link = await this.accounts.records.get(this.link.owner, this.launch);
    return link?.login.id === this.link.id ? { login: link.login, wanted: link.wanted } : {};
  }

  protected async save({ login, wanted }: Stored): Promise<void> {
    const { accounts, launch } = this;
    const earlier = await accounts.records.change(this.link.owner, serverKey(launch), (link) =>
      login && link?.login.id === login.id ? { ...link, login, wanted } : link,
    );
    // It was unlinked during a refresh, which revoked only the tokens that these replace.
    if (login && !earlier) await revokeAt(launch, { login, server: this.name });
  }

  protected locked(work: () => Promise<void>): Promise<void> {
    const { records, writing } = this.accounts;
    const done = records.callers.locked(this.link.owner + serverKey(this.launch), work);
    const settled = Promise.allSettled([done]).then(() => {
      if (!this.unsaved && writing.get(this) === settled) writing.delete(this);
    });
    writing.set(this, settled);
    return done;
  }
}
