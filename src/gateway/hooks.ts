import type { Route } from "../catalog/route.ts";
import type { Json } from "../json/json.ts";
import type { Verdict } from "../policy/subject.ts";
import type { Call } from "../protocol/call.ts";
import type { Caller, Client } from "../protocol/client.ts";
import type { Request } from "../protocol/message.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { MetricFamily } from "../telemetry/families.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import type { CallContext, ServerCall } from "./call-context.ts";
import type { ListedTool, View, ViewHooks } from "./view.ts";

/**
 * The phases of a call, in order. docs/internals/architecture.md draws them. Within a phase, hooks run in the order of the list
 * of features. A hook refuses the call by throwing a `GatewayError`, and returns a promise only when it has to wait.
 */
export interface Phases {
  /** Sees every request begin. The function that it returns is told how the request ended. */
  log?: (context: CallContext) => (outcome: Outcome) => void;
  /** Decides whether the caller may make this request. It runs again for each further round of a call. */
  authorize?: (context: ServerCall) => void;
  /** Wraps one request of a call that may span several. It calls `next` to start the call, or joins a running one. */
  round?: (context: CallContext, next: (context: CallContext) => Promise<Outcome>) => Promise<Outcome>;
  /** Counts or checks a call once, before it is audited. Calls to built-in tools come here too. */
  admit?: (context: CallContext) => Promise<void> | undefined;
  /**
   * Gets a person's confirmation or approval when a rule requires it, and resolves to a note for the audit log.
   * Only the first hook that returns a promise is used.
   */
  consent?: (context: ServerCall, verdict: Verdict) => Promise<string> | undefined;
  /** Readies a call that has been audited as allowed. Its timeout is running. */
  prepare?: (context: ServerCall) => Promise<void> | undefined;
  /**
   * Checks again, only if the call has waited: for a hook, a person or its server. The config or the tool may have
   * changed meanwhile.
   */
  beforeSend?: (context: ServerCall) => void;
  /**
   * Replaces the default send to the server. Returning nothing leaves the call to the next hook, or to the
   * default.
   */
  send?: (context: ServerCall) => Promise<Outcome> | undefined;
  /** Returns the outcome to pass on. It sees every method, and errors too. `innerResult` finds a task's result. */
  result?: (context: ServerCall, outcome: Outcome) => Outcome | Promise<Outcome>;
  /** As `result`, for what a script returns. Each of its calls has passed `result` already. */
  scriptResult?: (context: CallContext, outcome: Outcome) => Outcome | Promise<Outcome>;
  /** Runs before a built-in tool hands on part of an earlier result from this route. */
  revealed?: (context: CallContext, route: Route) => Promise<void> | undefined;
  /** Rewrites the params of each notification and question from a server, which need not belong to a call. */
  serverMessage?: (params: Json) => Json;
  /** Does the work of `serverMessage` ahead for large params, while other calls run. The server's later messages wait. */
  prepareServerMessage?: (params: Json) => Promise<unknown> | undefined;
  /** Rewrites text of a server's, such as its stderr, before a log or an error quotes it. */
  serverText?: (text: string) => string;
}

/** A tool that the gateway answers itself. Rules do not apply to it, only to any server's tool that it calls. */
export interface BuiltInTool extends ListedTool {
  run(context: CallContext): Outcome | Promise<Outcome>;
  /** Set if `run` makes child calls. It then passes `round`, since they may ask questions, and `scriptResult`. */
  runsScript?: boolean;
  /**
   * For a tool that stands in for one server's, and so takes its name only in the views that list it. Returns whether
   * it answers this call in another view too.
   */
  standsIn?(call: Call, view: View): boolean;
  /** Answers with a child call, which is audited in its place. If it returns nothing, `run` answers. */
  delegate?(call: Call, view: View): Promise<Outcome> | undefined;
}

/** All that a feature adds to a gateway under one config. */
export interface Hooks extends Phases, ViewHooks {
  tools?: readonly BuiltInTool[];
  /** MCP methods that the core does not answer. */
  methods?: Readonly<Record<string, (call: Call, view: View) => Promise<Outcome>>>;
  /** The extensions to declare in a handshake, given the servers that the client may know of. */
  extensions?: (servers: readonly Instance[]) => Record<string, object | undefined>;
  /** Prometheus metrics, read at each scrape. */
  metrics?: () => MetricFamily[] | Promise<MetricFamily[]>;

  /** Runs once these hooks have replaced those of an earlier config, and when a linked account changes a view's instances. */
  reloaded?: () => void;
  /** Runs when a running server has given one of its lists, changed or not. */
  listFetched?: () => void;
  /** Runs every few seconds, to forget what is idle. */
  sweep?: () => void;
  clientLeft?: (client: Client) => void;
  /** Gives up what is held for callers who have lost access. */
  revoke?: (isRevoked: (caller: Caller) => boolean) => void;
  /** Gives up even what would outlast a revoked key, for callers who have been blocked. */
  shutOut?: (isBlocked: (caller: Caller) => boolean) => void;
  /** Whether a caller who is let in now has been blocked since this time, in milliseconds since 1970. */
  wasShutOut?: (caller: Caller, since: number) => boolean;
  /** Runs when the gateway closes, after the last call has ended. */
  stop?: () => Promise<void> | undefined;

  /** Whether a client that has no request open may yet come back to a call. */
  awaitsClient?: () => boolean;
  /** Whether a request continues a call that is held here. */
  resumes?: (request: Request) => boolean;
  /**
   * Whether this caller's call on this route may leave state in this process, and so must run on the replica that
   * owns the caller.
   */
  holdsState?: (caller: Caller, route: Route) => boolean;
}

/** Every feature's hook of one name, in order. */
export function hooksNamed<Name extends keyof Hooks>(all: readonly Hooks[], name: Name): NonNullable<Hooks[Name]>[] {
  return all.map((hooks) => hooks[name]).filter((hook): hook is NonNullable<Hooks[Name]> => hook !== undefined);
}
