// The types of the public API. This file is published as it is, so it imports nothing but Node's own types.
import type { Readable, Writable } from "node:stream";

export interface GatewayOptions {
  /**
   * The path of a config file, which is watched for changes, or what such a file would hold. An object's relative paths
   * start from the working folder, and it has no `gateway.lock`.
   */
  config: string | Record<string, unknown>;
  /** They run after those that the config names. */
  plugins?: readonly Plugin[];
  /** Holds the audit log, tokens and caches. Default: the folder that the `manifold` command uses. */
  stateDir?: string;
  /** The values for the config's `${VARIABLES}`. Default: `process.env`. A server that lacks one is down. */
  env?: Record<string, string | undefined>;
}

/**
 * A gateway serves once, by `listen` or by `stdio`. No server starts before then. It installs no signal handler, sets no
 * V8 flag and never ends the process. Several in one process share only the log on stderr and the `OTEL_` variables.
 */
export interface Gateway extends AsyncDisposable {
  /** Serves clients over HTTP, as `manifold serve` does. The options replace the config's `http.host` and `http.port`. */
  listen(options?: ListenOptions): Promise<Listening>;
  /** Serves one client, as `manifold stdio` does. When the client leaves, the gateway closes, and then this resolves. */
  stdio(options?: StdioOptions): Promise<void>;
  /** Reads the config file again. Rejects if it is refused, and the previous one then stays in force. */
  reload(): Promise<void>;
  /** Lets open calls finish for `limits.drain`, unless `force` is set, and then stops all that the gateway started. */
  close(options?: { force?: boolean }): Promise<void>;
}

export interface ListenOptions {
  host?: string | undefined;
  /** 0 takes a free one. */
  port?: number | undefined;
}

export interface Listening {
  /** The MCP endpoint. */
  url: string;
  /** The bearer token for clients. It is generated if the config has no `auth`. */
  token: string | undefined;
  /** Likewise, for `/metrics` and the admin API. */
  adminToken: string | undefined;
  /** Makes a link that signs in to the dashboard once. */
  dashboardLink(): string;
}

export interface StdioOptions {
  /** Default: `process.stdin`. */
  input?: Readable;
  /** Default: `process.stdout`. */
  output?: Writable;
  /** Offers only what this profile of the config does. */
  profile?: string | undefined;
}

/**
 * A check of your own on calls and results. A hook that throws, returns anything unexpected or outlasts `limits.plugin`
 * fails closed: the call is denied or, if it has run, its result is withheld and the caller is told that it ran.
 *
 * Tools, prompts, resources, completions, subscriptions and tasks pass the hooks. Lists, JSON-RPC errors, notifications
 * and a server's questions do not. A reload asks again about each subscription, which ends if it is refused.
 */
export interface Plugin {
  /** Names its denials in the audit log, as `plugin:NAME`. */
  name: string;
  /** Runs after the rules and rate limits, before a person is asked. Return `{ deny }` to refuse it. */
  beforeCall?(call: PluginCall): PluginAnswer<Denial>;
  /**
   * Runs after redaction, before a long result is cut. Return the result to send instead, or `{ deny }` to withhold it.
   * A task's result comes when it is fetched, with the method `tasks/result` or `tasks/get`.
   */
  afterCall?(call: PluginCall, result: PluginResult): PluginAnswer<PluginResult | Denial>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes has no return statement.
export type PluginAnswer<T> = T | void | Promise<T | void>;

export interface Denial {
  /** What the caller is told. */
  deny: string;
}

/** A call on its way to a server. It is frozen, and the same object for both hooks. */
export interface PluginCall {
  /** `id` is `local`, `key:NAME` or `user:SUB`. Reading `groups` throws if the caller's token leaves them unknown. */
  readonly caller: { readonly id: string; readonly groups: readonly string[]; readonly email?: string };
  /** Such as `tools/call`, `prompts/get` or `resources/read`. */
  readonly method: string;
  /** The server's name in the config. */
  readonly server: string;
  /** The server's own name for the tool or prompt, or the resource's URI. */
  readonly tool: string;
  /** Parsed when first read, within the limits of a `PluginResult`. For a completion, those typed so far. */
  readonly args: Readonly<Record<string, unknown>>;
  /** Aborted when the call is given up, or a hook has run out of time. Pass it to `fetch`. */
  readonly signal: AbortSignal;
}

/**
 * An MCP result. It is frozen, and each member is parsed when first read, which throws if it holds over 500,000 values
 * or a key of over 16,000 bytes. An integer past 2^53 is rounded in what a hook reads, and in a member that it replaces.
 */
export interface PluginResult {
  /** The blocks of a tool's result. */
  readonly content?: readonly { readonly type: string; readonly text?: string; readonly [key: string]: unknown }[];
  readonly isError?: boolean;
  readonly [key: string]: unknown;
}
