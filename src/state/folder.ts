import { join } from "node:path";
import { absolutePath } from "../config/files.ts";
import { platformFolders, stateFolderOf } from "../platform/folders.ts";

/** Where the catalog cache, tokens and audit log are kept. */
export function stateDir({ MANIFOLD_STATE_DIR: chosen }: NodeJS.ProcessEnv = process.env): string {
  return chosen ? absolutePath(chosen) : stateFolderOf(platformFolders());
}

export function auditDir(audit: { dir?: string }, state: string): string {
  return audit.dir ?? join(state, "audit");
}
