import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse as parseJson } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { Sandbox } from "./sandbox.ts";
import { connect } from "./sdk-client.ts";

const APPS = process.platform === "darwin" ? "home/Library/Application Support" : "home/.config";
const STORAGE = `${APPS}/Code/User/globalStorage`;

/** Each client's file in a sandbox, and the key that holds its servers. */
export const PLACES = {
  "claude-code": ["home/.claude.json", "mcpServers"],
  "claude-desktop": [`${APPS}/Claude/claude_desktop_config.json`, "mcpServers"],
  cursor: ["home/.cursor/mcp.json", "mcpServers"],
  vscode: [`${APPS}/Code/User/mcp.json`, "servers"],
  windsurf: ["home/.codeium/windsurf/mcp_config.json", "mcpServers"],
  gemini: ["home/.gemini/settings.json", "mcpServers"],
  codex: ["home/.codex/config.toml", "mcp_servers"],
  zed: ["home/.config/zed/settings.json", "context_servers"],
  cline: [`${STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json`, "mcpServers"],
  roo: [`${STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json`, "mcpServers"],
  opencode: ["home/.config/opencode/opencode.json", "mcp"],
} as const;

export type ClientName = keyof typeof PLACES;

/** A user's machine, with clients' files in its home folder. */
export class Desk extends Sandbox {
  readonly folder = process.platform === "darwin" ? "home/Library/Preferences/manifold" : "home/.config/manifold";

  constructor(env: Record<string, string> = {}) {
    super(undefined, env);
    this.env.XDG_CONFIG_HOME = join(this.dir, "home/.config");
    this.env.APPDATA = join(this.dir, APPS);
  }

  /** Most desks name servers that do not exist, so `install` starts them only through `prove`. */
  override run(...args: string[]) {
    return super.run(...args, ...(args[0] === "install" ? ["--no-check"] : []));
  }

  /** Runs `install --yes` with its check. */
  prove(client: string, ...args: string[]) {
    return super.run("install", client, "--yes", ...args);
  }

  /** Takes the file's text, or its servers. */
  give(client: ClientName, content: string | object) {
    const [path, list] = PLACES[client];
    return this.write(path, typeof content === "string" ? content : { [list]: content });
  }

  read = (name: string) => readFileSync(join(this.dir, name), "utf8");
  text = (client: ClientName) => this.read(PLACES[client][0]);
  gateway = () => parseYaml(this.read(`${this.folder}/gateway.yaml`));

  servers(client: ClientName) {
    const text = this.text(client).replace(/^\uFEFF/, "");
    return (client === "codex" ? parseToml(text) : parseJson(text))[PLACES[client][1]];
  }

  /** Starts the installed entry as a desktop app would, or in a project. */
  launch(client: ClientName, cwd = "/") {
    const { command, args = [], env, environment } = this.servers(client).manifold;
    const [program, ...rest] = [command, args].flat();
    const given = { HOME: this.env.HOME, PATH: "/usr/bin:/bin", ...env, ...environment };
    return connect(new StdioClientTransport({ command: program, args: rest, cwd, env: given, stderr: "ignore" }));
  }
}
