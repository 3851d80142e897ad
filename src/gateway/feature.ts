import type { FeatureRoute } from "../admin/route.ts";
import type { AuditLog } from "../audit/log.ts";
import type { Settings } from "../config/load.ts";
import type { Config } from "../config/types.ts";
import type { Call } from "../protocol/call.ts";
import type { Caller } from "../protocol/client.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { Storage } from "../state/records/sealed.ts";
import type { SharedStore } from "../state/shared-store.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Mode } from "../upstream/pool/mode.ts";
import type { Dispatcher } from "./dispatch.ts";
import type { Hooks } from "./hooks.ts";
import type { Operator } from "./operator.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Compiler, Snapshot } from "./snapshot.ts";

/** One optional part of the gateway. It is a folder of `features/` and a line in `runtime/features.ts`. */
export interface Feature<State = unknown, Compiled = unknown> extends Compiler<Compiled> {
  /** Its part of the config file. */
  settings?: Settings;
  /** The identifiers of the MCP extensions that it relays. `doctor` names any other that a server declares. */
  carries?: readonly string[];
  /** Tries what its settings rely on, for `doctor`. It changes and downloads nothing, and never rejects. */
  diagnose?(config: Config): Promise<Fault[]>;
  /** Makes the state that it keeps across reloads. */
  start?(gateway: FeatureContext): State | Promise<State>;
  /** Its routes in the admin API. */
  adminRoutes?: readonly FeatureRoute<State>[];
  /** Its settings that restrict calls, if a replica must enforce another's on the calls that entered there. */
  shared?: SharedSettings<unknown, Compiled>;
  /** Runs at start and at each reload. A feature that is off leaves its hooks out, and so costs a call nothing. */
  hooks(input: { config: Config; compiled: Compiled; state: State; gateway: FeatureContext }): Hooks;
}

/** Why a feature cannot work as it is configured, and what to do. */
export interface Fault {
  message: string;
  fix: string;
}

/** How a feature's settings pass between replicas. Its hooks under the other's settings run after its own. */
export interface SharedSettings<Settings, Compiled = unknown> {
  name: string;
  /** As JSON values, with no credential in them. */
  of(config: Config, compiled: Compiled): Settings;
  /** The config under which to make those hooks. `own` and `compiled` are this replica's. */
  apply(own: Config, theirs: Settings, compiled: Compiled): Config;
}

/** What a feature may use of its gateway. */
export interface FeatureContext {
  /** The config in force now, and what was compiled from it. */
  readonly config: Config;
  readonly snapshot: Snapshot;
  readonly mode: Mode;
  readonly stateDir: string;
  /** Present if this process is one of several replicas. */
  readonly store: SharedStore | undefined;
  /** Records that outlast a restart, and the secrets that seal them. */
  readonly storage: Storage;
  /** Aborted when the gateway closes, before its last calls have ended. */
  readonly closing: AbortSignal;
  readonly audit: AuditLog;
  readonly metrics: Metrics;
  readonly operator: Operator;

  readonly dispatcher: Dispatcher;
  readonly pipeline: Pipeline;
  /** Whether anybody other than this caller can use the admin API: as an admin, or as one of these `approvers`. */
  hasAdminBesides(caller: Caller, approvers?: readonly string[]): Promise<boolean>;
  /** Takes a call as if a client had sent it. Never rejects. */
  handle(call: Call): Promise<Outcome>;
}
