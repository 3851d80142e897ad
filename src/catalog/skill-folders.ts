import { filesOf, isInFolder, rootOf, SKILL_SCHEME } from "../protocol/skills.ts";
import type { Entry } from "./route.ts";

/** Which servers have a skill in which folder. A skill's files need not be in any list of resources. */
export class SkillFolders {
  private readonly servers = new Map<string, Set<string>>();
  private readonly files = new Map<string, Set<string>>();
  private longest = 0;

  constructor(skills: readonly Entry[]) {
    for (const { route } of skills) {
      const root = rootOf(route.name);
      this.servers.getOrInsert(root, new Set()).add(route.server.name);
      for (const file of route.definition ? filesOf(route.definition) : []) {
        const uri = file.get("uri")?.string ?? "";
        if (isInFolder(uri, root)) this.files.getOrInsert(uri, new Set()).add(route.server.name);
      }
      this.longest = Math.max(this.longest, root.length);
    }
  }

  /** The servers whose skills surely have this URI. In any scheme but theirs, a folder may hold much else. */
  sureOwnersOf(uri: string): string[] {
    return uri.startsWith(SKILL_SCHEME) ? this.ownersOf(uri) : [...(this.files.get(uri) ?? [])];
  }

  /** The servers with a skill that holds this file or folder. */
  ownersOf(uri: string): string[] {
    return this.foldersAround(uri).flatMap((folder) => [...(this.servers.get(folder) ?? [])]);
  }

  /** The folders in which, or below which, two servers have skills. A file there could be either's. */
  get contested(): Set<string> {
    const roots = [...this.servers.keys()].filter((root) => new Set(this.ownersOf(root)).size > 1);
    return new Set(roots.flatMap((root) => this.foldersAround(root)));
  }

  private foldersAround(uri: string): string[] {
    const start = `${uri}/`.slice(0, this.longest + 1);
    return [...start.matchAll(/\//g)]
      .map(({ index }) => start.slice(0, index))
      .filter((each) => this.servers.has(each));
  }
}
