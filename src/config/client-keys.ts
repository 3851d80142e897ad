// Lets a client's own config file be read as it is, by restating its keys as ours.
import { basename, dirname } from "node:path";
import { label, type Mapping, type Path, type Setting } from "./setting.ts";
import type { Source } from "./source.ts";

/** Top-level keys that only concern the client. */
export const CLIENT_FILE_KEYS = new Set(["inputs", "globalShortcut", "preferences", "theme", "ui", "general"]);

/** A server's keys that skip the client's prompts or dress its interface. None of them restricts anything. */
export const IGNORED = new Set([
  ...["alwaysAllow", "autoApprove", "trust", "alwaysLoad", "watchPaths", "dev"],
  ...["name", "title", "icon", "gallery", "version", "source", "comment", "_comment", "$comment", "//"],
]);

export const RENAMED = new Map([
  ["serverUrl", "url"],
  ["httpUrl", "url"],
  ["transport", "type"],
  ["transportType", "type"],
  ["environment", "env"],
  ["includeTools", "allowTools"],
  ["enabledTools", "allowTools"],
  ["allowedTools", "allowTools"],
  ["enabled_tools", "allowTools"],
  ["excludeTools", "denyTools"],
  ["disabledTools", "denyTools"],
  ["disabled_tools", "denyTools"],
]);

const OAUTH_RENAMED = new Map([
  ["scope", "scopes"],
  ["client_id", "clientId"],
  ["client_secret", "clientSecret"],
]);

const TYPES = new Map([
  ["streamable-http", "http"],
  ["streamable_http", "http"],
  ["streamableHttp", "http"],
  ["local", "stdio"],
]);

const TIMEOUTS = new Set(["timeout", "stallTimeout", "startTimeout"]);
const OPPOSITE = new Map([
  ["true", "false"],
  ["false", "true"],
]);

/** The project that a file belongs to: `.vscode/mcp.json` describes the folder above it. */
export function workspaceFolder({ folder }: Source): string {
  return [".vscode", ".cursor", ".roo", ".gemini"].includes(basename(folder)) ? dirname(folder) : folder;
}

/** A client's server entry in our words. Unknown keys stay, to be refused: one may be a misspelled restriction. */
export function fromClientEntry(source: Source, entry: Setting, path: Path): Setting {
  if (!(entry.value instanceof Map)) return entry;
  const ours: Mapping = new Map();
  for (const [theirKey, theirs] of entry.value) {
    if (IGNORED.has(theirKey)) continue;
    if (theirKey === "oauth" && isTurnedOff(theirs.value)) continue;
    const [key, value] = restate(theirKey, theirs.value);
    const earlier = ours.get(key)?.value;
    if (key === "denyTools" && Array.isArray(earlier) && Array.isArray(value)) {
      ours.set(key, { ...theirs, value: [...earlier, ...value] });
    } else if (ours.has(key) && earlier !== value) {
      source.report(theirs.offset, `${label([...path, theirKey])} sets ${key} a second time. Keep one.`);
    } else ours.set(key, { ...theirs, value });
  }
  const timeout = entry.value.get("timeout");
  const fromClineOrRoo = entry.value.has("autoApprove") || entry.value.has("alwaysAllow");
  if (fromClineOrRoo && typeof timeout?.value === "string" && Number(timeout.value) <= 3600) {
    const advice = 'is seconds to Cline and Roo Code, but milliseconds to other clients. Add a unit, as in "60s".';
    source.report(timeout.offset, `${label([...path, "timeout"])} ${advice}`);
  }
  return { ...entry, value: ours };
}

function restate(theirKey: string, value: Setting["value"]): [string, Setting["value"]] {
  const key = RENAMED.get(theirKey) ?? theirKey;
  if (key === "tools" && Array.isArray(value)) return ["allowTools", value];
  if (key === "env" && value instanceof Map) return [key, new Map([...value].filter(([, one]) => one.value !== null))];
  if (key === "oauth" && value instanceof Map) return [key, restateOAuth(value)];
  if (typeof value !== "string") return [key, value];
  if (key === "type") return [key, TYPES.get(value) ?? value];
  if (key === "enabled" && OPPOSITE.has(value)) return ["disabled", OPPOSITE.get(value) ?? value];
  return [key, TIMEOUTS.has(key) && /^\d+(\.\d+)?$/.test(value) ? `${value}ms` : value];
}

/** As opencode and Gemini CLI say it. The gateway logs in to nothing unasked, so there is nothing to turn off. */
function isTurnedOff(oauth: Setting["value"]): boolean {
  return (oauth instanceof Map ? oauth.get("enabled")?.value : oauth) === "false";
}

/** Claude Code and opencode give their scopes as one text. */
function restateOAuth(theirs: Mapping): Mapping {
  const ours: Mapping = new Map();
  for (const [theirKey, setting] of theirs) {
    const renamed = OAUTH_RENAMED.get(theirKey);
    const key = renamed && !theirs.has(renamed) ? renamed : theirKey;
    const { value } = setting;
    if (key === "enabled" && value === "true") continue;
    const words = key === "scopes" && typeof value === "string" && value.match(/\S+/g);
    ours.set(key, words ? { ...setting, value: words.map((word) => ({ ...setting, value: word })) } : setting);
  }
  return ours;
}
