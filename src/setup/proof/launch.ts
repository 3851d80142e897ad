// The folder and the variables that a client starts a server with.
import { parse } from "node:path";
import { mergeVariables } from "../../platform/variables.ts";
import { mappingOf } from "../../util/mapping.ts";
import { variableNames } from "../clients/codex-entry.ts";
import { type Entry, listOf } from "../clients/dialects.ts";
import { ALWAYS_SET } from "../clients/own-entry.ts";
import type { Client } from "../clients/table.ts";

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/** What the system sets for every program. The login keychain is reached through the session's bus. */
const OF_SESSION =
  /^(SHELL|LANG|TMPDIR|TE?MP|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS)$/i;
/** Gemini CLI passes on every variable but those with such names. */
const SENSITIVE = /TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL|PRIVATE|CERT/i;

/** The variables of this shell that the client hands to every server. */
export function inheritedBy({ name: client, passes }: Client): Record<string, string> {
  const isInherited = (name: string): boolean =>
    passes === "all" ||
    ALWAYS_SET.test(name) ||
    OF_SESSION.test(name) ||
    (client === "gemini" && !SENSITIVE.test(name));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (value && isInherited(name) ? [[name, value]] : [])),
  );
}

/** `entry` is the gateway's, as it is written in the client's file. Its PATH replaces the app's minimal one. */
export function launchOf(client: Client, entry: Entry, project: string): Launch {
  const fill = (text: unknown): string =>
    client.variables ? String(text).replace(client.variables, expanded) : String(text);
  const [command = "", ...args] = listOf([entry.command, entry.args ?? []].flat()).map(fill);
  const listed = variableNames(entry.env_vars).flatMap((name) =>
    process.env[name] ? [[name, process.env[name]]] : [],
  );
  const own = Object.entries(mappingOf(entry.env ?? entry.environment)).map(([name, value]) => [name, fill(value)]);
  const env = mergeVariables<string>([inheritedBy(client), Object.fromEntries([...listed, ...own])]);
  return { command, args, env, cwd: client.startsIn === "elsewhere" ? parse(project).root : project };
}

function expanded(whole: string): string {
  const [, name = "", fallback = ""] = /^\$?\{?(?:env:)?(\w+)(?::-(.*))?\}?$/s.exec(whole.replace(/\}$/, "")) ?? [];
  return name ? process.env[name] || fallback : whole;
}
