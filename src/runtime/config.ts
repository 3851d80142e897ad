import { hash } from "node:crypto";
import { ConfigError } from "../config/error.ts";
import { ConfigReader, configText } from "../config/load.ts";
import { Source } from "../config/source.ts";
import type { Config } from "../config/types.ts";
import { compileSnapshot, type Snapshot } from "../gateway/snapshot.ts";
import { log } from "../telemetry/log.ts";
import { FEATURES } from "./features.ts";

/** Reads configs with the settings of every feature. */
export const configReader = new ConfigReader(FEATURES.flatMap(({ settings }) => settings ?? []));

/** Reads a config file, or throws a `ConfigError` that lists its problems. A server that lacks a value is down. */
export function loadConfig(path: string, env: NodeJS.ProcessEnv = process.env): Config {
  const text = configText(path);
  return configReader.parse(new Source(text, path, env), hash("sha256", text), { onDisk: true, strict: false });
}

/** As `loadConfig`, but a server that lacks a variable or a file is a problem too. */
export function loadStrictConfig(path: string, env: NodeJS.ProcessEnv = process.env): Config {
  return parseConfig(configText(path), path, env);
}

/** As `loadStrictConfig`, with stand-ins for what is missing, which `missing` is given the names of. It is not for serving. */
export function loadWithStandIns(path: string, missing: Set<string>): Config {
  const text = configText(path);
  const source = Object.assign(new Source(text, path, process.env), { missing });
  return configReader.parse(source, hash("sha256", text), { onDisk: true, strict: true });
}

/** As `loadStrictConfig`, for text that is to be read as if it were at `path`. */
export function parseConfig(text: string, path: string, env: NodeJS.ProcessEnv = process.env): Config {
  return configReader.parse(new Source(text, path, env), hash("sha256", text), { onDisk: true, strict: true });
}

/** As `loadConfig`, for what a file would hold. Its relative paths start from the working folder. */
export function configFromObject(settings: object, env = process.env): Config {
  // JSON is YAML, and a path that ends in `.json` would be read as a client's own file.
  const text = JSON.stringify(settings);
  return configReader.parse(new Source(text, "(config object)", env), hash("sha256", text), {
    onDisk: false,
    strict: false,
  });
}

/** Compiles a config with every feature. Throws a `ConfigError` if some part does not compile. */
export function takeSnapshot(config: Config): Promise<Snapshot> {
  return compileSnapshot(config, FEATURES);
}

/** Throws a `ConfigError` that lists the policy tests that fail. No call may be made under such a config. */
export async function requirePassingTests({ config, policy }: Snapshot): Promise<void> {
  if (config.policy.tests.length === 0) return;
  const { failed, skipped } = (await import("../policy/tests.ts")).runTests(config, policy);
  if (failed.length > 0) throw new ConfigError(config.path, failed);
  for (const message of skipped) log.warn(message);
}
