import { existsSync } from "node:fs";
import { UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { locateConfig, userConfig } from "../../config/locate.ts";
import { apply, planUndo } from "../../setup/clients/backups.ts";
import { variableNames } from "../../setup/clients/codex-entry.ts";
import { type Entry, mappingOf } from "../../setup/clients/dialects.ts";
import { readGatewayFile } from "../../setup/clients/gateway-file.ts";
import { type Plan, planInstall } from "../../setup/clients/plan.ts";
import { CLIENTS } from "../../setup/clients/table.ts";
import { saysYes } from "../confirming.ts";
import { complain, EXIT, type Options, print, printJson } from "../output.ts";

interface InstallOptions extends Options {
  file?: string;
  yes?: boolean;
  dryRun?: boolean;
  undo?: boolean;
}

export async function install(name: string, options: InstallOptions): Promise<void> {
  const client = CLIENTS.find((one) => one.name === name);
  if (!client) throw new UsageError(`"${name}" is not a client. Use ${CLIENTS.map((one) => one.name).join(", ")}.`);
  if (options.undo && options.file) throw new UsageError("--undo covers all of a client's files. Leave out --file.");
  const only = options.file && absolutePath(options.file);
  const plan = options.undo ? await planUndo(name) : planInstall(client, readGatewayFile(configPath(options)), only);
  const say = options.json ? complain : print;
  for (const line of describe(plan)) say(line);
  const applied = plan.changes.length > 0 && !options.dryRun && (options.yes || (await confirmed()));
  const backups = applied ? await apply(name, plan.changes, options.undo ?? false) : [];
  for (const backup of backups) say(`Backup: ${backup}`);
  if (applied) say(`Done. Restart ${name}.${options.undo ? "" : ` To go back: manifold install ${name} --undo`}`);
  else say(plan.changes.length ? "Nothing was changed." : `Nothing to ${options.undo ? "undo" : "change"}.`);
  if (!options.json) return;
  const changes = plan.changes.map(({ path, removed, added }) => ({ path, removed, added }));
  printJson(JSON.stringify({ applied, changes, warnings: plan.warnings, backups }));
}

/** The file that `init` wrote, even in a folder that has a gateway.yaml: that one could be a stranger's. */
function configPath({ config }: Options): string {
  if (!config && !process.env.MANIFOLD_CONFIG && !existsSync(userConfig()))
    throw new UsageError(`${userConfig()} does not exist. Run \`manifold init\` first, or pass -c FILE.`);
  return locateConfig(config, { workingFolder: false });
}

/** Names only, apart from the gateway's own command: any other value may be a secret. */
function describe({ changes, warnings, entry }: Plan): string[] {
  const lines = changes.flatMap(({ path, removed, added }) => [
    path,
    ...removed.map((keys) => `  - ${keys.join(".")}`),
    ...added.flatMap((keys) => [`  + ${keys.join(".")}`, ...(entry ? launchLines(entry) : [])]),
  ]);
  return [...lines, ...warnings.map((warning) => `Warning: ${warning}`)];
}

function launchLines({ command, args = [], env, environment, env_vars }: Entry): string[] {
  const variables = [...Object.keys(mappingOf(env ?? environment)), ...variableNames(env_vars)];
  return [`      runs ${[command, args].flat().join(" ")}`, `      with ${variables.join(", ")}`];
}

async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) throw new UsageError("There is no terminal to ask at. Pass --yes to make this change.");
  const agreed = await saysYes("Make this change?");
  if (!agreed) process.exitCode = EXIT.failed;
  return agreed;
}
