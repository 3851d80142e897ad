import { secretValues } from "../secrets/passwords.ts";
import { withoutPlaceholders } from "./caller-headers.ts";
import { readEnvFile } from "./env-file.ts";
import { fillIn, usesVariable } from "./launch-variables.ts";
import { readOpenApi } from "./openapi-source.ts";
import { launchProject } from "./project.ts";
import type { ServerEntry } from "./schema/server.ts";
import type { Section } from "./section.ts";
import type { HttpLaunch, LaunchTemplate, ServerConfig, StdioLaunch } from "./types.ts";

/** How to reach a server. `folder` is its working folder unless it names one. */
export function launchOf(section: Section, entry: ServerEntry, folder: string): ServerConfig["launch"] | undefined {
  const { command, url } = entry;
  if (entry.openapi !== undefined) {
    if (command !== undefined) section.report([], "has both command and openapi. Keep one.");
    if (entry.type === "sse") section.report(["type"], "does not apply to a server with openapi. Remove it.");
    if (entry.protocol === "legacy")
      section.report(["protocol"], "does not apply to a server with openapi. Remove it.");
    const api = readOpenApi(section, entry.openapi, url);
    return { ...httpLaunch(section, entry, api.url), openapi: api.openapi };
  }
  if (command !== undefined && url === undefined) return stdioLaunch(section, entry, command, folder);
  if (url !== undefined && command === undefined) return httpLaunch(section, entry, url);
  section.report([], url ? "has both command and url. Keep one." : "needs a command to run or a url to connect to.");
  return undefined;
}

function stdioLaunch(section: Section, entry: ServerEntry, command: string, folder: string): StdioLaunch {
  const { source } = section;
  refuseUnused(section, entry, ["headers", "oauth"], "url");
  if (entry.type === "http" || entry.type === "sse") section.report(["type"], "needs a url. Remove it, or use stdio.");
  const template: LaunchTemplate = {
    command,
    args: entry.args ?? [],
    cwd: entry.cwd ?? folder,
    env: { ...(entry.envFile ? readEnvFile(section, ["envFile"], entry.envFile) : {}), ...entry.env },
    ...(entry.sandbox && { sandbox: entry.sandbox }),
    folder: source.folder,
  };
  const usesProject = usesVariable(template, "project");
  const launch = fillIn(template, usesProject ? launchProject() : undefined);
  return usesProject || usesVariable(template, "instanceDir") ? { ...launch, template } : launch;
}

function httpLaunch(section: Section, entry: ServerEntry, url: string): HttpLaunch {
  refuseUnused(section, entry, ["args", "cwd", "env", "envFile"], "command");
  if (entry.sandbox) section.report(["sandbox"], "applies only to a server with a command. Remove it.");
  if (entry.type === "stdio") section.report(["type"], "needs a command. Remove it, or use http or sse.");
  const headers = new Map<string, string>();
  for (const [name, value] of Object.entries(entry.headers ?? {})) {
    if (headers.has(name.toLowerCase())) section.report(["headers", name], "is written twice. Keep one.");
    headers.set(name.toLowerCase(), value);
  }
  const { username, password } = new URL(url);
  // A byte at a time, since a login need not be UTF-8.
  const login = btoa(
    `${username}:${password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    ),
  );
  if ((username || password) && !headers.has("authorization")) headers.set("authorization", `Basic ${login}`);
  if (entry.oauth && headers.has("authorization")) {
    section.report(["oauth"], "cannot be used with an Authorization header or a user name in the url. Keep one.");
  }
  const byCaller = Object.groupBy(headers, ([, value]) => (withoutPlaceholders(value) === value ? "fixed" : "own"));
  if (entry.oauth?.grant === "token_exchange" || byCaller.own) {
    const why = `cannot be used with ${byCaller.own ? "${caller.…} in a header" : "token_exchange"}, where each caller has a connection of their own. Remove it.`;
    if (entry.isolation === "shared") section.report(["isolation"], why);
    if (entry.required) section.report(["required"], why);
  }
  return {
    kind: "http",
    url,
    headers: Object.fromEntries(byCaller.fixed ?? []),
    ...(byCaller.own && { callerHeaders: Object.fromEntries(byCaller.own) }),
    type: entry.type === "stdio" ? "auto" : entry.type,
    ...(entry.oauth && { oauth: entry.oauth }),
  };
}

/** Empty ones pass: some clients write `"env": {}` on every server. */
function refuseUnused(section: Section, entry: ServerEntry, keys: (keyof ServerEntry)[], needed: string): void {
  for (const key of keys) {
    if (Object.keys(entry[key] ?? {}).length)
      section.report([key], `applies only to a server with a ${needed}. Remove it.`);
  }
}

/** The values that must stay out of the server's logs. */
export function secretsOf(section: Section, launch: ServerConfig["launch"]): string[] {
  const inserted = ["args", "env", "url", "openapi", "headers"].flatMap((key) => section.insertedInto(key));
  return secretValues(launch, inserted);
}
