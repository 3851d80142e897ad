import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { readdir, rm, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ServerConfig } from "../../config/types.ts";
import { arrayInSlices } from "../../json/items.ts";
import { Json } from "../../json/json.ts";
import { atOnce, checksum, inTurns, type Sliced } from "../../json/pieces.ts";
import { type Fragment, piecesOf, quote, withMembers } from "../../json/splice.ts";
import type { Era } from "../../protocol/eras.ts";
import { type GatewayError, messageOf } from "../../protocol/errors.ts";
import { LIST_KINDS, type ListKind } from "../../protocol/lists.ts";
import { CLOCK_FILE, readExpiry } from "../../state/expiry.ts";
import { writeStateFile } from "../../state/files.ts";
import { log } from "../../telemetry/log.ts";
import type { ServerInfo } from "../connection.ts";
import { connectorFor } from "../connectors/index.ts";
import type { LoginAccess } from "../oauth/sharing.ts";
import { EMPTY_LIST, type List } from "./listing.ts";

const FORMAT_VERSION = 1;
const KEEP_MS = 30 * 24 * 3600 * 1000;
const MAX_FILES = 1000;

/** Resources are a caller's data, so `serve` neither shares nor stores any lists but these. */
export const SHARED_KINDS = ["tools", "prompts"] as const;
export type SharedKind = (typeof SHARED_KINDS)[number];

interface CacheOptions {
  /** Without one, it is kept in memory only. */
  folder: string | undefined;
  loginAccess: LoginAccess;
  kinds: readonly ListKind[];
}

/**
 * What a freshly started server offers to clients with given capabilities. It lets the gateway answer a handshake or
 * a list without a running instance, and is kept on disk between runs.
 */
export class CachedLists {
  info: ServerInfo | undefined;
  readonly lists: Partial<Record<ListKind, List>> = {};
  readonly kinds: readonly ListKind[];
  /** Why the last start failed, if it did. */
  failure: { message: string; diagnosis: string | undefined } | undefined;
  /** Whether an earlier run started this server, with or without success. */
  readonly triedBefore: boolean;
  /** Whether the server has completed a handshake since the gateway started. */
  confirmed = false;
  onInfo: ((info: ServerInfo) => unknown) | undefined;
  saving = Promise.resolve();
  /** What a server lists to a login is not for those who may not use it. */
  readonly loginAccess: LoginAccess;
  private readonly path: string | undefined;
  /** The checksum of what is on disk. */
  private saved: string | undefined;

  constructor(config: ServerConfig, capabilities: string, { folder, loginAccess, kinds }: CacheOptions) {
    this.loginAccess = loginAccess;
    this.kinds = kinds;
    const client = loginAccess === "full" ? [capabilities] : [capabilities, loginAccess];
    const key = JSON.stringify([launchKey(config), connectorFor(config).fingerprint?.() ?? [], ...client]);
    this.path = folder && join(folder, `${hash("sha256", key).slice(0, 32)}.json`);
    const stored = this.path ? readContent(this.path) : undefined;
    this.triedBefore = stored !== undefined;
    this.saved = stored?.sha256;
    if (stored) this.restore(stored.content);
  }

  /** Drops what came from disk. */
  clear(): void {
    this.info = undefined;
    for (const kind of LIST_KINDS) this.lists[kind] = undefined;
  }

  /** Whether a list of this kind is cached, once it is known. */
  holds(kind: ListKind): boolean {
    return this.kinds.includes(kind);
  }

  noteInfo(info: ServerInfo): void {
    this.info = info;
    this.confirmed = true;
    this.save();
    this.onInfo?.(info);
  }

  noteFailure(error: GatewayError | undefined): void {
    if (error?.message === this.failure?.message) return;
    this.failure = error && { message: error.message, diagnosis: error.details.diagnosis };
    this.save();
  }

  save(): void {
    const { path } = this;
    if (!path) return;
    this.saving = this.saving.then(async () => {
      const content = piecesOf(await inTurns(this.serialize()));
      const sha256 = await inTurns(checksum(content));
      // A start that has learned nothing yet must not overwrite what another process has stored.
      if (this.saved === sha256 || (!this.confirmed && readContent(path)?.content.get("capabilities"))) return;
      this.saved = sha256;
      const file = withMembers(undefined, { version: `${FORMAT_VERSION}`, sha256: quote(sha256), content });
      await writeStateFile(path, piecesOf(file)).catch((error) =>
        log.warn(`Cannot cache a catalog: ${messageOf(error)}`),
      );
    });
  }

  private restore(content: Json): void {
    const message = content.get("failure")?.string;
    if (message) this.failure = { message, diagnosis: content.get("diagnosis")?.string };
    const capabilities = content.get("capabilities");
    if (!capabilities) return;
    this.info = {
      era: content.get("era")?.string as Era,
      version: content.get("protocolVersion")?.string ?? "",
      capabilities,
      instructions: content.get("instructions")?.string,
    };
    for (const kind of LIST_KINDS) {
      const list = content.get(kind);
      this.lists[kind] = list && {
        ...EMPTY_LIST,
        id: list.get("id")?.string ?? "",
        items: [...(list.get("items")?.each() ?? [])],
      };
    }
  }

  private *serialize(): Sliced<Fragment> {
    const { info, failure } = this;
    const lists: Record<string, Fragment | undefined> = {};
    for (const kind of LIST_KINDS) {
      const list = this.lists[kind];
      lists[kind] = list && (yield* stored(list));
    }
    return withMembers(undefined, {
      era: info && quote(info.era),
      protocolVersion: info && quote(info.version),
      capabilities: info?.capabilities,
      instructions: info?.instructions ? quote(info.instructions) : undefined,
      failure: failure && quote(failure.message),
      diagnosis: failure?.diagnosis && quote(failure.diagnosis),
      ...lists,
    });
  }
}

/** The settings that a running server cannot take on. When they change, it is restarted. */
export function launchKey({ launch, protocol, roots }: ServerConfig): string {
  return JSON.stringify([launch, protocol, roots]);
}

function readContent(path: string): { content: Json; sha256: string } | undefined {
  try {
    const file = Json.scan(readFileSync(path));
    const content = file.get("content");
    if (!content || file.get("version")?.number !== FORMAT_VERSION) return undefined;
    const sha256 = atOnce(checksum([content.bytes.subarray(content.start, content.end)]));
    if (file.get("sha256")?.string !== sha256) return undefined;
    // Marks it as in use, for `pruneCache`.
    utimes(path, new Date(), new Date()).catch(() => {});
    return { content, sha256 };
  } catch {
    return undefined;
  }
}

/** Every edit of a server's settings or script leaves a file behind. Removes those unused for long, or too many. */
export async function pruneCache(folder: string): Promise<void> {
  const paths = (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  // Another process may be pruning too, so any file can vanish on the way.
  const found = await Promise.allSettled(paths.map(async (path) => ({ path, usedAt: (await stat(path)).mtimeMs })));
  const files = found.flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  if (files.length === 0) return;
  const usedTimes = (): number[] => files.map(({ usedAt }) => usedAt);
  const expiry = await readExpiry(join(dirname(folder), CLOCK_FILE), usedTimes).catch(() => undefined);
  const before = expiry?.(KEEP_MS) ?? 0;
  const stale = files
    .sort((a, b) => b.usedAt - a.usedAt)
    .filter(({ usedAt }, rank) => rank >= MAX_FILES || usedAt < before);
  await Promise.allSettled(stale.map(({ path }) => rm(path)));
}

function* stored({ id, items }: List): Sliced<Fragment> {
  return withMembers(undefined, { id: quote(id), items: yield* arrayInSlices(items) });
}
