import { basename } from "node:path";
import { usesVariable } from "../../config/launch-variables.ts";
import { folderOf, type Project } from "../../config/project.ts";
import type { ServerConfig } from "../../config/types.ts";
import { LIST_KINDS } from "../../protocol/lists.ts";
import { CachedLists, SHARED_KINDS } from "../lists/cached-lists.ts";
import { isPersonal } from "../oauth/authorizers.ts";
import type { InstanceIdentity } from "./instance-identity.ts";
import { launchFor, templateOf } from "./instance-launch.ts";
import type { Mode } from "./mode.ts";

const MAX_SHARED = 64;
/** Keys the last handshake from any project, unless it speaks of that project. */
const ANY_PROJECT = "(any project)";

/** Decides which instances of one server may share cached lists, and keeps the shared ones. */
export class ListCaches {
  private readonly shared = new Map<string, CachedLists>();
  private readonly cacheDir: string;
  private readonly mode: Mode;

  constructor(cacheDir: string, mode: Mode) {
    this.cacheDir = cacheDir;
    this.mode = mode;
  }

  for(config: ServerConfig, { capabilities, loginAccess, link, storage, project }: InstanceIdentity): CachedLists {
    const inMemory = isPersonal(config) || link || loginAccess === "barred" || storage?.owner === "session";
    // Even a fresh process may take its prompts and instructions from what its caller has stored.
    const isPrivate = storage?.owner === "caller";
    const kinds = this.mode === "serve" ? SHARED_KINDS : LIST_KINDS;
    const open = (where: Project | undefined): CachedLists => {
      const client = capabilities.key + (isPrivate ? storage.path : "");
      const key = JSON.stringify([loginAccess, client, folderOf(where)]);
      const settings = { ...config, launch: launchFor(config, where, undefined) };
      if (inMemory) return new CachedLists(settings, client, { folder: undefined, loginAccess, kinds });
      const cached =
        this.shared.get(key) ?? new CachedLists(settings, client, { folder: this.cacheDir, loginAccess, kinds });
      if (this.mode === "command" && !cached.confirmed) cached.clear();
      if (!isPrivate && this.shared.size < MAX_SHARED) this.shared.set(key, cached);
      return cached;
    };
    if (!usesVariable(templateOf(config), "project")) return open(undefined);
    const cached = open(project);
    // A client gives its roots only after the handshake, which then takes its instructions from here.
    const anyProject = open({ folder: ANY_PROJECT });
    const name = basename(folderOf(project) ?? ANY_PROJECT);
    cached.onInfo = (info) => info.instructions?.includes(name) || anyProject.noteInfo(info);
    return cached;
  }

  values(): MapIterator<CachedLists> {
    return this.shared.values();
  }

  clear(): void {
    this.shared.clear();
  }
}
