import type { IncomingMessage } from "node:http";
import { baseOf } from "../../../config/http.ts";
import type { OidcConfig } from "../../../config/types.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import type { Caller } from "../../../protocol/client.ts";
import { type IssuerKeys, issuerKeys } from "../issuer-keys.ts";
import type { LoginFailure, LoginFailures } from "../login-failures.ts";
import { audiences } from "../protected-resource.ts";
import { ProviderCallers } from "../provider-callers.ts";
import { SignInStore } from "./adapter.ts";
import { IdentityProvider } from "./identity-provider.ts";
import { ParallelRefreshes } from "./parallel-refreshes.ts";
import { claimsOf, People, type Person } from "./people.ts";
import { PublicWeb } from "./public-web.ts";

export type PageRole = "clients" | "approvers";

/** The part of the authenticator in force that a sign-in asks. */
interface Access {
  knows(caller: Caller): boolean;
  checkCaller(caller: Caller): LoginFailure | undefined;
  checkRole(caller: Caller, role: PageRole): LoginFailure | undefined;
}

export interface SignInSite {
  gateway: Gateway;
  /** The HTTP front end, which is made after the sign-in is. */
  front(): { authenticator: Access; admission: { failures: LoginFailures }; disconnectRevoked(): void };
}

/** What the steps of a sign-in share. */
export class SignInContext {
  readonly config: OidcConfig;
  readonly provider: IdentityProvider;
  readonly issuerKeys: IssuerKeys;
  readonly callers: ProviderCallers;
  readonly people: People;
  readonly store: SignInStore;
  readonly refreshes: ParallelRefreshes;
  readonly web = new PublicWeb();
  /** Where each request came from, by `http.trustProxy`. */
  readonly addresses = new WeakMap<IncomingMessage, string>();
  readonly site: SignInSite;

  /** `onRevoked` takes the id of an access token, a grant or an account. */
  constructor(config: OidcConfig, site: SignInSite, onRevoked: (id: string) => void) {
    const { gateway } = site;
    this.config = config;
    this.site = site;
    this.provider = new IdentityProvider(config);
    this.issuerKeys = issuerKeys(config.issuer);
    this.callers = new ProviderCallers(config);
    this.store = new SignInStore(gateway.storage, onRevoked);
    this.refreshes = new ParallelRefreshes(gateway.storage);
    this.people = new People(gateway.storage, config.issuer, this.provider, ({ account, subject }) => {
      gateway.audit.event("sign_in_ended", { caller: `user:${subject}` });
      onRevoked(account);
    });
  }

  get base(): string {
    return baseOf(this.site.gateway.config.http.publicUrl ?? "");
  }

  get redirectUri(): string {
    return `${this.base}/oauth/callback`;
  }

  get authenticator(): Access {
    return this.site.front().authenticator;
  }

  get exchangesTokens(): boolean {
    const { servers } = this.site.gateway.config;
    return servers.some(({ launch }) => launch.kind === "http" && launch.oauth?.grant === "token_exchange");
  }

  callerOf(person: Person): Caller {
    return this.callers.of(person.subject, claimsOf(person));
  }

  isOwnResource(resource: string): boolean {
    const own = audiences(`${this.base}/mcp`, [...this.site.gateway.config.profiles.keys()]);
    return [this.base, ...own].includes(resource.replace(/\/$/, ""));
  }

  audit(request: IncomingMessage, { id, email }: Caller, client?: string): void {
    this.site.gateway.audit.event("sign_in", { caller: id, email, client, address: this.addresses.get(request) });
  }

  refused(request: IncomingMessage, failure: LoginFailure): void {
    this.site.front().admission.failures.record(this.addresses.get(request) ?? "", failure);
  }

  async close(): Promise<void> {
    await Promise.all([this.provider.close(), this.issuerKeys.close(), this.web.close()]);
  }
}
