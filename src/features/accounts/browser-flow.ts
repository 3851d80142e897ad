// Linking an account in a browser. Each step keeps its state in the store, so any replica can take the next.
import type { HttpLaunch } from "../../config/types.ts";
import type { Caller } from "../../protocol/client.ts";
import { SealedRecords } from "../../state/records/sealed.ts";
import { allScopes } from "../../upstream/oauth/challenge.ts";
import { beginLogin, finishLogin, type LoginPlan, planLogin } from "../../upstream/oauth/code-flow.ts";
import type { Accounts } from "../../upstream/oauth/links/accounts.ts";
import { serverKey } from "../../upstream/oauth/links/records.ts";
import type { Login } from "../../upstream/oauth/login-store.ts";
import { clientFor } from "../../upstream/oauth/registration.ts";
import { TokenRefusal } from "../../upstream/oauth/token-endpoint.ts";
import { Attempts, newSecret } from "./attempts.ts";

const UNKNOWN_CLIENT = "invalid_client";

interface Registration {
  version: 1;
  client: Login["client"];
  scope: string | undefined;
}

/** One person's linking of one server. */
export class BrowserFlow {
  readonly attempts: Attempts;
  private readonly registrations: SealedRecords<Registration>;
  private readonly accounts: Accounts;
  private readonly person: Caller;
  private readonly owner: string;
  private readonly name: string;
  private readonly launch: HttpLaunch;

  constructor(accounts: Accounts, person: Caller, name: string, launch: HttpLaunch) {
    this.accounts = accounts;
    this.person = person;
    this.owner = accounts.ownerOf(person.id);
    this.name = name;
    this.launch = launch;
    this.attempts = new Attempts(accounts.storage, this.owner, name, launch);
    this.registrations = new SealedRecords(accounts.storage, "link-clients");
  }

  /** Resolves to the provider's page. */
  async begin(baseUrl: string): Promise<URL> {
    const { launch } = this;
    // Each server has its own, so that a code from one provider is never sent to another (RFC 9700, 4.4.2.2).
    const redirectUri = `${baseUrl}/accounts/callback/${encodeURIComponent(this.name)}`;
    const earlier = await this.accounts.records.get(this.owner, launch);
    const plan = await planLogin(launch, earlier ?? {});
    const [client, state] = [await this.client(plan, redirectUri, earlier?.login), newSecret()];
    const { authorization, pending } = beginLogin(launch, plan, { client, redirectUri, state });
    await this.attempts.add(state, pending);
    return authorization;
  }

  /** Resolves to false unless this person began the login that `answer` is for. */
  async finish(answer: URLSearchParams): Promise<boolean> {
    const { accounts, launch, owner } = this;
    const { pending } = (await this.attempts.take(answer.get("state"))) ?? {};
    if (!pending) return false;
    const login = await finishLogin(launch, pending, answer).catch(async (thrown) => {
      const isForgotten = thrown instanceof TokenRefusal && thrown.code === UNKNOWN_CLIENT;
      if (isForgotten) await this.registrations.delete(this.registrationId(pending, pending.redirectUri));
      throw thrown;
    });
    await accounts.records.put(owner, launch, { login, server: this.name, email: this.person.email });
    await accounts.reload(owner);
    return true;
  }

  /** The gateway registers once for everybody, and again only when that registration will no longer do. */
  private client(plan: LoginPlan, redirectUri: string, earlier: Login | undefined): Promise<Login["client"]> {
    const { launch, registrations } = this;
    if (launch.oauth?.clientId) return clientFor(launch, plan.found, redirectUri, plan.scope);
    const id = this.registrationId(plan, redirectUri);
    const isSpent = ({ client_id, client_secret_expires_at: expires }: Login["client"]): boolean =>
      (earlier?.endedBy === UNKNOWN_CLIENT && earlier.client.client_id === client_id) ||
      (typeof expires === "number" && expires * 1000 <= Date.now());
    return registrations.locked(id, async () => {
      const known = await registrations.get(id);
      const scope = allScopes(known?.scope, plan.scope);
      if (known && known.scope === scope && !isSpent(known.client)) return known.client;
      const client = await clientFor(launch, plan.found, redirectUri, scope);
      await registrations.set(id, { version: 1, client, scope });
      return client;
    });
  }

  /** With the endpoint, since metadata may merely claim its issuer. */
  private registrationId({ found: { metadata } }: LoginPlan, redirectUri: string): string {
    const { launch } = this;
    return JSON.stringify([
      serverKey(launch),
      launch.oauth?.clientMetadataUrl,
      metadata.issuer,
      metadata.token_endpoint,
      redirectUri,
    ]);
  }
}
