import type * as z from "zod";
import { CLIENT_FILE_KEYS } from "./client-keys.ts";
import { readVariablesFile } from "./env-file.ts";
import { ConfigError } from "./error.ts";
import { readText } from "./files.ts";
import { readHttp } from "./http.ts";
import { readJson } from "./json.ts";
import { checkScope, readPolicy } from "./policy.ts";
import { type AuditConfig, auditSchema } from "./schema/audit.ts";
import { type ClusterConfig, clusterSchema } from "./schema/cluster.ts";
import { mergeShapes, type SchemaExtension } from "./schema/extensions.ts";
import { type FileSettings, type Schemas, schemasWith } from "./schema/file.ts";
import { Section } from "./section.ts";
import { readServers } from "./servers.ts";
import { type Mapping, SERVER_LISTS, type Setting } from "./setting.ts";
import { Source } from "./source.ts";
import type { Config } from "./types.ts";
import { readYaml } from "./yaml.ts";

/** A feature's settings. */
export interface Settings extends SchemaExtension {
  /** Checks or completes what the schema cannot. It reports problems to `file`. */
  read?(config: Config, file: Section): void;
}

/** Reads configs that hold the core's settings and those of some features. */
export class ConfigReader {
  readonly schemas: Schemas;
  private readonly extensions: readonly Settings[];
  private readonly inheritedKeys: string[];

  constructor(extensions: readonly Settings[]) {
    const shapes = mergeShapes(extensions);
    this.extensions = extensions;
    this.schemas = schemasWith(shapes);
    this.inheritedKeys = Object.keys(shapes.server);
  }

  /**
   * Throws a `ConfigError` that lists every problem. Text that is not `onDisk` has no files to watch. With `strict`, a
   * server's value that cannot be resolved is a problem too.
   */
  parse(source: Source, hash: string, { onDisk, strict }: { onDisk: boolean; strict: boolean }): Config {
    const { offset, value } = readRoot(source);
    const file: Mapping = value instanceof Map ? value : new Map();
    if (![...SERVER_LISTS].some((list) => file.has(list))) {
      source.report(offset, 'The file lists no servers. Put them under "servers" or "mcpServers".');
    }
    const section = new Section(source, { offset, value: ownSettings(source, file) }, []);
    const settings = section.parse(this.schemas.file) as FileSettings | undefined;
    const servers = readServers(
      source,
      file,
      settings?.defaults ?? {},
      this.schemas.server,
      this.inheritedKeys,
      strict,
    );
    if (!settings) throw source.error();

    const { defaults, envFile: _, profiles, policy, http, audit, ...rest } = settings;
    for (const [name, profile] of Object.entries(profiles)) checkScope(section, ["profiles", name], profile);
    const config = {
      ...rest,
      path: source.path,
      hash,
      servers,
      disabledServers: source.serverNames.filter((name) => !servers.some((server) => server.name === name)),
      defaultDenyTools: defaults.denyTools ?? [],
      profiles: new Map(Object.entries(profiles)),
      policy: { ...policy, ...readPolicy(section, policy) },
      http: readHttp(section, http),
      audit: withFolder(source, audit),
      files: onDisk ? [...source.files] : [],
      warnings: [...source.warnings],
    } as Config;
    if (config.auth !== "none" && config.auth.oidc) config.auth.oidc.claimReaders = claimReaders(config);
    for (const extension of this.extensions) extension.read?.(config, section);
    if (source.hasProblems) throw source.error();
    return config;
  }
}

/** Reads only `audit`, less the keys in `skip`, so that the log can be found without the rest's variables. */
export function loadAuditConfig(path: string, skip: readonly string[]): AuditConfig {
  const source = new Source(configText(path), path, process.env);
  return withFolder(source, readAlone(source, "audit", auditSchema, [...skip, "otlp"]) ?? auditSchema.parse({}));
}

/** Reads only what leads to the replicas' Redis. */
export function loadClusterStore(path: string): Pick<ClusterConfig, "redis" | "secret"> | undefined {
  const source = new Source(configText(path), path, process.env);
  return readAlone(source, "cluster", clusterSchema.omit({ advertise: true }), ["advertise"]);
}

function readAlone<T>(source: Source, key: string, schema: z.ZodType<T>, skip: readonly string[]): T | undefined {
  const { value } = readRoot(source);
  const setting = value instanceof Map ? value.get(key) : undefined;
  if (setting?.value instanceof Map) for (const each of skip) setting.value.delete(each);
  const settings = setting && new Section(source, setting, [key]).parse(schema);
  if (source.hasProblems) throw source.error();
  return settings;
}

/** The file's settings, with its `envFile` ready to supply their variables. */
export function readRoot(source: Source): Setting & { stored: Record<string, string> } {
  const root = source.isJson ? readJson(source) : readYaml(source);
  return { ...root, stored: readVariablesFile(source, root) };
}

export function configText(path: string): string {
  const file = readText(path);
  if ("failure" in file) throw ConfigError.about(path, file.failure);
  return file.text;
}

function claimReaders({ policy, servers }: Config): string | undefined {
  const headers = servers.flatMap(({ launch }) =>
    Object.values((launch.kind === "http" && launch.callerHeaders) || {}),
  );
  const texts = [...policy.rules.map(({ when = "" }) => when), ...headers].filter((text) => text.includes("claims"));
  return texts.join("\n") || undefined;
}

function withFolder(source: Source, audit: AuditConfig): AuditConfig {
  return audit.dir ? { ...audit, dir: source.resolve(audit.dir) } : audit;
}

/** The top level, without the servers (which are read one by one), `x-` holders of anchors, or a client's keys. */
function ownSettings(source: Source, file: Mapping): Mapping {
  const fromClient = source.isJson || file.has("mcpServers");
  return new Map(
    [...file].filter(([key, { value }]) => {
      if (SERVER_LISTS.has(key)) return !(value instanceof Map);
      return !(key === "$schema" || key.startsWith("x-") || (fromClient && CLIENT_FILE_KEYS.has(key)));
    }),
  );
}
