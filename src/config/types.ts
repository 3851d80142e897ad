// The config as the gateway uses it: durations in milliseconds, sizes in bytes, paths absolute, defaults applied.
// A feature adds its own settings to these interfaces by declaration merging.

import type * as z from "zod";
import type { PolicyTest, RuleConfig } from "./policy.ts";
import type { AuditConfig } from "./schema/audit.ts";
import type { ApiKey } from "./schema/auth.ts";
import type { ClusterConfig } from "./schema/cluster.ts";
import type { limitsSchema } from "./schema/limits.ts";
import type { OAuthConfig } from "./schema/oauth.ts";
import type { OidcConfig } from "./schema/oidc.ts";
import type { profileSchema } from "./schema/profiles.ts";

export interface Config {
  path: string;
  /** SHA-256 of the file, in hex. */
  hash: string;
  /** The files to watch: the config file and all that it draws on. None for a config that was given as an object. */
  files: string[];
  /** What those files hold that may not be read as it was meant. */
  warnings: string[];
  /** In file order, without the disabled ones. */
  servers: ServerConfig[];
  disabledServers: string[];
  /** Each server's `denyTools` starts with these. */
  defaultDenyTools: string[];
  names: { separator: string; maxLength: number };
  profiles: Map<string, ProfileConfig>;
  http: {
    host: string;
    port: number;
    publicUrl?: string;
    allowedOrigins: string[];
    trustProxy: string[];
    /** The files' contents. */
    tls?: { cert: string; key: string };
  };
  auth: AuthConfig;
  audit: AuditConfig;
  cluster: ClusterConfig | undefined;
  limits: Limits;
  policy: PolicyConfig;
}

export interface Limits extends z.output<typeof limitsSchema> {}

export interface ProfileConfig extends z.output<typeof profileSchema> {}

export interface PolicyConfig {
  default: "allow" | "deny";
  marks: Record<string, string[]>;
  markIdle: number;
  rules: RuleConfig[];
  tests: PolicyTest[];
}

/** Without `keys` or `oidc`, tokens are generated. An empty `keys` admits nobody. */
export type AuthConfig =
  "none" | { secret?: string[] | undefined; keys?: ApiKey[]; admins: string[]; scrapers: string[]; oidc?: OidcConfig };

export type { OidcConfig };

export interface ServerConfig {
  name: string;
  /** Unless set, this is `name`, which may hold characters that a tool's name may not. */
  prefix: string;
  description?: string;
  launch: StdioLaunch | HttpLaunch;
  allowTools?: string[];
  denyTools: string[];
  readOnly: boolean;
  allowResources?: string[];
  denyResources: string[];
  allowPrompts?: string[];
  denyPrompts: string[];
  tools: Map<string, ToolConfig>;
  timeout: number;
  stallTimeout: number;
  startTimeout: number;
  protocol: "auto" | "legacy" | "modern";
  start: "auto" | "eager" | "lazy";
  isolation: "caller" | "session" | "shared";
  roots: "none" | "client" | string[];
  /** Absolute paths. */
  projects?: string[] | undefined;
  required: boolean;
  /** Values that must never reach a log, longest first. */
  secrets: string[];
}

export interface ToolConfig {
  name?: string;
  description?: string;
  timeout?: number;
  stallTimeout?: number;
}

export interface StdioLaunch {
  kind: "stdio";
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  sandbox?: SandboxConfig;
  /** Present if the settings use `${project}` or `${instanceDir}`. `Instance.launch` then has what is really run. */
  template?: LaunchTemplate;
  /** Why the server, of whatever kind, is down: a value in its settings could not be resolved. The rest is then empty. */
  unresolved?: string;
}

export interface SandboxConfig {
  read: string[];
  write: string[];
  network: string[];
  /** The instance's own folder, if its settings use it. */
  instanceDir?: string;
}

/** A local server's settings as they are written, with placeholders for `${project}` and `${instanceDir}`. */
export interface LaunchTemplate extends Pick<StdioLaunch, "command" | "args" | "cwd" | "env" | "sandbox"> {
  /** Where a relative `cwd` starts. */
  folder: string;
}

export interface HttpLaunch {
  kind: "http";
  url: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** Those that use `${caller.…}`, with placeholders. `Instance.launch` has them filled in, among `headers`. */
  callerHeaders?: Record<string, string>;
  type: "auto" | "http" | "sse";
  oauth?: OAuthConfig;
  /** Present if `url` is a plain HTTP API, and not an MCP server. */
  openapi?: OpenApiSource;
}

export interface OpenApiSource {
  /** A URL, which is a `file:` one for a local document. */
  document: string;
  /** Whether the config sets `url`, which then replaces the document's servers. */
  hasUrl: boolean;
  /** Of a local document and the files that it refers to, so that an edit is a change of settings. */
  digest?: string;
}
