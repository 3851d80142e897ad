import { randomUUID } from "node:crypto";
import { SealedRecords, type Storage } from "../../../state/records/sealed.ts";
import { log } from "../../../telemetry/log.ts";
import { type Claims, type IdentityProvider, type ProviderTokens, providerFault } from "./identity-provider.ts";
import { after, SECONDS } from "./lifetimes.ts";

const WARN_EVERY_MS = 60_000;

/** One for all of a person's clients, since some providers keep only the latest refresh token for a person. */
export interface Person extends Omit<ProviderTokens, "idClaims"> {
  /** `UUID:SUBJECT`. A person whom the provider has refused gets a new one, so no earlier token works again. */
  account: string;
  subject: string;
  idClaims: Claims;
  userinfo?: Claims | undefined;
  /** When the provider last vouched for them. */
  confirmedAt: number;
}

/** The provider cannot say whether the person may go on. */
export class ProviderUnavailable extends Error {}

/** The people who are signed in, with their tokens at the provider. */
export class People {
  private readonly records: SealedRecords<Person>;
  private readonly provider: IdentityProvider;
  private readonly issuer: string;
  private readonly onEnded: (person: Person) => void;
  private warnedAt = 0;

  constructor(storage: Storage, issuer: string, provider: IdentityProvider, onEnded: (person: Person) => void) {
    this.records = new SealedRecords(storage, "sign-in-people");
    this.issuer = issuer;
    this.provider = provider;
    this.onEnded = onEnded;
  }

  async find(account: string): Promise<Person | undefined> {
    const person = await this.records.get(this.idOf(account));
    return person?.account === account ? person : undefined;
  }

  /** The person whom a new sign-in is for. Nothing is stored yet. */
  async describe({ idClaims, ...tokens }: ProviderTokens): Promise<Person> {
    if (!idClaims) throw new Error("It sent no ID token");
    const subject = idClaims.sub;
    const userinfo = await this.provider.userinfo(tokens.access, subject);
    return { ...tokens, account: `${randomUUID()}:${subject}`, subject, idClaims, userinfo, confirmedAt: Date.now() };
  }

  add(person: Person): Promise<Person> {
    const id = this.idOf(person.account);
    return this.records.locked(id, async () => {
      const { account, refresh } = (await this.records.get(id)) ?? person;
      if (!person.refresh && !refresh) {
        this.warn("gave no refresh token, so a sign-in lasts only as long as its access token. Allow offline_access.");
      }
      return this.save({ ...person, account, refresh: person.refresh ?? refresh });
    });
  }

  /** Asks the provider about the person again. Nothing if it refuses them, which ends all their sign-ins. */
  confirm(account: string): Promise<Person | undefined> {
    const id = this.idOf(account);
    // A provider that rotates refresh tokens takes a second use of one for theft.
    return this.records.locked(id, async () => {
      const known = await this.find(account);
      if (!known) return undefined;
      try {
        const person = await this.askProvider(known);
        if (person) return await this.save(person);
      } catch (error) {
        this.warn(`could not confirm a sign-in. ${providerFault(error)}`);
        if (Date.now() - known.confirmedAt < SECONDS.outage * 1000) return this.find(account);
        throw new ProviderUnavailable();
      }
      await this.records.delete(id);
      this.onEnded(known);
      return undefined;
    });
  }

  private async askProvider(known: Person): Promise<Person | undefined> {
    let person = known;
    if (known.refresh) {
      const tokens = await this.provider.refresh(known.refresh);
      if (!tokens || (tokens.idClaims && tokens.idClaims.sub !== known.subject)) return undefined;
      const { refresh = known.refresh, idClaims = withoutUserinfo(known) } = tokens;
      person = { ...known, ...tokens, refresh, idClaims };
      // The old refresh token may be spent, so the new one must be kept even if the next request fails.
      if (known.userinfo) await this.save(person);
    } else if (known.expires <= Date.now()) return undefined;
    const userinfo = known.userinfo && (await this.provider.userinfo(person.access, known.subject));
    return known.userinfo && !userinfo ? undefined : { ...person, userinfo, confirmedAt: Date.now() };
  }

  private async save(person: Person): Promise<Person> {
    await this.records.set(this.idOf(person.account), person, after(SECONDS.refreshToken));
    return person;
  }

  private idOf(account: string): string {
    return `${this.issuer} ${subjectOf(account)}`;
  }

  private warn(problem: string): void {
    if (Date.now() - this.warnedAt < WARN_EVERY_MS) return;
    this.warnedAt = Date.now();
    log.warn(`The identity provider ${problem}`);
  }
}

export function subjectOf(account: string): string {
  return account.slice(account.indexOf(":") + 1);
}

export function claimsOf({ idClaims, userinfo = {} }: Person): Claims {
  // That one address is verified says nothing of another.
  const isOtherEmail = "email" in userinfo && userinfo.email !== idClaims.email;
  return { ...idClaims, ...(isOtherEmail && { email_verified: false }), ...userinfo };
}

/** An old ID token must not bring back a claim that userinfo no longer has, such as a person's last group. */
function withoutUserinfo({ idClaims, userinfo = {} }: Person): Claims {
  return Object.fromEntries(
    Object.entries(idClaims).filter(([name]) => name === "email" || !Object.hasOwn(userinfo, name)),
  );
}
