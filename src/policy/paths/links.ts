import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { ignoresCase, pathOnDisk } from "../../platform/file-names.ts";
import { IS_WINDOWS, joined, MAX_NAME, normalized, PathError, type SplitPath, split } from "./spelling.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Each is a system call, during which no other call runs. */
const MAX_LOOKUPS = 20_000;

/** Further paths share their folders, which are then looked up once. */
const MAX_PLAIN_CHECKS = 4;
/** Of ASCII, only these three have a canonical equivalent, such as the Kelvin sign. */
const MAY_HAVE_EQUIVALENT = /[K;`\P{ASCII}]/u;

/** A name in a folder: another folder or a file, by its name on disk, or a link. */
type Entry = { path: string } | { target: string } | undefined;

/** Follows links as a server on this machine would. It remembers what it has looked up, so use one for one call. */
export class LinkResolver {
  private readonly entries = new Map<string, Entry>();
  private readonly listings = new Map<string, Map<string, string>>();
  private plainChecks = 0;
  private readonly cwd: string;

  constructor(cwd: string) {
    this.cwd = cwd;
  }

  /**
   * Where an absolute path leads, normalized. A `..` after a link goes up from the link's target, as in the kernel.
   * What does not exist is kept as written, since a write would create it there, even through a dangling link.
   */
  resolve({ root, names }: SplitPath, followLast = true): string {
    let here = root;
    let links = 0;
    const missing: string[] = [];
    const ahead = names.toReversed();
    for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
      if (name === "..") {
        if (missing.pop() === undefined) here = normalized(`${here}..`, IS_WINDOWS);
        continue;
      }
      const entry = missing.length === 0 ? this.entry(here, name) : undefined;
      if (entry && "path" in entry) here = entry.path;
      else if (!entry || (!followLast && ahead.length === 0)) missing.push(name);
      else {
        if (++links > MAX_LINKS) throw new PathError("a path passes through too many links. Give another");
        const target = split(entry.target, IS_WINDOWS);
        here = target.root || here;
        ahead.push(...target.names.toReversed());
      }
    }
    return joined({ root: here, names: missing });
  }

  /** Whether a path exists just as it is written, with no link in it. One call settles that for most paths. */
  isPlain(path: SplitPath): boolean {
    const text = joined(path).slice(0, -1);
    if (IS_WINDOWS || ++this.plainChecks > MAX_PLAIN_CHECKS) return false;
    try {
      return pathOnDisk(text) === text;
    } catch {
      return false;
    }
  }

  /** The names in a folder, by their composed form. None if it cannot be read. */
  list(folder: string): ReadonlyMap<string, string> {
    return this.listings.getOrInsertComputed(folder, () => {
      try {
        return new Map(readdirSync(folder).map((name) => [name.normalize(), name]));
      } catch {
        return new Map();
      }
    });
  }

  private entry(folder: string, name: string): Entry {
    // Looking at a network share would send it this user's credentials.
    if (name.length > MAX_NAME || folder.startsWith("//")) return undefined;
    if (this.entries.size > MAX_LOOKUPS)
      throw new PathError(`the call names too many paths (over ${MAX_LOOKUPS} lookups on disk). Split it up`);
    return this.entries.getOrInsertComputed(folder + name, (path) =>
      // `/proc/self` is the server's, not ours.
      path === `/proc/${process.pid}/cwd` ? { target: this.cwd } : this.lookUp(folder, name),
    );
  }

  private lookUp(folder: string, name: string): Entry {
    try {
      const stats = lstatSync(folder + name, { throwIfNoEntry: false });
      if (stats?.isSymbolicLink()) return { target: readlinkSync(folder + name) };
      if (stats)
        return { path: ignoresCase() ? normalized(pathOnDisk(folder + name), IS_WINDOWS) : `${folder}${name}/` };
      if (!MAY_HAVE_EQUIVALENT.test(name)) return undefined;
      // The reference filesystem server takes a name for another that differs only in how its accents are composed.
      const equivalent = this.list(folder).get(name.normalize());
      return equivalent === undefined || equivalent === name ? undefined : this.lookUp(folder, equivalent);
    } catch {
      // The server runs as this user, so it cannot get further either.
      return undefined;
    }
  }
}
