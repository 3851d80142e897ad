// Where each client keeps the allow and ask rules that name a tool, and how to copy one under another name.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ConfigError } from "../../config/error.ts";
import { mappingOf } from "../../util/mapping.ts";
import { entryAt } from "../clients/change.ts";
import type { ClientFile } from "../clients/client-file.ts";
import { type Entry, listOf, valueAt } from "../clients/dialects.ts";
import type { Insertion } from "../clients/editor.ts";
import { gemini, home, pathsIn, withRepository } from "../clients/folders.ts";
import { textAt } from "../clients/formats.ts";
import { OWN_NAME, spellings } from "../clients/limits/limit.ts";

export interface Rule {
  /** Over the client's names for tools, with `*` for any text. */
  pattern: string;
  effect: "allow" | "ask";
  /** The same rule for another name or pattern. */
  copy(name: string): Insertion;
}

export interface RuleFile {
  path: string;
  /** The folder that it applies to, unless it applies everywhere. */
  project?: string | undefined;
}

export interface Permissions {
  /** What the client puts before a server's tools. The first is today's. */
  prefixesOf(server: string): string[];
  /** Whether `*` may stand for a part of one server's tools. */
  wildcards: boolean;
  /** `files` are those that list the client's servers. */
  filesOf(files: ClientFile[]): RuleFile[];
  rulesIn(data: unknown): Rule[];
}

const EFFECTS: Record<string, Rule["effect"]> = { allow: "allow", ask: "ask", ask_user: "ask", confirm: "ask" };

/** A list of texts. `syntax` captures what comes before the name, the name, and what comes after it. */
function inList(data: unknown, keys: string[], effect: Rule["effect"], syntax = /^()([^(]*)(.*)$/s): Rule[] {
  return listOf(valueAt(data, keys)).flatMap((text) => {
    const [, before, pattern, after] = syntax.exec(text.trim()) ?? [];
    if (!pattern) return [];
    return { pattern, effect, copy: (name) => ({ keys, item: `${before}${name}${after}`, after: text }) };
  });
}

/** A mapping from names to verdicts. */
function inMapping(data: unknown, keys: string[], verdictsOf: (value: unknown) => unknown[]): Rule[] {
  return Object.entries(mappingOf(valueAt(data, keys))).flatMap(([pattern, item]) => {
    const effects = verdictsOf(item).flatMap((verdict) => EFFECTS[String(verdict)] ?? []);
    const effect = effects.includes("ask") ? "ask" : effects[0];
    return effect ? { pattern, effect, copy: (key) => ({ keys, key, item, after: pattern }) } : [];
  });
}

function itemsOf(data: unknown, key: string): Entry[] {
  return [valueAt(data, [key]) ?? []].flat().map(mappingOf);
}

const claudeCode: Permissions = {
  prefixesOf: (server) => spellings(server).map((name) => `mcp__${name}__`),
  wildcards: true,
  filesOf(files) {
    const recorded = files.flatMap(({ data }) => Object.keys(mappingOf(valueAt(data, ["projects"]))));
    const local = [...withRepository(process.cwd()), ...recorded].flatMap((project) =>
      ["settings.json", "settings.local.json"].map((name) => ({ path: join(project, ".claude", name), project })),
    );
    return [{ path: join(process.env.CLAUDE_CONFIG_DIR || home(".claude"), "settings.json") }, ...local];
  },
  rulesIn: (data) =>
    (["allow", "ask"] as const)
      .flatMap((effect) => inList(data, ["permissions", effect], effect))
      // `mcp__db` stands for all of that server's tools.
      .map((rule) => (/^mcp__(?!.*(__|\*))/.test(rule.pattern) ? { ...rule, pattern: `${rule.pattern}__*` } : rule)),
};

const cursor: Permissions = {
  prefixesOf: (server) => [`${server}:`],
  wildcards: true,
  filesOf: () => [
    { path: home(".cursor/permissions.json") },
    { path: home(".cursor/cli-config.json") },
    { path: join(process.cwd(), ".cursor/cli.json"), project: process.cwd() },
  ],
  rulesIn: (data) => [
    ...inList(data, ["mcpAllowlist"], "allow"),
    ...inList(data, ["permissions", "allow"], "allow", /^(Mcp\()(.*)(\))$/s),
  ],
};

const geminiCli: Permissions = {
  prefixesOf: (server) => spellings(server).flatMap((name) => [`mcp_${name}_`, `${name}__`]),
  wildcards: false,
  filesOf: (files) => [...files, ...pathsIn(gemini("policies"), ".toml").map((path) => ({ path }))],
  rulesIn: (data) => [
    ...inList(data, ["tools", "allowed"], "allow"),
    ...inList(data, ["tools", "confirmationRequired"], "ask"),
    ...itemsOf(data, "rule").flatMap(geminiPolicy),
  ],
};

function geminiPolicy(rule: Entry): Rule[] {
  const { mcpName, toolName = "*", decision } = rule;
  const effect = EFFECTS[String(decision)];
  if (!effect || mcpName === "*") return [];
  const copy = (name: string): Insertion => ({
    keys: ["rule"],
    item: { ...rule, mcpName: OWN_NAME, toolName: name.slice(`mcp_${OWN_NAME}_`.length) },
  });
  return listOf([toolName].flat()).map((tool) => ({
    pattern: mcpName ? `mcp_${mcpName}_${tool}` : tool,
    effect,
    copy,
  }));
}

/** The last rule that matches wins, so each copy goes right after its original. */
const opencode: Permissions = {
  prefixesOf: (server) => spellings(server).map((name) => `${name}_`),
  wildcards: true,
  filesOf: (files) => files,
  rulesIn: (data) => [
    ...inMapping(data, ["permission"], (value) => [value, ...Object.values(mappingOf(value))]),
    ...itemsOf(data, "permissions").flatMap((rule): Rule[] => {
      const effect = EFFECTS[String(rule.effect)];
      const copy = (action: string): Insertion => ({ keys: ["permissions"], item: { ...rule, action }, after: rule });
      return effect ? [{ pattern: String(rule.action), effect, copy }] : [];
    }),
  ],
};

const zed: Permissions = {
  prefixesOf: (server) => [`mcp:${server}:`],
  wildcards: false,
  filesOf: (files) => files,
  rulesIn: (data) => inMapping(data, ["agent", "tool_permissions", "tools"], (value) => [mappingOf(value).default]),
};

export const PERMISSIONS: Record<string, Permissions> = {
  "claude-code": claudeCode,
  cursor,
  gemini: geminiCli,
  opencode,
  zed,
};

/** A file that is damaged has none. The client's limits are read apart from this, and keep the servers then. */
export function readRules(permissions: Permissions, path: string): Rule[] {
  try {
    return existsSync(path) ? permissions.rulesIn(entryAt(textAt(path), path, [])) : [];
  } catch (error) {
    if (error instanceof ConfigError) return [];
    throw error;
  }
}
