import { hash, randomUUID } from "node:crypto";
import type { AuthConfig, HttpLaunch, ServerConfig } from "../../../config/types.ts";
import { SealedRecords, type Storage } from "../../../state/records/sealed.ts";
import { connectorFor } from "../../connectors/index.ts";
import { isSameIssuer } from "../issuer.ts";
import type { Login, Stored } from "../login-store.ts";

/** A process that has missed more changes than this reads all of its callers' links again. */
const CHANGES_KEPT = 64;
const CHANGES = "changes";

/** One caller's account at one server. */
export interface Link extends Stored {
  login: Login;
  /** The server's name when it was linked. */
  server: string;
  email?: string | undefined;
  linkedAt: string;
}

/** `refused`: the server has refused a call with it, as for want of a scope. `ended`: it has no token that can work. */
export type LinkStatus = "linked" | "refused" | "ended";

/** One caller's links, by `serverKey`. */
export interface CallerLinks {
  version: 1;
  who: string;
  links: Record<string, Link>;
}

/** The one record that gateways poll, however many links there are. */
export interface Changes {
  version: 1;
  /** The keys of the servers that anybody has linked. */
  servers: string[];
  /** Whose links changed, or the key of a server that asked for a login. The oldest is first. */
  recent: { id: string; owner?: string; challenged?: string }[];
}

/** The settings of a server at which people can have accounts of their own. */
export function linkable(config: ServerConfig): HttpLaunch | undefined {
  const launch = connectorFor(config).remote;
  const hasLogins = (launch?.oauth?.grant ?? "authorization_code") === "authorization_code";
  return hasLogins && !launch?.headers.authorization ? launch : undefined;
}

/** Tokens go only to the URL that they were linked for. */
export function serverKey({ url, oauth }: HttpLaunch): string {
  return hash("sha256", JSON.stringify([new URL(url).href, oauth?.clientId])).slice(0, 32);
}

/** The id of a caller's record. A subject means a person only at the provider that named them. */
export function ownerOf(who: string, auth: AuthConfig): string {
  const issuer = auth !== "none" && who.startsWith("user:") ? auth.oidc?.issuer.replace(/\/$/, "") : undefined;
  return JSON.stringify([who, issuer]);
}

export function acceptsIssuer({ oauth }: HttpLaunch, issuer: string): boolean {
  return !oauth?.issuer || isSameIssuer(oauth.issuer, issuer);
}

export function statusOf({ login: { tokens }, wanted }: Link): LinkStatus {
  const hasExpired = wanted && !tokens?.refresh && (tokens?.renewAt ?? Number.POSITIVE_INFINITY) <= Date.now();
  if (!tokens || hasExpired) return "ended";
  return wanted ? "refused" : "linked";
}

/** Everybody's linked accounts, encrypted in the state folder or in Redis. */
export class LinkRecords {
  readonly callers: SealedRecords<CallerLinks>;
  private readonly changes: SealedRecords<Changes>;

  constructor(storage: Storage) {
    this.callers = new SealedRecords(storage, "links");
    this.changes = new SealedRecords(storage, "link-changes");
  }

  async all(owner: string): Promise<CallerLinks["links"]> {
    return (await this.callers.get(owner))?.links ?? {};
  }

  async get(owner: string, launch: HttpLaunch): Promise<Link | undefined> {
    const link = (await this.all(owner))[serverKey(launch)];
    return link && acceptsIssuer(launch, link.login.metadata.issuer) ? link : undefined;
  }

  async put(owner: string, launch: HttpLaunch, link: Pick<Link, "login" | "server" | "email">): Promise<void> {
    const linkedAt = new Date().toISOString();
    await this.change(owner, serverKey(launch), () => ({ ...link, linkedAt }));
  }

  /** Replaces or removes a link atomically, and tells the gateways unless only its tokens changed. Resolves to the earlier one. */
  async change(owner: string, key: string, change: (link?: Link) => Link | undefined): Promise<Link | undefined> {
    let after: Link | undefined;
    const earlier = await this.callers.update(owner, (record) => {
      const { [key]: before, ...others } = record?.links ?? {};
      after = change(before);
      const [who] = JSON.parse(owner);
      return after === before ? undefined : { version: 1, who, links: { ...others, ...(after && { [key]: after }) } };
    });
    const before = earlier?.links[key];
    const [was, is] = [before, after].map((link) => link && `${link.login.id} ${statusOf(link)}`);
    if (was !== is) await this.announce({ owner }, [key]);
    return before;
  }

  async readChanges(): Promise<Changes> {
    return (await this.changes.get(CHANGES)) ?? { version: 1, servers: [], recent: [] };
  }

  announceChallenge(key: string): Promise<void> {
    return this.announce({ challenged: key }, []);
  }

  private async announce(change: Omit<Changes["recent"][number], "id">, linked: string[]): Promise<void> {
    await this.changes.update(CHANGES, (changes) => ({
      version: 1,
      servers: [...new Set([...(changes?.servers ?? []), ...linked])],
      recent: [...(changes?.recent ?? []), { id: randomUUID(), ...change }].slice(-CHANGES_KEPT),
    }));
  }
}
