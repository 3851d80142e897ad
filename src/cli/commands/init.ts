import { chmodSync, existsSync } from "node:fs";
import { ConfigError, UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { userConfig } from "../../config/locate.ts";
import { loadConfig } from "../../runtime/config.ts";
import { mayBeSecretName } from "../../secrets/names.ts";
import { backUp } from "../../setup/clients/backups.ts";
import { type ClientFile, pathsOf, readClientFile } from "../../setup/clients/client-file.ts";
import { type Entry, listOf } from "../../setup/clients/dialects.ts";
import { lineEnding } from "../../setup/clients/editor.ts";
import { replaceFile, textAt } from "../../setup/clients/formats.ts";
import { readGatewayFile } from "../../setup/clients/gateway-file.ts";
import { type Gathered, gather } from "../../setup/clients/gather.ts";
import { CLIENTS } from "../../setup/clients/table.ts";
import { shorterPrefix } from "../../setup/doctor/short-prefix.ts";
import { type FillResult, fillCache } from "../../setup/fill-cache.ts";
import { printable } from "../../telemetry/printable.ts";
import { mappingOf } from "../../util/mapping.ts";
import { saysYes } from "../confirming.ts";
import { interruption, silenceLog } from "../local-client.ts";
import { complain, count, EXIT, type Options, print, printJson, table } from "../output.ts";

interface InitOptions extends Options {
  yes?: boolean;
}

export async function init(named: string[], options: InitOptions): Promise<void> {
  const path = absolutePath(options.config ?? (process.env.MANIFOLD_CONFIG || userConfig()));
  const gateway = readGatewayFile(path);
  if (gateway.source.isJson) throw new UsageError(`init writes YAML, so ${path} will not do. Name a .yaml file.`);
  const files = named.length ? named.map(readNamed) : findFiles();
  const gathered = await gather(gateway, files, {
    chosen: named.length > 0,
    consent: (file, servers) => consent(file, servers, options),
    shorterPrefix,
  });
  const { findings, notes, yaml, secrets } = gathered;
  const backup = yaml && existsSync(path) ? await backUp(path, textAt(path)) : undefined;
  if (yaml) await write(path, yaml, secrets);
  if (gateway.servers.size === 0) process.exitCode = EXIT.failed;
  const clients = [...new Set(files.map(({ client }) => client.name))];
  const taken = findings.flatMap(({ server, outcome }) => (outcome === "left" ? [] : server));
  if (options.json) {
    const lists = await tryServers(path, clients, taken);
    const envFile = secrets.lines.length ? secrets.file : undefined;
    return printJson(JSON.stringify({ config: path, written: Boolean(yaml), backup, envFile, findings, notes, lists }));
  }
  if (findings.length) print(`${table(findings.map(({ outcome, server, file }) => [outcome, server, file]))}\n`);
  for (const finding of findings) for (const note of finding.notes) print(`${finding.server}: ${note}`);
  for (const note of notes) print(note);
  if (gateway.servers.size === 0) {
    const searched = findings.length === 0 && named.length === 0;
    return complain(
      searched
        ? `No client here has a server. Name a client's file with "manifold init FILE", or write ${path} yourself.`
        : "No server was imported.",
    );
  }
  if (yaml) {
    print(
      "A server gets only basic variables, such as PATH and HOME, and those in its env. Add any other that it reads.",
    );
    print(`\nWrote ${path} with ${count(gateway.servers.size, "server")}.${backup ? ` Backup: ${backup}` : ""}`);
    if (secrets.lines.length) print(`Moved ${count(secrets.lines.length, "secret")} to ${secrets.file}.`);
  } else print(`${path} needs no change.`);
  if (taken.length) print("Starting each server once, to cache its lists.");
  for (const result of await tryServers(path, clients, taken))
    if (result.outcome !== "up") print(`${result.server}: ${result.message}`);
  if (yaml)
    print(`Next${options.config ? ", with the same -c" : ""}: manifold install CLIENT (found: ${clients.join(", ")}).`);
}

async function consent({ path }: ClientFile, servers: Map<string, Entry>, { yes }: InitOptions): Promise<boolean> {
  const lines = [...servers].flatMap(([name, entry]) => [
    `  ${name}`,
    ...launchLines(entry).map((line) => `    ${line}`),
  ]);
  complain([`${path} comes with the project, and has these servers:`, ...lines].map(printable).join("\n"));
  return Boolean(yes) || (Boolean(process.stdin.isTTY) && (await saysYes("Take them, and start each once?")));
}

/** All that decides what runs. A variable can do that too, as NODE_OPTIONS does. */
function launchLines({ command, args, url, cwd, env, headers, envFile }: Entry): string[] {
  const quoted = (word: unknown): string =>
    /^[\w@%+=:,./${}-]+$/.test(String(word)) ? String(word) : JSON.stringify(word);
  const values = Object.entries({ ...mappingOf(env), ...mappingOf(headers) }).map(([name, value]) => {
    const isSecret = mayBeSecretName(name) && !String(value).includes("${");
    return `with ${quoted(name)}=${isSecret ? "(hidden)" : quoted(value)}`;
  });
  return [
    command ? `runs ${[command, ...listOf(args)].map(quoted).join(" ")}` : `connects to ${quoted(url)}`,
    ...(cwd ? [`in ${quoted(cwd)}`] : []),
    ...(envFile ? [`with the variables of ${quoted(envFile)}`] : []),
    ...values,
  ];
}

/** Fills the list cache. The config is written by now, so nothing that goes wrong here fails `init`. */
async function tryServers(path: string, clients: string[], servers: string[]): Promise<FillResult[]> {
  if (servers.length === 0) return [];
  silenceLog();
  try {
    return await fillCache(loadConfig(path), { clients, servers, signal: interruption() });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    complain(`No server was started. ${error.message}`);
    return [];
  }
}

function readNamed(name: string): ClientFile {
  const path = absolutePath(name);
  if (!existsSync(path)) throw ConfigError.about(path, "does not exist.");
  return readClientFile(path);
}

/** One client's damaged file does not keep the others' servers out. */
function findFiles(): ClientFile[] {
  return CLIENTS.filter(({ onlyIfNamed }) => !onlyIfNamed).flatMap((client) =>
    pathsOf(client).flatMap((path) => {
      try {
        return readClientFile(path, client);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        complain(`Skipped ${error.message}`);
        process.exitCode = EXIT.failed;
        return [];
      }
    }),
  );
}

/** The secrets first: a running gateway reloads as soon as its config changes. */
async function write(path: string, yaml: string, { file, lines }: Gathered["secrets"]): Promise<void> {
  if (lines.length) {
    const earlier = textAt(file);
    if (existsSync(file)) chmodSync(file, 0o600);
    await replaceFile(file, `${earlier}${/[^\n]$/.test(earlier) ? "\n" : ""}${lines.join("")}`);
  }
  const earlier = textAt(path);
  await replaceFile(path, (earlier.startsWith("\uFEFF") ? "\uFEFF" : "") + yaml.replaceAll("\n", lineEnding(earlier)));
}
