import { hash } from "node:crypto";
import type { Config } from "../config/types.ts";
import { mapInSlices, type Sliced } from "../json/pieces.ts";

const HASH_LENGTH = 6;

interface Prefixed {
  name: string;
  prefix: string;
  projects?: readonly string[] | undefined;
}

export interface Named {
  /** The server's own name for it. */
  own: string;
  /** The name that the config gives it instead. */
  renamed?: string | undefined;
}

/** Clients compare names ignoring case and the difference between `-` and `_`, so two that fold alike collide. */
export function foldName(name: string): string {
  return name.toLowerCase().replaceAll("-", "_");
}

function sanitize(name: string): string {
  return name.replace(/[^A-Za-z0-9_-]/gu, "_");
}

const isAscii = (name: string): boolean => /^[ -~]*$/.test(name);
const digest = (text: string): string => hash("sha256", text).slice(0, HASH_LENGTH);

/**
 * Names one server's tools or prompts. A name depends on the config and on that server's own list, never on which
 * other servers are up: each server owns the names that start with its prefix, and hashes any that stray outside.
 */
export class Namespace {
  /** How its names begin: the prefix and the separator. */
  readonly start: string;
  /** The folded beginnings of names that belong to other servers. */
  private readonly foreign: string[];
  private readonly server: Prefixed;
  private readonly config: { names: Config["names"]; servers: readonly Prefixed[] };

  constructor(server: Prefixed, config: { names: Config["names"]; servers: readonly Prefixed[] }) {
    this.server = server;
    this.config = config;
    this.start = this.startOf(server.prefix);
    const own = foldName(this.start);
    const position = config.servers.findIndex(({ name }) => name === server.name);
    // Servers of different projects may share a prefix, since a window is offered only one of them.
    const precedes = (other: Prefixed, index: number): boolean =>
      own !== "" && index < position && String(other.projects) === String(server.projects);
    this.foreign = config.servers.flatMap((other, index) => {
      const start = foldName(this.startOf(other.prefix));
      return start.startsWith(own) && (start !== own || precedes(other, index)) ? start : [];
    });
  }

  /** Whether an exposed name could be one of this server's. */
  covers(exposed: string): boolean {
    return this.start !== "" && exposed.startsWith(this.start.slice(0, this.config.names.maxLength - HASH_LENGTH - 1));
  }

  *assign(items: readonly Named[]): Sliced<string[]> {
    const claims = new Map<string, Named[]>();
    const plain = yield* mapInSlices(items, (item) => {
      const name = this.start + sanitize(item.renamed ?? item.own);
      claims.getOrInsert(foldName(name), []).push(item);
      return name;
    });
    return yield* mapInSlices(items, (item, index) => {
      const name = plain[index] as string;
      const folded = foldName(name);
      const claimants = claims.get(folded) as Named[];
      // A name from the config beats the server's own; otherwise nobody wins, so the list's order does not matter.
      const contested = claimants.some((other) => other !== item && (other.renamed !== undefined || !item.renamed));
      const fits = name.length <= this.config.names.maxLength && isAscii(item.renamed ?? item.own);
      return fits && !contested && !this.foreign.some((start) => folded.startsWith(start)) ? name : this.hashed(item);
    });
  }

  hashed({ own, renamed }: Named): string {
    const kept = (this.start + sanitize(renamed ?? own)).slice(0, this.config.names.maxLength - HASH_LENGTH - 1);
    return `${kept}_${digest(JSON.stringify([this.server.name, own]))}`;
  }

  private startOf(prefix: string): string {
    if (prefix === "") return "";
    // Sanitizing alone would make all non-Latin prefixes of one length the same.
    const latin = isAscii(prefix)
      ? sanitize(prefix)
      : `${prefix.replace(/[^A-Za-z0-9]/gu, "") || "s"}-${digest(prefix)}`;
    return latin + this.config.names.separator;
  }
}
