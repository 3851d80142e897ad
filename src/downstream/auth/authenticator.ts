import { hash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import type { RuleConfig } from "../../config/policy.ts";
import type { ApiKey } from "../../config/schema/auth.ts";
import type { AuthConfig, Config, OidcConfig } from "../../config/types.ts";
import { isAmong, membership } from "../../config/who.ts";
import type { WrittenAccess } from "../../config/written-access.ts";
import { roleOf } from "../../policy/approver-roles.ts";
import { type Caller, LOCAL_CALLER } from "../../protocol/client.ts";
import { Credential } from "../../protocol/credential.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { bearerOf } from "./bearer.ts";
import { droppedClaims } from "./claims.ts";
import { LoginFailure } from "./login-failures.ts";
import type { OidcVerifier } from "./oidc.ts";
import { audiences } from "./protected-resource.ts";
import type { SignInSite } from "./sign-in/context.ts";
import type { HostedSignIn } from "./sign-in/index.ts";
import type { Tokens } from "./tokens.ts";

/** Whom a route is for. Admins may use every route. */
export type Role = "clients" | "scrapers" | "approvers" | "admins";

const NEEDED = "A valid token is needed, in an Authorization: Bearer header.";
const NO_TOKEN = new LoginFailure(401, "no_token", NEEDED);
const UNKNOWN_TOKEN = new LoginFailure(401, "unknown_token", "This key or token is not known. Check it for a typo.");
const REVOKED_KEY = new LoginFailure(401, "unknown_token", "The key has been revoked.");
const MAX_PAST_KEYS = 100_000;
const EXPIRED_KEY = new LoginFailure(401, "expired", "The key has expired.");
const BLOCKS_UNKNOWN = new LoginFailure(
  503,
  "blocks_unknown",
  "The gateway cannot tell yet who is blocked. Try again later.",
);
const BLOCKED = "This caller is blocked. An admin of the gateway can unblock it.";
const NOT_ALLOWED = "This person is not in auth.oidc.allow. An admin of the gateway can add them.";
const LOCAL = new Credential(LOCAL_CALLER);
const FORBIDDEN: Record<Role, string> = {
  clients: "A caller in auth.scrapers may read /metrics and nothing else.",
  scrapers: "Only auth.admins and auth.scrapers may see this.",
  approvers: "Only auth.admins and the approvers that a rule names may see this.",
  admins: "Only auth.admins may see this.",
};

const SHUT_OUT = "A rule denies this caller every tool, which also suspends its rights as an admin or approver.";
const MAYBE_SCRAPER =
  "This token does not make its groups clear, and auth.scrapers names a group. The gateway's log says more.";

interface Options {
  /** For a config with no keys and no OIDC. */
  generated?: Tokens;
  /** A key whose name and groups are unchanged since then keeps its `Caller`, and so its sessions. */
  previous?: Authenticator;
  /** Whether the rules in force deny a caller everything. */
  isShutOut?(caller: Caller): boolean;
  /** The rules in force, for their `approvers`. */
  rules?(): readonly RuleConfig[];
  blocks?: { readonly list: unknown; has(caller: Caller): boolean };
  /** For a config with `auth.oidc.clientId`. */
  site?: SignInSite;
}

type Verifier = OidcVerifier | HostedSignIn;

/** Turns a request's `Authorization` header into a caller. */
export class Authenticator {
  /** Looking up a key's hash takes a time that says nothing about the key. */
  private readonly byHash = new Map<string, Credential>();
  /** The hash of each key that this process has accepted, to tell a revoked one from a typo. */
  private readonly pastKeys: RecentMap<true>;
  readonly current = new Set<Caller>();
  private readonly admins: readonly string[];
  private readonly scrapers: readonly string[];
  private readonly auth: AuthConfig;
  oidc: Verifier | undefined;
  /** Whether `auth.oidc.allow` names a person. */
  private allowed = new WeakMap<Caller, boolean>();
  private readonly audiences: string[];
  private readonly isShutOut: Options["isShutOut"];
  private readonly rules: Options["rules"];
  private readonly blocks: Options["blocks"];
  /** The credentials that came from a key, whether or not it still exists. */
  private readonly keys: WeakMap<Credential, string>;
  /** What a refused config still names. An admin must be one by that too. */
  private remaining: WrittenAccess & { allow?: string[] | undefined } = {};

  static async create(
    { auth, profiles }: Pick<Config, "auth" | "profiles">,
    options: Options = {},
  ): Promise<Authenticator> {
    const { previous } = options;
    const config = auth === "none" ? undefined : auth.oidc;
    const isSame = isDeepStrictEqual(verifierSettings(config), verifierSettings(previous?.oidc?.config));
    const oidc = isSame ? previous?.oidc : config && (await verifierFor(config, options.site));
    const accepted = config?.audience ? audiences(config.audience, [...profiles.keys()]) : [];
    return new Authenticator(auth, oidc, accepted, options);
  }

  private constructor(
    auth: AuthConfig,
    oidc: Verifier | undefined,
    audiences: string[],
    { generated, previous, isShutOut, rules, blocks }: Options,
  ) {
    this.isShutOut = isShutOut;
    this.rules = rules;
    this.blocks = blocks;
    this.keys = previous?.keys ?? new WeakMap();
    this.pastKeys = previous?.pastKeys ?? new RecentMap(MAX_PAST_KEYS);
    this.auth = auth;
    this.oidc = oidc;
    this.audiences = audiences;
    this.admins = auth === "none" ? ["local"] : [...auth.admins, ...(generated ? ["key:admin"] : [])];
    this.scrapers = auth === "none" ? [] : auth.scrapers;
    if (auth === "none") {
      this.current.add(LOCAL_CALLER);
      return;
    }
    const made: ApiKey[] = generated
      ? (["client", "admin"] as const).map((name) => ({ name, sha256: hash("sha256", generated[name]), groups: [] }))
      : [];
    const callers = new Map(previous?.current.values().map((caller) => [JSON.stringify(caller), caller]));
    for (const { name, sha256, groups, expires } of [...(auth.keys ?? []), ...made]) {
      const caller = { id: `key:${name}`, groups, ...(generated && { generated: true }) };
      this.admit(sha256, callers.getOrInsert(JSON.stringify(caller), caller), expires);
    }
  }

  get signIn(): HostedSignIn | undefined {
    return this.oidc && "personAt" in this.oidc ? this.oidc : undefined;
  }

  /** Whether the config would still let a caller in as the same one. */
  knows(caller: Caller): boolean {
    return (this.current.has(caller) || this.oidc?.knows(caller) === true) && !this.checkCaller(caller);
  }

  /** Whether it has been taken away. Its caller may have another key. */
  isRevoked(credential: Credential): boolean {
    const digest = this.keys.get(credential);
    if (!this.knows(credential.caller)) return true;
    if (digest === undefined) return this.signIn?.tokens.isRevoked(credential) === true;
    return this.byHash.get(digest)?.expired !== false;
  }

  stillValid(credential: Credential): boolean {
    return !credential.expired && !this.isRevoked(credential);
  }

  /** Only a token that has not been seen before needs a promise. */
  identify(request: IncomingMessage): Credential | LoginFailure | Promise<Credential | LoginFailure> {
    if (this.auth === "none") return LOCAL;
    const bearer = bearerOf(request);
    if (!bearer) return NO_TOKEN;
    const { token, digest } = bearer;
    const key = this.byHash.get(digest);
    if (key) return key.expired ? EXPIRED_KEY : key;
    if (this.pastKeys.get(digest)) return REVOKED_KEY;
    return this.oidc?.identify(token, digest, this.audiences) ?? UNKNOWN_TOKEN;
  }

  isAdmin(caller: Caller): boolean {
    return this.isNamedAdmin(caller) && !this.isShutOut?.(caller) && !this.blocks?.has(caller);
  }

  /** One for each rule that names the caller in `approvers`, in a refused config too. A group in doubt gives none. */
  approverRoles(caller: Caller): string[] {
    const isNamed = ({ name, approvers = [], observe }: RuleConfig): boolean =>
      !observe && isAmong(caller, approvers) && isAmong(caller, this.remaining.approvers?.get(name) ?? approvers);
    return this.rules?.().filter(isNamed).map(roleOf) ?? [];
  }

  /** Whether a caller may decide the approvals of some rule, be it an admin or not. */
  isApprover(caller: Caller): boolean {
    if (this.approverRoles(caller).length === 0 || this.isShutOut?.(caller) || this.checkCaller(caller)) return false;
    return !membership(caller, this.scrapers) || this.isAdmin(caller);
  }

  /** Takes away what a refused config no longer has. It adds nothing. Names the keys, groups and provider that went. */
  revokeAllBut({ keys, admins = this.remaining.admins, approvers, oidc }: WrittenAccess): string[] {
    const allow = (oidc !== "none" && oidc?.allow) || this.remaining.allow;
    const before = this.remaining.allow ?? this.allow ?? ["*"];
    const revoked =
      this.oidc && allow ? before.filter((who) => !allow.includes(who)).map((who) => `${who} in auth.oidc.allow`) : [];
    const stillNamed = new Map([...(this.remaining.approvers ?? []), ...(approvers ?? [])]);
    this.remaining = { keys: keys ?? this.remaining.keys, admins, approvers: stillNamed, allow };
    this.allowed = new WeakMap();
    for (const [digest, { caller, expires }] of this.byHash) {
      if (!keys || caller.generated) continue;
      const kept = keys.find(({ name, sha256 = digest }) => `key:${name}` === caller.id && sha256 === digest);
      const lost = caller.groups.filter((group) => kept?.groups?.includes(group) === false);
      if (kept && lost.length === 0) continue;
      revoked.push(kept ? `${caller.id} in ${lost.join(", ")}` : caller.id);
      this.byHash.delete(digest);
      if (!this.byHash.values().some((other) => other.caller === caller)) this.current.delete(caller);
      if (kept) this.admit(digest, withoutRights(caller, lost), expires);
    }
    if (this.oidc && oidc && !isSameProvider(oidc, this.oidc.config)) {
      void this.oidc.close();
      this.oidc = undefined;
      revoked.push("auth.oidc");
    }
    return revoked;
  }

  /** An OIDC provider's users cannot be listed, so with one, any other entry that may be a person counts. */
  hasAdminBesides({ id }: Caller, approvers?: readonly string[]): boolean {
    if (this.oidc && (approvers ?? this.admins).some((who) => who !== id && !/^(key:|local$)/.test(who))) return true;
    const decides = (other: Caller): boolean =>
      approvers ? isAmong(other, approvers) && this.isApprover(other) : this.isAdmin(other);
    return [...this.current].some((other) => other.id !== id && decides(other));
  }

  /** The refusal, if the caller is blocked or outside `auth.oidc.allow`. */
  checkCaller(caller: Caller): LoginFailure | undefined {
    if (this.blocks && !this.blocks.list) return BLOCKS_UNKNOWN;
    if (this.blocks?.has(caller)) return new LoginFailure(403, "blocked", BLOCKED, caller.id);
    if (!this.oidc || this.allowed.getOrInsertComputed(caller, this.allows)) return undefined;
    return new LoginFailure(403, "not_allowed", NOT_ALLOWED, caller.id);
  }

  /** The refusal, if the route is not for this caller. */
  checkRole(caller: Caller, needed: Role): LoginFailure | undefined {
    const refusal = this.checkCaller(caller);
    if (refusal) return refusal;
    const scraper = this.scrapers.length > 0 && membership(caller, this.scrapers);
    if ((scraper === true && needed === "scrapers") || (!scraper && needed === "clients")) return undefined;
    if (this.isAdmin(caller) || (needed === "approvers" && this.isApprover(caller))) return undefined;
    const unsure = scraper === "maybe" && needed !== "admins";
    const isSuspended =
      this.isNamedAdmin(caller) || (needed === "approvers" && !scraper && this.approverRoles(caller).length > 0);
    const message = isSuspended ? SHUT_OUT : unsure ? MAYBE_SCRAPER : FORBIDDEN[needed];
    return new LoginFailure(403, "forbidden", message, caller.id);
  }

  private get allow(): string[] | undefined {
    return this.auth === "none" ? undefined : this.auth.oidc?.allow;
  }

  private readonly allows = (caller: Caller): boolean =>
    !caller.id.startsWith("user:") || [this.allow, this.remaining.allow].every((who) => !who || isAmong(caller, who));

  private admit(digest: string, caller: Caller, expires: number | undefined): void {
    const credential = new Credential(caller, expires);
    this.byHash.set(digest, credential);
    this.keys.set(credential, digest);
    this.pastKeys.set(digest, true);
    this.current.add(caller);
  }

  private isNamedAdmin(caller: Caller): boolean {
    if (!isAmong(caller, this.admins)) return false;
    const { keys, admins } = this.remaining;
    if (!admins || this.auth === "none" || (caller.generated && caller.id === "key:admin")) return true;
    const groups = keys?.find(({ name }) => `key:${name}` === caller.id)?.groups ?? caller.groups;
    return isAmong({ ...caller, groups }, admins);
  }
}

/** A new verifier cuts off every user's calls, which an edit of `allow` or of a rule's text is no reason for. */
function verifierSettings(config: OidcConfig | undefined): object | undefined {
  return config && { ...config, allow: undefined, claimReaders: droppedClaims(config.claimReaders) };
}

async function verifierFor(config: OidcConfig, site: SignInSite | undefined): Promise<Verifier> {
  if (config.clientId && site) return new (await import("./sign-in/index.ts")).HostedSignIn(config, site);
  return new (await import("./oidc.ts")).OidcVerifier(config);
}

/** The groups stay in doubt, since to lift their restrictions would be a grant. */
function withoutRights({ id, groups, groupDoubt }: Caller, lost: string[]): Caller {
  const earlier = groupDoubt?.possible ?? [];
  return {
    id,
    groups: groups.filter((group) => !lost.includes(group)),
    groupDoubt: { possible: earlier === "any" ? earlier : [...earlier, ...lost], incomplete: true, report() {} },
  };
}

function isSameProvider(written: NonNullable<WrittenAccess["oidc"]>, { issuer, audience }: OidcConfig): boolean {
  return written !== "none" && (written.issuer ?? issuer) === issuer && (written.audience ?? audience) === audience;
}
