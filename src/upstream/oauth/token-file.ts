import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { HttpLaunch } from "../../config/types.ts";
import { messageOf } from "../../protocol/errors.ts";
import { retryWhileInUse, withFileLock, writeStateFile } from "../../state/files.ts";
import { log } from "../../telemetry/log.ts";
import { isSameIssuer } from "./issuer.ts";

const VERSION = 1;
const RENAME_MS = 1000;

const tokensShape = z.object({
  access: z.string(),
  refresh: z.string().optional(),
  /** In milliseconds since the epoch, a little before the access token expires. */
  renewAt: z.number().optional(),
});

const loginShape = z.object({
  /** Stays the same through refreshes, so that a running gateway can tell them from a new login. */
  id: z.string(),
  /** The authorization server as it was at the login. The tokens go nowhere else, whatever the server names later. */
  metadata: z.looseObject({ issuer: z.string(), token_endpoint: z.string() }),
  /** Empty if the login named none. */
  resource: z.string(),
  client: z.looseObject({ client_id: z.string(), client_secret: z.string().optional() }),
  /** Whether the config had no secret at the login, so that nobody has trusted this issuer with one. */
  secretless: z.boolean().optional(),
  scope: z.string().optional(),
  /** Absent once the authorization server has refused to renew them. */
  tokens: tokensShape.optional(),
});

const fileShape = z.object({
  version: z.literal(VERSION),
  login: loginShape.optional(),
  /** What the server has asked a gateway for since, for the next login to act on. */
  wanted: z.object({ scope: z.string().optional(), resourceMetadata: z.string().optional() }).optional(),
});

export type Tokens = z.output<typeof tokensShape>;
export type Login = z.output<typeof loginShape>;
export type Stored = Omit<z.output<typeof fileShape>, "version">;

/** One server's login, shared by all of a user's gateway processes. */
export class TokenFile {
  private readonly issuer: string | undefined;
  private readonly own: string;
  private readonly withoutIssuer: string;
  /** A refresh that could not be written, and the access token that the file has in its place. */
  private unsaved: { login: Login; replaces: string | undefined } | undefined;
  private flushing: Promise<void> | undefined;

  constructor(stateDir: string, { url, oauth }: HttpLaunch) {
    const pathFor = (issuer?: string): string => {
      const key = createHash("sha256").update(JSON.stringify([new URL(url).href, issuer, oauth?.clientId]));
      return join(stateDir, "oauth", `${key.digest("hex").slice(0, 32)}.json`);
    };
    this.issuer = oauth?.issuer;
    this.own = pathFor(this.issuer);
    this.withoutIssuer = pathFor();
  }

  /** Setting `issuer` keeps a login that this issuer granted. It is not moved, since another entry may still use it. */
  private get path(): string {
    const { issuer, own, withoutIssuer } = this;
    if (!issuer || existsSync(own)) return own;
    try {
      return isSameIssuer(readStored(withoutIssuer).login?.metadata.issuer, issuer) ? withoutIssuer : own;
    } catch {
      return own;
    }
  }

  read(): Stored {
    const stored = readStored(this.path);
    if (!this.unsaved) return stored;
    const { login, replaces } = this.unsaved;
    // Another process may have tried the spent token, and taken the login for ended.
    const outdated = stored.login?.id === login.id && (stored.login.tokens?.access ?? replaces) === replaces;
    if (outdated) return { ...stored, login };
    this.unsaved = undefined;
    return stored;
  }

  /**
   * Replaces what is stored, while no other process can. Returning `undefined` leaves it as it is. A refresh has spent
   * its token, so one that cannot be written is kept in memory, for `read` and `flush`.
   */
  update(change: (stored: Stored) => Promise<Stored | undefined> | Stored | undefined): Promise<void> {
    return withFileLock(this.path, async () => {
      const before = this.read();
      const changed = await change(before);
      if (!changed) return;
      try {
        await write(this.path, JSON.stringify({ ...changed, version: VERSION }));
        this.unsaved = undefined;
      } catch (thrown) {
        const { login } = changed;
        if (!login || login.id !== before.login?.id || login === before.login) throw thrown;
        if (!this.unsaved) log.warn(`A refreshed login is kept in memory until it can be stored: ${messageOf(thrown)}`);
        this.unsaved = { login, replaces: this.unsaved?.replaces ?? before.login.tokens?.access };
      }
    });
  }

  /** Tries again to write a refresh that is only in memory. Never rejects. */
  async flush(): Promise<void> {
    if (!this.unsaved) return;
    this.flushing ??= this.update((stored) => this.unsaved && stored).catch(() => {});
    await this.flushing;
    this.flushing = undefined;
  }

  async remove(): Promise<void> {
    // Its own file may hide one that was stored without the issuer.
    while (existsSync(this.path))
      await withFileLock(this.path, () => retryWhileInUse(() => rm(this.path, { force: true })));
  }
}

/**
 * Windows cannot replace a file for as long as another program has it open, but may let it be overwritten. That comes
 * soon, as a gateway that is stopping does not wait long for a refresh.
 */
function write(path: string, text: string): Promise<void> {
  return writeStateFile(path, text, (draft) =>
    retryWhileInUse(() => rename(draft, path), RENAME_MS).catch(async (thrown) => {
      if (!existsSync(path)) throw thrown;
      // Padded and not truncated, so that the file is never empty.
      await writeFile(path, text.padEnd((await stat(path)).size), { flag: "r+" });
    }),
  );
}

function readStored(path: string): Stored {
  if (!existsSync(path)) return {};
  try {
    return fileShape.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    // The parser's own message would quote the tokens.
    throw new Error(`${path} cannot be read, is damaged, or was written by a later release.`);
  }
}
