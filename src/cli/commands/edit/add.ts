import { existsSync } from "node:fs";
import { ConfigError, UsageError } from "../../../config/error.ts";
import { absolutePath } from "../../../config/files.ts";
import { locateConfig, userConfig } from "../../../config/locate.ts";
import { lockCommand } from "../../../features/lock/command.ts";
import { lockPath } from "../../../features/lock/lock-file.ts";
import { loadConfig } from "../../../runtime/config.ts";
import { type Entry, listOf } from "../../../setup/clients/dialects.ts";
import { editConfig, readConfigText } from "../../../setup/edit/edit-config.ts";
import { NewSecrets } from "../../../setup/edit/new-secrets.ts";
import { SecretStore } from "../../../setup/edit/secret-store.ts";
import { freeName, withServer } from "../../../setup/edit/server-edits.ts";
import { type FillResult, fillCache } from "../../../setup/fill-cache.ts";
import { entryFor } from "../../../setup/registry/entry.ts";
import { Inputs } from "../../../setup/registry/inputs.ts";
import { findServerJson } from "../../../setup/registry/lookup.ts";
import { printable } from "../../../telemetry/printable.ts";
import { mappingOf } from "../../../util/mapping.ts";
import { saysYes } from "../../confirming.ts";
import { stopRequested } from "../../lifecycle.ts";
import { silenceLog } from "../../local-client.ts";
import { complain, count, EXIT, type Options, print, printJson } from "../../output.ts";
import { Progress } from "../../progress.ts";
import { secretsIn } from "./change.ts";
import { askHidden, whereStored } from "./secret.ts";
import { defaultCwd, documentHint, pairOf, type TypedOptions, typedEntry } from "./typed-entry.ts";

interface AddOptions extends Options, TypedOptions {
  via?: string;
  registry?: string;
  yes?: boolean;
  try: boolean;
}

export async function add(wanted: string, target: string[], options: AddOptions): Promise<void> {
  silenceLog();
  const { from } = options;
  if (from === undefined && (options.set || options.via || options.registry))
    throw new UsageError("--set, --via and --registry go with --from.");
  if (from !== undefined && options.openapi !== undefined) throw new UsageError("Give --from or --openapi, not both.");
  const typed = typedEntry(target, options);
  const path = configToWrite(options.config);
  const config = readConfigText(path);
  const { key: name, prefix } = freeName(config, wanted, listOf(typed.projects).map(String)[0]);
  const store = new SecretStore();
  const secrets = new NewSecrets(name, [...store.list().map((secret) => secret.name), ...secretsIn(config)]);
  const own = secrets.hide(typed);
  const entry = withoutEmpty(from === undefined ? own : await fromRegistry(from, own, secrets, options));
  if (entry.command) entry.cwd ??= defaultCwd(target, options);
  if (prefix) entry.prefix = prefix;
  if (from !== undefined) await confirm(entry, secrets, options);

  const notes = prefix
    ? [`Another server is named ${wanted}. In this project, the prefix ${prefix} means ${name}.`]
    : [];
  const storeSecrets = async (): Promise<void> => {
    for (const [secret, value] of secrets.values)
      if (value) notes.push(whereStored(secret, await store.set(secret, value), store));
  };
  await editConfig(path, (before) => withServer(before, name, entry), { values: secrets.values, store: storeSecrets });
  if (!options.expand && /\$\$\{/.test(JSON.stringify(typed)))
    notes.push('Its "${" stays text. To have variables filled in, add it with --expand.');
  if (existsSync(lockPath(path))) notes.push(`Its tools stay hidden until you run \`${lockCommand(path)}\`.`);
  if (!options.json) print([`Added ${name} to ${path}:`, ...describe(entry), ...notes].join("\n"));

  const result = options.try ? await tryServer(path, name) : undefined;
  const ok = result?.outcome !== "failed";
  if (!ok) process.exitCode = EXIT.failed;
  if (options.json) printJson(JSON.stringify({ ok, config: path, server: name, entry, notes, ...result }));
  else if (result?.outcome === "up") print(`It works, and has ${count(result.tools.length, "tool")}.`);
  else if (result?.outcome === "login") print(result.message);
  else if (result) {
    const hint = entry.url && !entry.openapi ? documentHint(target) : "";
    complain(`${result.message}${hint}\nIt stays in the config. To take it out: manifold remove ${name}`);
  }
}

/** The config that other commands find, or else where a new one goes. */
function configToWrite(flag: string | undefined): string {
  try {
    return locateConfig(flag, { workingFolder: true });
  } catch {
    return absolutePath(flag ?? (process.env.MANIFOLD_CONFIG || userConfig()));
  }
}

function withoutEmpty(entry: Entry): Entry {
  return Object.fromEntries(
    Object.entries(entry).filter(([, value]) => typeof value !== "object" || Object.keys(value ?? {}).length > 0),
  );
}

async function fromRegistry(from: string, own: Entry, secrets: NewSecrets, options: AddOptions): Promise<Entry> {
  const given = (options.set ?? []).map((word) => pairOf(word, "=", "--set takes NAME=VALUE."));
  const server = await findServerJson(from, options.registry);
  if (server.status === "deleted") throw new UsageError(`${from} has been deleted from the registry.`);
  if (server.status === "deprecated") complain(`${from} is deprecated.`);
  return entryFor(server, options.via, new Inputs(given, secrets), own);
}

/** Adding it is enough for running windows to start it, so this comes before anything is written. */
async function confirm(entry: Entry, { values }: NewSecrets, { yes }: AddOptions): Promise<void> {
  complain([entry.command ? "This will run, as you:" : "This will connect to:", ...describe(entry)].join("\n"));
  const { isTTY } = process.stdin;
  if (!yes && !isTTY) throw new UsageError("There is no terminal to ask at. Pass --yes to add and run it.");
  if (!yes && !(await saysYes("Add it?"))) throw new Error("Nothing was added.");
  for (const [name, value] of values)
    if (value === undefined && isTTY) values.set(name, await askHidden(`Value of ${name} (empty to set it later): `));
}

/** Each word is quoted where it must be, so that none can pass for two, or for a line of its own. */
function describe({ command, args, url, openapi, env, headers, cwd }: Entry): string[] {
  const quoted = (word: unknown): string =>
    /^[\w@%+=:,./~${}-]+$/.test(String(word)) ? String(word) : printable(JSON.stringify(word));
  return [
    ...(openapi ? [`the API that ${quoted(openapi)} describes`] : []),
    ...((command ?? url) ? [[command ?? url, ...listOf(args)].map(quoted).join(" ")] : []),
    ...Object.entries(mappingOf(env)).map(([name, value]) => `with ${quoted(name)}=${quoted(value)}`),
    ...Object.entries(mappingOf(headers)).map(([name, value]) => `with ${quoted(name)}: ${quoted(value)}`),
    ...(cwd ? [cwd === "${project:-~}" ? "in each window's project" : `in ${quoted(cwd)}`] : []),
  ].map((line) => `  ${line}`);
}

async function tryServer(path: string, server: string): Promise<FillResult | undefined> {
  const interruption = new AbortController();
  void stopRequested().then(() => interruption.abort(new Error(`Interrupted. ${server} stays in the config.`)));
  const progress = new Progress("Starting", [server]);
  try {
    return (await fillCache(loadConfig(path), { servers: [server], signal: interruption.signal, probe: true }))[0];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    complain(`It was not tried, since the config does not load here:\n${error.message}`);
    return undefined;
  } finally {
    progress.stop();
  }
}
