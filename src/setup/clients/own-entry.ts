// The one entry that starts the gateway, from any folder and with any PATH.
import { realpathSync } from "node:fs";
import { ConfigError } from "../../config/error.ts";
import { LEFT_OUT, leftOutList } from "../../config/left-out.ts";
import { loadStrictConfig } from "../../runtime/config.ts";
import { variableNames } from "./codex-entry.ts";
import { type Entry, listOf, mappingOf } from "./dialects.ts";
import type { GatewayFile } from "./gateway-file.ts";
import { variablesIn } from "./references.ts";
import { networkVariables, searchPath, stateVariables } from "./shell-variables.ts";
import type { Client } from "./table.ts";

/** Even a desktop app passes these on. */
const ALWAYS_SET = /^(HOME|PATH|USER|LOGNAME|USERNAME|USERPROFILE|APPDATA|LOCALAPPDATA)$/i;

/** The variables that the config expects from whatever starts the gateway. */
export function neededVariables({ settings, servers, stored }: GatewayFile): string[] {
  const enabled = [...servers.values()].filter(({ disabled }) => disabled !== "true");
  const read = variablesIn([{ ...settings, servers: enabled, mcpServers: undefined }]);
  return read.filter((name) => !(name in stored) && !ALWAYS_SET.test(name));
}

/** Refuses to put an entry that cannot start in the place of servers that work. */
export function checkStarts(client: Client, path: string): void {
  loadStrictConfig(path);
  if (client.passes) return;
  try {
    loadStrictConfig(path, Object.fromEntries(Object.entries(process.env).filter(([name]) => ALWAYS_SET.test(name))));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const message = `${client.name} does not pass on your shell's variables. Put these in the file that the top-level envFile names.`;
    throw new ConfigError(path, [{ line: 0, column: 0, message }, ...error.problems]);
  }
}

export function ownCommand({ source }: GatewayFile): { command: string; args: string[] } {
  return { command: process.execPath, args: [realpathSync(process.argv[1] ?? ""), "stdio", "-c", source.path] };
}

/** Keeps what the user has added to an `earlier` entry, and the longest timeouts of the `replaced` ones. */
export function ownEntry(
  client: Client,
  gateway: GatewayFile,
  earlier: Entry,
  replaced: unknown[],
  withheld: string[],
): Entry {
  const { passes, timeouts = {} } = client;
  const network = networkVariables(client);
  const needed = [...new Set([...neededVariables(gateway), ...network.names])];
  const passed = typeof passes === "function" ? needed.map((name) => [name, passes(name)]) : [];
  const commands = [...gateway.servers.values()].flatMap(({ command }) => (command ? String(command) : []));
  const { [LEFT_OUT]: _outdated, ...kept } = mappingOf(earlier.env ?? earlier.environment);
  const launch = {
    ...ownCommand(gateway),
    env: {
      ...stateVariables(),
      ...Object.fromEntries(passed),
      ...kept,
      ...network.values,
      // It may hold more than what `install` puts there.
      ...(kept.NODE_OPTIONS ? { NODE_OPTIONS: kept.NODE_OPTIONS } : {}),
      PATH: searchPath(commands, kept.PATH ? String(kept.PATH) : undefined),
      ...(withheld.length > 0 && { [LEFT_OUT]: leftOutList(withheld) }),
    },
  };
  const profile = listOf([earlier.command, earlier.args].flat());
  if (profile.includes("--profile")) launch.args.push(...profile.splice(profile.indexOf("--profile"), 2));
  const entry: Entry = { ...earlier, ...(client.entry?.(launch) ?? launch) };
  for (const [key, value] of Object.entries(client.defaults ?? {})) entry[key] ??= value;
  const unlisted = passes === "listed" ? needed.filter((name) => !variableNames(earlier.env_vars).includes(name)) : [];
  if (unlisted.length) entry.env_vars = [earlier.env_vars ?? [], unlisted].flat();
  for (const [key, usual] of Object.entries(timeouts)) {
    const longest = Math.max(...replaced.map((one) => Number(mappingOf(one)[key]) || 0));
    if (longest > Number(earlier[key] ?? usual)) entry[key] = longest;
  }
  return entry;
}
