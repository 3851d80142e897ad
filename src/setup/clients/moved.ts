import { offeredIn } from "../../config/project.ts";
import type { Config, ServerConfig } from "../../config/types.ts";
import type { Listed } from "./client-file.ts";
import type { Imported } from "./import.ts";

/** A client's server whose place the gateway takes. */
export interface Moved {
  listed: Listed;
  imported: Imported;
  /** Its name in the gateway's config. */
  server: string;
}

export function serversOffered({ servers }: Config, project: string | undefined): ServerConfig[] {
  const placed = servers.map((config) => ({ config }));
  return offeredIn(placed, project).map(({ config }) => config);
}

/** Whether tools are found by search, and so are called under another name than their own. */
export function isSearching(config: Config, profile: string | undefined): boolean {
  return (config.profiles.get(profile ?? "")?.discovery ?? config.discovery) !== "list";
}
