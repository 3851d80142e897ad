import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { locateConfig, userConfig } from "../../config/locate.ts";
import { apply, planUndo } from "../../setup/clients/backups.ts";
import type { Change } from "../../setup/clients/change.ts";
import { variableNames } from "../../setup/clients/codex-entry.ts";
import type { Entry } from "../../setup/clients/dialects.ts";
import type { Insertion } from "../../setup/clients/editor.ts";
import { readGatewayFile } from "../../setup/clients/gateway-file.ts";
import { type InstallPlan, type Plan, planInstall } from "../../setup/clients/plan.ts";
import { endpointOf, planRemote, proveRemote } from "../../setup/clients/remote-entry.ts";
import { CLIENTS, type Client } from "../../setup/clients/table.ts";
import { type Proof, prove } from "../../setup/proof/proof.ts";
import { mappingOf } from "../../util/mapping.ts";
import { saysYes } from "../confirming.ts";
import { interruption, silenceLog } from "../local-client.ts";
import { complain, count, EXIT, type Options, print, printJson } from "../output.ts";

interface InstallOptions extends Options {
  file?: string;
  yes?: boolean;
  dryRun?: boolean;
  undo?: boolean;
  profile?: string;
  url?: string;
  check: boolean;
}

/** `prove` returns the plan again, since rules may name tools that only it has listed. */
interface Work {
  plan: Plan;
  prove?(signal: AbortSignal): Promise<{ proof: Proof; plan: Plan }>;
}

/** The entry is tried before any file is written, so a failure or an interruption has nothing to take back. */
export async function install(name: string, options: InstallOptions): Promise<void> {
  const client = CLIENTS.find((one) => one.name === name);
  if (!client) throw new UsageError(`"${name}" is not a client. Use ${CLIENTS.map((one) => one.name).join(", ")}.`);
  const work = await workOf(client, options);
  let { plan } = work;
  const say = options.json ? complain : print;
  const shown = describe(plan, options);
  for (const line of shown) say(line);
  const agreed = !options.dryRun && (plan.changes.length === 0 || options.yes || (await confirmed()));
  const interrupted = interruption();
  let proof: Proof | undefined;
  if (agreed && options.check && work.prove) {
    silenceLog();
    complain(`Starting the gateway as ${name} would.`);
    ({ proof, plan } = await work.prove(interrupted).catch((error) => {
      throw interrupted.aborted ? new Error("Interrupted. Nothing was changed.") : error;
    }));
    const isNew = (rule: string): boolean => !shown.includes(rule);
    for (const change of plan.changes) {
      const rules = ruleLines(change, options).filter(isNew);
      if (rules.length > 0) for (const line of [change.path, ...rules]) say(line);
    }
    for (const note of proof.notes) say(`Note: ${note}`);
    for (const failure of proof.failures) complain(failure);
    if (proof.failures.length > 0) process.exitCode = EXIT.failed;
    else if (proof.tools > 0) say(`${name} gets ${count(proof.tools, "tool")} from the gateway.`);
  }
  const applied = agreed && plan.changes.length > 0 && !proof?.failures.length;
  const backups = applied ? await apply(name, plan.changes, options.undo ?? false) : [];
  for (const backup of backups) say(`Backup: ${backup}`);
  if (applied) say(`Done. Restart ${name}.${options.undo ? "" : ` To go back: manifold install ${name} --undo`}`);
  else say(plan.changes.length ? "Nothing was changed." : `Nothing to ${options.undo ? "undo" : "change"}.`);
  if (!options.json) return;
  const changes = plan.changes.map(({ path, removed, added, inserted }) => {
    return { path, removed, added, rules: inserted.map(ruleText) };
  });
  const check = proof && { tools: proof.tools, failures: proof.failures, notes: proof.notes };
  printJson(JSON.stringify({ applied, changes, warnings: plan.warnings, backups, check }));
}

async function workOf(client: Client, options: InstallOptions): Promise<Work> {
  const { undo, file, url, profile } = options;
  if (undo && (file ?? url ?? profile) !== undefined)
    throw new UsageError("--undo covers all of a client's installs. Leave out --file, --url and --profile.");
  if (undo) return { plan: await planUndo(client.name) };
  const only = file && absolutePath(file);
  // Each plan is made again after the proof: the client may have written to its file meanwhile.
  if (url !== undefined) {
    const endpoint = endpointOf(url, profile);
    const planned = (): Plan => planRemote(client, endpoint, only);
    return {
      plan: planned(),
      prove: async (signal) => ({ proof: await proveRemote(client, endpoint, signal), plan: planned() }),
    };
  }
  const gateway = readGatewayFile(configPath(options));
  const plan = planInstall(client, gateway, { only, profile });
  return {
    plan,
    async prove(signal) {
      const proof = await prove(client, plan, signal);
      const final = planInstall(client, gateway, { only, profile, names: proof.names });
      const removed = ({ moved }: InstallPlan): unknown => moved.map(({ listed }) => [listed.keys, listed.written]);
      if (!isDeepStrictEqual(removed(plan), removed(final)))
        proof.failures.push(`${client.name}'s servers changed in the meantime. Run the command again.`);
      return { proof, plan: final };
    },
  };
}

/** The file that `init` wrote, even in a folder that has a gateway.yaml: that one could be a stranger's. */
function configPath({ config }: Options): string {
  if (!config && !process.env.MANIFOLD_CONFIG && !existsSync(userConfig()))
    throw new UsageError(`${userConfig()} does not exist. Run \`manifold init\` first, or pass -c FILE.`);
  return locateConfig(config, { workingFolder: false });
}

/** Names only, apart from the gateway's own command: any other value may be a secret. */
function describe({ changes, warnings, entry }: Plan, options: InstallOptions): string[] {
  const lines = changes.flatMap((change) => [
    change.path,
    ...change.removed.map((keys) => `  - ${keys.join(".")}`),
    ...change.added.flatMap((keys) => [`  + ${keys.join(".")}`, ...(entry ? launchLines(entry) : [])]),
    ...ruleLines(change, options),
  ]);
  return [...lines, ...warnings.map((warning) => `Warning: ${warning}`)];
}

function ruleLines({ inserted }: Change, { undo }: InstallOptions): string[] {
  return inserted.map((rule) => `  ${undo ? "-" : "+"} ${ruleText(rule)}`);
}

function ruleText({ keys, key, item }: Insertion): string {
  return `${[...keys, ...(key ? [key] : [])].join(".")}: ${typeof item === "string" ? item : JSON.stringify(item)}`;
}

function launchLines({ command, args = [], env, environment, env_vars, ...rest }: Entry): string[] {
  if (!command) return [`      connects to ${rest.url ?? rest.serverUrl ?? rest.httpUrl}`];
  const variables = [...Object.keys(mappingOf(env ?? environment)), ...variableNames(env_vars)];
  return [`      runs ${[command, args].flat().join(" ")}`, `      with ${variables.join(", ")}`];
}

async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) throw new UsageError("There is no terminal to ask at. Pass --yes to make this change.");
  const agreed = await saysYes("Make this change?");
  if (!agreed) process.exitCode = EXIT.failed;
  return agreed;
}
