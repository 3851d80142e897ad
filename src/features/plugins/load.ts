import { existsSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Plugin } from "../../api.ts";
import { ConfigError, type Position, type Problem } from "../../config/error.ts";
import { nearest } from "../../config/nearest.ts";
import { messageOf } from "../../protocol/errors.ts";
import { formatDuration } from "../../util/duration.ts";
import { withTimeout } from "../../util/timeout.ts";

/** A module that the config names. */
export interface PluginModule {
  path: string;
  position: Position;
}

const HOOKS = ["beforeCall", "afterCall"] as const;

/** Imports the modules, and checks every plug-in. Throws a `ConfigError`: a guard that is missing must not go unnoticed. */
export async function loadPlugins(
  configPath: string,
  entries: readonly (PluginModule | { given: Plugin })[],
  timeoutMs: number,
): Promise<Plugin[]> {
  const loaded: Plugin[] = [];
  const problems: Problem[] = [];
  for (const [index, entry] of entries.entries()) {
    const isModule = "path" in entry;
    try {
      const plugin = checked(isModule ? await defaultExport(entry.path, timeoutMs) : entry.given);
      if (loaded.some(({ name }) => name === plugin.name)) throw new Error(`Another is named "${plugin.name}" too.`);
      loaded.push(plugin);
    } catch (error) {
      const what = isModule ? `plugins[${index}] (${entry.path})` : "A plug-in that was given to createGateway";
      problems.push({
        line: 0,
        column: 0,
        ...(isModule && entry.position),
        message: `${what} cannot be loaded. ${messageOf(error)}`,
      });
    }
  }
  const files = entries.flatMap((entry) => ("path" in entry ? entry.path : []));
  if (problems.length > 0) throw new ConfigError(configPath, problems, files);
  return loaded;
}

async function defaultExport(path: string, milliseconds: number): Promise<unknown> {
  if (!existsSync(path)) throw new Error("There is no such file.");
  // Importing a pipe would block a thread for good.
  if (!statSync(path).isFile()) throw new Error("It is not an ordinary file.");
  const message = `Loading it took longer than limits.plugin (${formatDuration(milliseconds)}).`;
  const module: { default?: unknown } = await withTimeout(import(pathToFileURL(path).href), { milliseconds, message });
  if (module.default === undefined) throw new Error("It has no default export.");
  return module.default;
}

function checked(value: unknown): Plugin {
  const plugin = (typeof value === "object" ? value : undefined) as Partial<Plugin> | null | undefined;
  if (typeof plugin?.name !== "string" || !plugin.name) throw new Error('It must be an object with a "name".');
  for (const key of Object.keys(plugin)) {
    const [meant] = nearest(key, HOOKS) as (keyof Plugin)[];
    const isSlip = meant && plugin[meant] === undefined && typeof plugin[key as keyof Plugin] === "function";
    if (isSlip) throw new Error(`"${key}" is not a hook. Did you mean "${meant}"?`);
  }
  const hooks = HOOKS.map((hook) => plugin[hook]).filter((hook) => hook !== undefined);
  if (hooks.length === 0 || hooks.some((hook) => typeof hook !== "function")) {
    throw new Error("It needs a beforeCall or an afterCall, and each must be a function.");
  }
  return plugin as Plugin;
}
