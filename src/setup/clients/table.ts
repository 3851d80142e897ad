// Everything that differs from one client to the next.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fromCodex } from "./codex-entry.ts";
import { type Entry, fromCline, fromInspector, fromOpencode, fromVsCode, fromZed, inSeconds } from "./dialects.ts";
import { application, clineSettings, gemini, home, inStorePackages, xdg } from "./folders.ts";
import { claudeCodeLimits } from "./limits/claude-code.ts";
import { codexLimits } from "./limits/codex.ts";
import { cursorLimits, vsCodeLimits } from "./limits/editors.ts";
import { geminiLimits } from "./limits/gemini.ts";
import type { Limits } from "./limits/limit.ts";
import { opencodeLimits } from "./limits/opencode.ts";
import { zedLimits } from "./limits/zed.ts";
import { SYNTAX } from "./references.ts";

export interface Client {
  name: string;
  /** The files that apply in every project. The first is made if none exists. */
  userFiles: string[];
  /** Relative to a project's folder. */
  projectFiles: string[];
  /** Its servers are there to be tried out, so `init` reads its file only when given it. */
  onlyIfNamed?: boolean;
  /** The key that holds the servers. */
  list: string;
  /** The working folder of the servers in the user's files, and so of the gateway. */
  startsIn: "project" | "project or home" | "elsewhere";
  /** How it writes variables. Absent: all text is literal. */
  variables?: RegExp;
  /** Whether its `command` may hold the arguments too. */
  commandLines?: boolean;
  /** Converts what `fromClientEntry` cannot know without knowing the client. */
  convert?: (entry: Entry, file: Entry) => Entry;
  /** The redirect URI that an OAuth client has been registered with, unless the entry names one. */
  redirectUri?: string;
  /** Whether it is started from a shell, and so has that shell's variables. */
  inTerminal?: boolean;
  /** Restrictions that it keeps outside a server's entry. */
  limits?: Limits;
  /** How the gateway gets a variable: unasked, by a Codex `env_vars` list, or by a reference in `env`. Absent: it cannot. */
  passes?: "all" | "listed" | ((name: string) => string);
  /** The shape of its entry, where that is more than `command`, `args` and `env`. */
  entry?: (launch: { command: string; args: string[]; env: object }) => object;
  /** Further settings of its entry, which the user may change. */
  defaults?: Entry;
  /** The settings of its entry that bound a call or the start, each with the value that it has otherwise. */
  timeouts?: Record<string, number>;
}

const extension = (id: string, file: string): string => application("Code/User/globalStorage", id, "settings", file);
const typed = (launch: object): object => ({ type: "stdio", ...launch });
const plain = { projectFiles: [], list: "mcpServers" };
const editor = { ...plain, variables: SYNTAX.editor, passes: (name: string): string => `\${env:${name}}` };
const clineFamily = { ...editor, convert: inSeconds, timeouts: { timeout: 60 } };
const DESKTOP_FILE = "Claude/claude_desktop_config.json";

export const CLIENTS: readonly Client[] = [
  {
    ...plain,
    name: "claude-code",
    startsIn: "project",
    userFiles: [join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json")],
    projectFiles: [".mcp.json"],
    variables: SYNTAX.braced,
    limits: claudeCodeLimits,
    redirectUri: "http://localhost/callback",
    inTerminal: true,
    passes: "all",
    entry: typed,
  },
  {
    ...plain,
    name: "claude-desktop",
    startsIn: "elsewhere",
    userFiles: [...inStorePackages("Claude", DESKTOP_FILE), application(DESKTOP_FILE)],
  },
  {
    ...editor,
    name: "cursor",
    startsIn: "project or home",
    userFiles: [home(".cursor/mcp.json")],
    projectFiles: [".cursor/mcp.json"],
    commandLines: true,
    limits: cursorLimits,
  },
  {
    ...editor,
    name: "vscode",
    startsIn: "project or home",
    userFiles: [application("Code/User/mcp.json")],
    projectFiles: [".vscode/mcp.json"],
    list: "servers",
    convert: fromVsCode,
    redirectUri: "http://127.0.0.1:33418/",
    limits: vsCodeLimits,
    entry: typed,
  },
  { ...editor, name: "windsurf", startsIn: "project or home", userFiles: [home(".codeium/windsurf/mcp_config.json")] },
  {
    ...plain,
    name: "gemini",
    startsIn: "project",
    userFiles: [gemini("settings.json")],
    projectFiles: [".gemini/settings.json"],
    variables: SYNTAX.shell,
    limits: geminiLimits,
    redirectUri: "http://localhost/oauth/callback",
    inTerminal: true,
    passes: (name) => `\${${name}}`,
    timeouts: { timeout: 600_000 },
  },
  {
    name: "codex",
    startsIn: "project",
    userFiles: [join(process.env.CODEX_HOME || home(".codex"), "config.toml")],
    projectFiles: [".codex/config.toml"],
    list: "mcp_servers",
    convert: fromCodex,
    limits: codexLimits,
    passes: "listed",
    inTerminal: true,
    // Codex sends its first request without the tools of any other server that is still starting.
    // The first list may take longer than Codex's own 30 s.
    defaults: { required: true, startup_timeout_sec: 60 },
    timeouts: { tool_timeout_sec: 300, startup_timeout_sec: 60 },
  },
  {
    name: "zed",
    startsIn: "project or home",
    userFiles: [
      process.platform === "darwin"
        ? home(".config/zed/settings.json")
        : application(process.platform === "win32" ? "Zed" : "zed", "settings.json"),
    ],
    projectFiles: [".zed/settings.json"],
    list: "context_servers",
    convert: fromZed,
    limits: zedLimits,
    timeouts: { timeout: 60 },
  },
  {
    ...clineFamily,
    name: "cline",
    startsIn: "elsewhere",
    userFiles: [
      clineSettings(),
      extension("saoudrizwan.claude-dev", "cline_mcp_settings.json"),
      home("Documents/Cline/MCP/cline_mcp_settings.json"),
    ],
    convert: fromCline,
  },
  {
    ...clineFamily,
    name: "roo",
    startsIn: "project",
    userFiles: [extension("rooveterinaryinc.roo-cline", "mcp_settings.json")],
    projectFiles: [".roo/mcp.json"],
  },
  {
    name: "opencode",
    startsIn: "project",
    userFiles: [xdg("opencode/opencode.json"), xdg("opencode/opencode.jsonc")],
    projectFiles: [".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"],
    list: "mcp",
    variables: SYNTAX.opencode,
    convert: fromOpencode,
    limits: opencodeLimits,
    redirectUri: "http://127.0.0.1:19876/mcp/oauth/callback",
    inTerminal: true,
    passes: "all",
    entry: ({ command, args, env }) => ({ type: "local", command: [command, ...args], environment: env }),
  },
  {
    ...plain,
    name: "inspector",
    startsIn: "project",
    userFiles: [resolve(process.env.MCP_CATALOG_PATH || home(".mcp-inspector/mcp.json"))],
    onlyIfNamed: true,
    convert: fromInspector,
    entry: typed,
  },
];
