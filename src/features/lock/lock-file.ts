import { accessSync, constants, lstatSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { readText, withoutByteOrderMark } from "../../config/files.ts";
import { Json } from "../../json/json.ts";
import { readable } from "../../json/readable.ts";
import { quote } from "../../json/splice.ts";
import type { ListKind } from "../../protocol/lists.ts";
import { lockCommand } from "./command.ts";

/** Version 2 has more lists than tools. A lock that needs none of them is written as version 1, which every release reads. */
const VERSIONS = [1, 2] as const;

/** The lists that are pinned, and what one item of each is called. */
export const PINNED = { tools: "tool", skills: "skill", events: "event type" } as const satisfies Partial<
  Record<ListKind, string>
>;
export type PinnedKind = keyof typeof PINNED;
export const PINNED_KINDS = Object.keys(PINNED) as PinnedKind[];

export function byPinnedKind<T>(of: (kind: PinnedKind) => T): Record<PinnedKind, T> {
  return Object.fromEntries(PINNED_KINDS.map((kind) => [kind, of(kind)])) as Record<PinnedKind, T>;
}

const items = z.record(z.string(), z.array(z.looseObject({})));
const shape = z.strictObject({
  version: z.literal(VERSIONS),
  servers: z.record(
    z.string(),
    z.strictObject({
      instructions: z.array(z.array(z.string())),
      ...byPinnedKind(() => items.optional()),
      tools: items,
    }),
  ),
});

/** Each form in which a server shows something to some kind of client, as canonical JSON. Instructions are lists of lines. */
export interface Pins extends Record<PinnedKind, Map<string, Set<string>>> {
  instructions: Set<string>;
}

export interface LockFile {
  servers: Map<string, Pins>;
  /** Why it cannot be used. It then pins nothing, so everything is held back. */
  damage?: string;
}

/** Where a lock is looked for, in order: beside the config and, if that is a link, beside the file that it leads to. */
export function lockPlaces(configPath: string): string[] {
  const configs = [configPath];
  try {
    if (lstatSync(configPath).isSymbolicLink()) configs.push(realpathSync(configPath));
  } catch {
    // A config need not be a file on disk: it may come through a pipe.
  }
  return [...new Set(configs.map((path) => join(dirname(path), "gateway.lock")))];
}

/** The lock that applies. A new one goes beside the real file if it can, where every path to the config finds it. */
export function lockPath(configPath: string): string {
  const places = lockPlaces(configPath);
  return places.find(isThere) ?? places.findLast(canCreate) ?? (places[0] as string);
}

function isThere(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function canCreate(path: string): boolean {
  try {
    accessSync(dirname(path), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** `undefined` only if there is no such file. */
export function readLock(path: string): LockFile | undefined {
  if (!isThere(path)) return undefined;
  const file = readText(path);
  return "failure" in file ? damaged(file.failure) : parseLock(file.text);
}

function damaged(why: string): LockFile {
  return { servers: new Map(), damage: why };
}

/** For the operator, to follow the lock's path: what is wrong with it, if anything, and what to do. */
export function damageAdvice({ lock, path }: { lock?: LockFile | undefined; path: string }): string | undefined {
  const remedy = `until it is restored, or written again with \`${lockCommand(path)}\``;
  return lock?.damage && `${lock.damage} Every tool is held back ${remedy}.`;
}

export function parseLock(text: string): LockFile {
  try {
    const root = Json.scan(Buffer.from(withoutByteOrderMark(text)));
    const version = root.get("version")?.number ?? 1;
    if (!VERSIONS.some((known) => known === version)) {
      return damaged(`has version ${version}, and this release reads version ${VERSIONS.join(" or ")}.`);
    }
    const issue = shape.safeParse(root.parse()).error?.issues[0];
    if (issue) return damaged(`is damaged at ${issue.path.join(".") || "its top level"}: ${issue.message}.`);
    return { servers: new Map(root.get("servers")?.members.map((server) => [server.key, readPins(server)])) };
  } catch {
    return damaged("is not valid JSON.");
  }
}

function readPins(server: Json): Pins {
  const forms = (list: Json | undefined): Set<string> => new Set(list?.items.map((form) => form.canonical));
  return {
    instructions: forms(server.get("instructions")),
    ...byPinnedKind((kind) => new Map(server.get(kind)?.members.map((item) => [item.key, forms(item)]))),
  };
}

/** The same pins always give the same text. */
export function lockText(servers: ReadonlyMap<string, Pins>): string {
  const list = (forms: Set<string>): string => `[${[...forms].sort()}]`;
  const object = <T>(map: ReadonlyMap<string, T>, write: (value: T) => string): string =>
    `{${[...map].map(([key, value]) => `${quote(key)}:${write(value)}`).sort()}}`;
  const kindsIn = (pins: Pins): PinnedKind[] => PINNED_KINDS.filter((kind) => kind === "tools" || pins[kind].size > 0);
  const text = (pins: Pins): string =>
    `{"instructions":${list(pins.instructions)},${kindsIn(pins)
      .map((kind) => `"${kind}":${object(pins[kind], list)}`)
      .sort()}}`;
  const version = servers.values().some((pins) => kindsIn(pins).length > 1) ? 2 : 1;
  return `${readable(`{"version":${version},"servers":${object(servers, text)}}`)}\n`;
}
