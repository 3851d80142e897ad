// Codex's `[mcp_servers.NAME]`, in the gateway's words.

import { isMapping, mappingOf } from "../../util/mapping.ts";
import { type Entry, seconds, without } from "./dialects.ts";
import { NotPortable } from "./references.ts";
import { withPort } from "./sign-in.ts";

/** How Codex schedules and shows tools. `approvals.ts` reads the approval modes. */
const CLIENT_ONLY = [
  ...["supports_parallel_tool_calls", "startup_readiness", "tool_input_schema_max_bytes"],
  ...["default_tools_approval_mode", "tools"],
];
const TOOL_KEYS = ["approval_mode", "output_token_limit"];

/** `file` is the whole of config.toml. */
export function fromCodex(entry: Entry, file: Entry): Entry {
  const { env_vars, bearer_token_env_var, http_headers, env_http_headers, ...others } = entry;
  const { startup_timeout_sec, startup_timeout_ms, tool_timeout_sec, ...rest } = others;
  refuseWhatOnlyCodexDoes(entry);
  const read = (pairs: [string, unknown][]): Entry =>
    Object.fromEntries(pairs.map(([key, variable]) => [key, `\${${variable}}`]));
  return {
    ...without(rest, [...CLIENT_ONLY, "auth", "environment_id", "omit_tools_from", "oauth_resource", "scopes"]),
    env: { ...read(variableNames(env_vars).map((name) => [name, name])), ...mappingOf(rest.env) },
    headers: {
      ...mappingOf(http_headers),
      ...read(Object.entries(mappingOf(env_http_headers))),
      ...(bearer_token_env_var ? { Authorization: `Bearer \${${bearer_token_env_var}}` } : {}),
    },
    // Codex logs in only where it has no token to send.
    oauth: entry.url && !bearer_token_env_var ? signInOf(entry, file) : undefined,
    startTimeout: seconds(startup_timeout_sec) ?? startup_timeout_ms,
    timeout: seconds(tool_timeout_sec),
  };
}

/** An item of `env_vars` is a name, or `{ name, source }`. */
export function variableNames(items: unknown): string[] {
  return Array.isArray(items) ? items.map((item) => String(isMapping(item) ? item.name : item)) : [];
}

function refuseWhatOnlyCodexDoes(entry: Entry): void {
  const { auth = "oauth", environment_id = "local", oauth_resource, omit_tools_from = [], env_vars = [] } = entry;
  const bare = (url: unknown): string => String(url).replace(/\/$/, "");
  const toolKeys = Object.values(mappingOf(entry.tools)).flatMap((tool) => Object.keys(mappingOf(tool)));
  const unknown = toolKeys.find((key) => !TOOL_KEYS.includes(key));
  const reasons: [unknown, string][] = [
    [auth !== "oauth", `signs in with ${auth}`],
    [environment_id !== "local", "runs in another environment (environment_id)"],
    [[env_vars].flat().some((item) => mappingOf(item).source === "remote"), "reads a remote executor's variables"],
    [oauth_resource && bare(oauth_resource) !== bare(entry.url), "logs in for another address (oauth_resource)"],
    [String(omit_tools_from), "keeps its tools from part of the model's view (omit_tools_from)"],
    [entry.http_headers_helper, "gets its headers from a program (http_headers_helper)"],
    [unknown, `sets ${unknown} for a tool`],
  ];
  const [, reason] = reasons.find(([applies]) => applies) ?? [];
  if (reason) throw new NotPortable(`It ${reason}, which only Codex can do.`);
}

function signInOf({ oauth, scopes }: Entry, file: Entry): Entry | undefined {
  const { callback_url, callback_port, ...rest } = mappingOf(oauth);
  if (Object.keys(rest).length === 0 && !scopes && !callback_url && !callback_port) return undefined;
  const url = callback_url ?? file.mcp_oauth_callback_url;
  const callbackPort = callback_port ?? file.mcp_oauth_callback_port;
  return { ...rest, scopes, ...(url ? { redirectUri: withPort(String(url), callbackPort) } : { callbackPort }) };
}
