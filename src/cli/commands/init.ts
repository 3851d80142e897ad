import { chmodSync, existsSync } from "node:fs";
import { ConfigError, UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { userConfig } from "../../config/locate.ts";
import { backUp } from "../../setup/clients/backups.ts";
import { type ClientFile, pathsOf, readClientFile } from "../../setup/clients/client-file.ts";
import { lineEnding } from "../../setup/clients/editor.ts";
import { replaceFile, textAt } from "../../setup/clients/formats.ts";
import { readGatewayFile } from "../../setup/clients/gateway-file.ts";
import { type Gathered, gather } from "../../setup/clients/gather.ts";
import { CLIENTS } from "../../setup/clients/table.ts";
import { shorterPrefix } from "../../setup/doctor/short-prefix.ts";
import { complain, count, EXIT, type Options, print, printJson, table } from "../output.ts";

export async function init(named: string[], options: Options): Promise<void> {
  const path = absolutePath(options.config ?? (process.env.MANIFOLD_CONFIG || userConfig()));
  const gateway = readGatewayFile(path);
  if (gateway.source.isJson) throw new UsageError(`init writes YAML, so ${path} will not do. Name a .yaml file.`);
  const files = named.length ? named.map(readNamed) : findFiles();
  const gathered = await gather(gateway, files, named.length > 0, shorterPrefix);
  const { findings, notes, yaml, secrets } = gathered;
  const backup = yaml && existsSync(path) ? await backUp(path, textAt(path)) : undefined;
  if (yaml) await write(path, yaml, secrets);
  if (gateway.servers.size === 0) process.exitCode = EXIT.failed;
  if (options.json) {
    const envFile = secrets.lines.length ? secrets.file : undefined;
    return printJson(JSON.stringify({ config: path, written: Boolean(yaml), backup, envFile, findings, notes }));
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
  if (!yaml) return print(`${path} needs no change.`);
  print(
    "A server gets only basic variables, such as PATH and HOME, and those in its env. Add any other that it reads.",
  );
  print(`\nWrote ${path} with ${count(gateway.servers.size, "server")}.${backup ? ` Backup: ${backup}` : ""}`);
  if (secrets.lines.length) print(`Moved ${count(secrets.lines.length, "secret")} to ${secrets.file}.`);
  const clients = [...new Set(files.map(({ client }) => client.name))].join(", ");
  print(
    `Next${options.config ? ", with the same -c" : ""}: manifold doctor, then manifold install CLIENT (found: ${clients}).`,
  );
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
