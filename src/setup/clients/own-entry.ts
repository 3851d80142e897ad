// The one entry that starts the gateway, from any folder and with any PATH.
import { realpathSync } from "node:fs";
import { ConfigError } from "../../config/error.ts";
import { LEFT_OUT, leftOutList } from "../../config/left-out.ts";
import type { Config } from "../../config/types.ts";
import { mergeVariables, variableIn } from "../../platform/variables.ts";
import { loadStrictConfig } from "../../runtime/config.ts";
import { mappingOf } from "../../util/mapping.ts";
import { variableNames } from "./codex-entry.ts";
import { type Entry, listOf } from "./dialects.ts";
import type { GatewayFile } from "./gateway-file.ts";
import { variablesIn } from "./references.ts";
import { networkVariables, searchPath, stateVariables } from "./shell-variables.ts";
import { stablePath } from "./stable-path.ts";
import type { Client } from "./table.ts";

/** Even a desktop app passes these on. */
export const ALWAYS_SET = /^(HOME|PATH|USER|LOGNAME|USERNAME|USERPROFILE|APPDATA|LOCALAPPDATA)$/i;

const isSameVariable = (one: string, other: string): boolean => variableIn({ [one]: "" }, other) !== undefined;

/** The variables that the config expects from whatever starts the gateway. */
export function neededVariables({ settings, servers, stored }: GatewayFile): string[] {
  const enabled = [...servers.values()].filter(({ disabled }) => disabled !== "true");
  const read = variablesIn([{ ...settings, servers: enabled, mcpServers: undefined }]);
  return read.filter((name) => variableIn(stored, name) === undefined && !ALWAYS_SET.test(name));
}

/** Refuses to put an entry that cannot start in the place of servers that work. */
export function checkStarts(client: Client, path: string): Config {
  const config = loadStrictConfig(path);
  if (client.passes) return config;
  try {
    loadStrictConfig(path, Object.fromEntries(Object.entries(process.env).filter(([name]) => ALWAYS_SET.test(name))));
    return config;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const message = `${client.name} does not pass on your shell's variables. Put these in the file that the top-level envFile names.`;
    throw new ConfigError(path, [{ line: 0, column: 0, message }, ...error.problems]);
  }
}

export function ownCommand({ source }: GatewayFile): { command: string; args: string[] } {
  const script = stablePath(realpathSync(process.argv[1] ?? ""), "");
  return { command: stablePath(process.execPath), args: [script, "stdio", "-c", source.path] };
}

/** The profile that an entry of the gateway's names. */
export function profileOf({ command, args }: Entry): string | undefined {
  const words = listOf([command, args].flat());
  const joined = words.find((word) => word.startsWith("--profile="))?.slice("--profile=".length);
  return words.includes("--profile") ? words[words.indexOf("--profile") + 1] : joined;
}

/** Keeps what the user has added to an `earlier` entry, and the longest timeouts of the `replaced` ones. */
export function ownEntry(
  client: Client,
  gateway: GatewayFile,
  earlier: Entry,
  replaced: unknown[],
  { withheld, profile }: { withheld: string[]; profile: string | undefined },
): Entry {
  const { passes, timeouts = {} } = client;
  const network = networkVariables(client);
  const needed = [...new Set([...neededVariables(gateway), ...network.names])];
  const passed = typeof passes === "function" ? needed.map((name) => [name, passes(name)]) : [];
  const commands = [...gateway.servers.values()].flatMap(({ command }) => (command ? String(command) : []));
  const given = mappingOf(earlier.env ?? earlier.environment);
  const kept = Object.fromEntries(Object.entries(given).filter(([name]) => !isSameVariable(name, LEFT_OUT)));
  const earlierValue = (name: string): string | undefined => variableIn(kept as Record<string, string>, name);
  const launch = {
    ...ownCommand(gateway),
    env: mergeVariables<unknown>([
      stateVariables(),
      Object.fromEntries(passed),
      kept,
      network.values,
      // It may hold more than what `install` puts there.
      earlierValue("NODE_OPTIONS") ? { NODE_OPTIONS: earlierValue("NODE_OPTIONS") } : {},
      { PATH: searchPath(commands, earlierValue("PATH") || undefined) },
      withheld.length > 0 ? { [LEFT_OUT]: leftOutList(withheld) } : {},
    ]),
  };
  if (profile !== undefined) launch.args.push("--profile", profile);
  const entry: Entry = { ...earlier, ...(client.entry?.(launch) ?? launch) };
  for (const [key, value] of Object.entries(client.defaults ?? {})) entry[key] ??= value;
  const isListed = (name: string): boolean => variableNames(earlier.env_vars).some((one) => isSameVariable(one, name));
  const unlisted = passes === "listed" ? needed.filter((name) => !isListed(name)) : [];
  if (unlisted.length) entry.env_vars = [earlier.env_vars ?? [], unlisted].flat();
  for (const [key, usual] of Object.entries(timeouts)) {
    const longest = Math.max(...replaced.map((one) => Number(mappingOf(one)[key]) || 0));
    if (longest > Number(earlier[key] ?? usual)) entry[key] = longest;
  }
  return entry;
}
