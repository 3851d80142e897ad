// The one entry that starts the gateway, from any folder and with any PATH.
import { realpathSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { ConfigError } from "../../config/error.ts";
import { LEFT_OUT, leftOutList } from "../../config/left-out.ts";
import { loadStrictConfig } from "../../runtime/config.ts";
import { type Entry, listOf, mappingOf } from "./dialects.ts";
import type { GatewayFile } from "./gateway-file.ts";
import { variablesIn } from "./references.ts";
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

/** Keeps what the user has added to an `earlier` entry, and the longest timeout of the `replaced` ones. */
export function ownEntry(
  client: Client,
  gateway: GatewayFile,
  earlier: Entry,
  replaced: unknown[],
  withheld: string[],
): Entry {
  const { passes, timeoutKey } = client;
  const needed = neededVariables(gateway);
  const passed = typeof passes === "function" ? needed.map((name) => [name, passes(name)]) : [];
  const folders = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((one) => isAbsolute(one) && !/node_modules/.test(one));
  const { MANIFOLD_STATE_DIR } = process.env;
  const { [LEFT_OUT]: _outdated, ...kept } = mappingOf(earlier.env ?? earlier.environment);
  const launch = {
    ...ownCommand(gateway),
    env: {
      PATH: [...new Set(folders)].join(delimiter),
      ...(MANIFOLD_STATE_DIR ? { MANIFOLD_STATE_DIR } : {}),
      ...Object.fromEntries(passed),
      ...kept,
      ...(withheld.length > 0 && { [LEFT_OUT]: leftOutList(withheld) }),
    },
  };
  const profile = listOf([earlier.command, earlier.args].flat());
  if (profile.includes("--profile")) launch.args.push(...profile.splice(profile.indexOf("--profile"), 2));
  const entry: Entry = { ...earlier, ...(client.entry?.(launch) ?? launch) };
  if (passes === "listed" && needed.length) entry.env_vars = [...new Set([...listOf(earlier.env_vars), ...needed])];
  if (timeoutKey) {
    const longest = Math.max(...[earlier, ...replaced].map((one) => Number(mappingOf(one)[timeoutKey]) || 0));
    if (longest > 60) entry[timeoutKey] = longest;
  }
  return entry;
}
