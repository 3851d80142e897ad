import type { ServerConfig } from "../../config/types.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import { CachedLists } from "../lists/cached-lists.ts";
import { isPersonal } from "../oauth/authorizers.ts";
import type { LoginAccess } from "../oauth/sharing.ts";
import type { Mode } from "./instance.ts";
import type { InstanceFolder } from "./instance-folder.ts";

const MAX_SHARED = 64;

/** Decides which instances of one server may share cached lists, and keeps the shared ones. */
export class ListCaches {
  private readonly shared = new Map<string, CachedLists>();
  private readonly cacheDir: string;
  private readonly mode: Mode;

  constructor(cacheDir: string, mode: Mode) {
    this.cacheDir = cacheDir;
    this.mode = mode;
  }

  for(config: ServerConfig, { key: client }: Capabilities, access: LoginAccess, storage?: InstanceFolder): CachedLists {
    if (isPersonal(config) || access === "barred" || storage?.owner === "session")
      return new CachedLists(undefined, config, client);
    // Even a fresh process may take its prompts and instructions from what its caller has stored.
    const isPrivate = storage?.owner === "caller";
    const key = isPrivate ? client + storage.path : client;
    const cached = this.shared.get(access + key) ?? new CachedLists(this.cacheDir, config, key, access);
    if (this.mode === "command" && !cached.confirmed) cached.clear();
    if (!isPrivate && this.shared.size < MAX_SHARED) this.shared.set(access + key, cached);
    return cached;
  }

  values(): MapIterator<CachedLists> {
    return this.shared.values();
  }

  clear(): void {
    this.shared.clear();
  }
}
