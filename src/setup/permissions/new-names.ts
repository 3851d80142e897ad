// The names that a moved server's tools have behind the gateway.
import { Namespace } from "../../catalog/names.ts";
import { glob } from "../../config/patterns.ts";
import type { Config, ServerConfig } from "../../config/types.ts";
import { atOnce } from "../../json/pieces.ts";
import { spellings } from "../clients/limits/limit.ts";
import { serversOffered } from "../clients/moved.ts";

export class NewNames {
  private readonly namespace: Namespace;
  private readonly server: ServerConfig;
  private readonly config: Config;
  /** The exposed name of each tool that the server has listed. Empty if it has not been started. */
  readonly listed: ReadonlyMap<string, string>;

  constructor(server: ServerConfig, config: Config, listed: ReadonlyMap<string, string> = new Map()) {
    this.server = server;
    this.config = config;
    this.listed = listed;
    this.namespace = new Namespace(server, config);
  }

  /** Names or patterns that cover at least the tools that `pattern` does. */
  asking(pattern: string, wildcards: boolean): string[] {
    const own = [...new Set([...this.listed.keys(), ...this.server.tools.keys()])].filter(matcher(pattern));
    const names = own.map((tool) => this.exposed(tool));
    if (!pattern.includes("*")) return names.length > 0 ? names : [this.exposed(pattern)];
    const wide = this.namespace.start + pattern;
    return wildcards ? [wide, ...names.filter((name) => !glob(wide)(name))] : names;
  }

  /** Names or patterns that cover no other tool than `pattern` does, in one project or in all. */
  allowing(pattern: string, wildcards: boolean, project?: string, namesakes = false): string[] {
    const { server, config, namespace } = this;
    const offered = project ? serversOffered(config, project) : config.servers;
    if (!offered.includes(server)) return [];
    const others = offered.filter((other) => other !== server);
    if (!namesakes && server.prefix && others.some(({ prefix }) => prefix === server.prefix)) return [];
    const starts = others.map((other) => new Namespace(other, config).start);
    const overlaps = (start: string): boolean =>
      start !== namespace.start && (start.startsWith(namespace.start) || namespace.start.startsWith(start));
    const ownsPrefix = namespace.start !== "" && !starts.some(overlaps);
    const renames = server.tools.values().some(({ name }) => name !== undefined);
    if (ownsPrefix && !pattern.includes("*")) return this.asking(pattern, false);
    // A renamed tool could take a name that the pattern covers.
    if (ownsPrefix && wildcards && (pattern === "*" || !renames)) return this.asking(pattern, true);
    return [...this.listed].flatMap(([own, exposed]) => (matcher(pattern)(own) ? exposed : []));
  }

  private exposed(own: string): string {
    const named = [...new Set([own, ...this.server.tools.keys()])].map((tool) => ({
      own: tool,
      renamed: this.server.tools.get(tool)?.name,
    }));
    return this.listed.get(own) ?? (atOnce(this.namespace.assign(named))[0] as string);
  }
}

const matcher = (pattern: string) => (own: string) => spellings(own).some(glob(pattern));
