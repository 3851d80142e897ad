import { UsageError } from "../../../config/error.ts";
import { locateConfig } from "../../../config/locate.ts";
import { nearest } from "../../../config/nearest.ts";
import { loadConfig } from "../../../runtime/config.ts";
import type { Options } from "../../output.ts";

/** Throws unless the server is among `known` or in the config. */
export function requireServer(name: string, known: readonly string[], options: Options): void {
  if (known.includes(name)) return;
  const names = [...new Set([...known, ...configuredServers(options)])];
  if (names.includes(name)) return;
  const [meant] = nearest(name, names);
  const list =
    names.length > 0 ? `The servers are ${names.join(", ")}.` : "No gateway is running, and no config names one.";
  throw new UsageError(`No enabled server is named "${name}". ${meant ? `Did you mean "${meant}"?` : list}`);
}

/** These commands need no config, so only one that was asked for must load. */
function configuredServers({ config }: Options): string[] {
  try {
    return loadConfig(locateConfig(config, { workingFolder: true })).servers.map(({ name }) => name);
  } catch (error) {
    if (config !== undefined) throw error;
    return [];
  }
}
