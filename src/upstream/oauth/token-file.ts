import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { HttpLaunch } from "../../config/types.ts";
import { retryWhileInUse, withFileLock, writeStateFile } from "../../state/files.ts";
import type { Keyring } from "../../state/keyring.ts";
import { isSameIssuer } from "./issuer.ts";
import { LoginStore, type Stored, storedShape } from "./login-store.ts";

const FOLDER = "oauth";
const PURPOSE = "login";
const RENAME_MS = 1000;

const fileShape = z.discriminatedUnion("version", [
  storedShape.extend({ version: z.literal(1) }),
  // The issuer is there if a login is. It is in the clear, since it decides which file a server uses.
  z.object({ version: z.literal(2), issuer: z.string().optional(), sealed: z.string() }),
]);

type KeyringSource = () => Promise<Keyring>;

/** The operator's login to one server, shared by all of a user's gateway processes. */
export class TokenFile extends LoginStore {
  private readonly issuer: string | undefined;
  private readonly own: string;
  private readonly withoutIssuer: string;
  private readonly keyring: KeyringSource;

  constructor(stateDir: string, { url, oauth }: HttpLaunch, keyring: KeyringSource) {
    super();
    const pathFor = (issuer?: string): string => {
      const key = hash("sha256", JSON.stringify([new URL(url).href, issuer, oauth?.clientId]));
      return join(stateDir, FOLDER, `${key.slice(0, 32)}.json`);
    };
    this.issuer = oauth?.issuer;
    this.own = pathFor(this.issuer);
    this.withoutIssuer = pathFor();
    this.keyring = keyring;
  }

  /** Setting `issuer` keeps a login that this issuer granted. It is not moved, since another entry may still use it. */
  get path(): string {
    const { issuer, own, withoutIssuer } = this;
    return issuer && !existsSync(own) && isSameIssuer(issuerIn(withoutIssuer), issuer) ? withoutIssuer : own;
  }

  get hasLogin(): boolean {
    return issuerIn(this.path) !== undefined;
  }

  async remove(): Promise<void> {
    // Its own file may hide one that was stored without the issuer.
    while (existsSync(this.path)) await this.locked(() => retryWhileInUse(() => rm(this.path, { force: true })));
  }

  protected async load(): Promise<Stored> {
    return (await open(this.path, this.keyring)).stored;
  }

  protected save(stored: Stored): Promise<void> {
    return seal(this.path, stored, this.keyring);
  }

  protected locked(work: () => Promise<void>): Promise<void> {
    return withFileLock(this.path, work);
  }
}

/** The logins that are stored encrypted, whichever config they were made with. */
export async function sealedFiles(stateDir: string): Promise<string[]> {
  const names = await readdir(join(stateDir, FOLDER)).catch(() => []);
  const paths = names.filter((name) => name.endsWith(".json")).map((name) => join(stateDir, FOLDER, name));
  return paths.filter((path) => readIfSound(path)?.version === 2);
}

/** Seals a file with the first secret, if it is in the clear or another one opens it. */
export async function reseal(path: string, keyring: KeyringSource): Promise<void> {
  const outdated = async (): Promise<Stored | undefined> => {
    const file = await open(path, keyring).catch(() => undefined);
    return file?.isCurrent ? undefined : file?.stored;
  };
  if (!(await outdated())) return;
  await withFileLock(path, async () => {
    const stored = await outdated();
    if (stored) await seal(path, stored, keyring);
  });
}

async function open(path: string, keyring: KeyringSource): Promise<{ stored: Stored; isCurrent: boolean }> {
  const file = readFile(path);
  if (file?.version !== 2) return { stored: { login: file?.login, wanted: file?.wanted }, isCurrent: !file };
  const opened = (await keyring()).open(PURPOSE, "", file.sealed);
  if (!opened) throw new Error(`${path} is damaged, or was encrypted with a secret that is not in auth.secret.`);
  return { stored: storedShape.parse(JSON.parse(opened.text)), isCurrent: opened.isCurrent };
}

async function seal(path: string, stored: Stored, keyring: KeyringSource): Promise<void> {
  const sealed = (await keyring()).seal(PURPOSE, "", JSON.stringify(stored));
  await write(path, JSON.stringify({ version: 2, issuer: stored.login?.metadata.issuer, sealed }));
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

function readFile(path: string): z.output<typeof fileShape> | undefined {
  if (!existsSync(path)) return undefined;
  try {
    return fileShape.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    // The parser's own message would quote the tokens.
    throw new Error(`${path} cannot be read, is damaged, or was written by a later release.`);
  }
}

function readIfSound(path: string): ReturnType<typeof readFile> {
  try {
    return readFile(path);
  } catch {
    return undefined;
  }
}

function issuerIn(path: string): string | undefined {
  const file = readIfSound(path);
  return file?.version === 2 ? file.issuer : file?.login?.metadata.issuer;
}
