import type { Json } from "../json/json.ts";
import type { Fragment } from "../json/splice.ts";
import type { Capabilities } from "./capabilities.ts";
import type { LogLevel } from "./eras.ts";
import type { Answer } from "./outcome.ts";

/** An authenticated identity. */
export interface Caller {
  /** `local`, `key:NAME` or `user:SUB`. */
  id: string;
  /** Those that it is surely in. */
  groups: readonly string[];
  groupDoubt?: GroupDoubt;
  /** In lower case, and only if its provider has verified it. */
  email?: string | undefined;
  /** What its provider says of it. */
  claims?: Readonly<Record<string, unknown>> | undefined;
  /** The folder of the local user's window or command. A remote caller has none. */
  project?: string | undefined;
  /** True for the two generated tokens, which belong to the user who runs the gateway. */
  generated?: boolean;
}

/** What a token leaves open about its user's groups. */
export interface GroupDoubt {
  /** The further groups that the user may be in. */
  possible: "any" | readonly string[];
  /** Several names in one string. Any run of its parts may be a group too, since a name can hold a separator. */
  joined?: string;
  /** Whether `groups` may lack a group altogether, and not just spell it in another way. */
  incomplete?: boolean;
  /** Logs why. Call it whenever the doubt bears on a decision: it limits its own rate. */
  report(): void;
}

export const LOCAL_CALLER: Caller = { id: "local", groups: [] };

/** The local user and the generated tokens are one person, who runs the gateway. */
export function isOperator(caller: Caller): boolean {
  return caller.id === LOCAL_CALLER.id || caller.generated === true;
}

/** Something that a server wants from the client: an elicitation, a sampling or its roots. */
export interface Question {
  method: string;
  params: Json;
  /** Aborted once the answer is no longer wanted. */
  signal: AbortSignal;
  /** Hears the client's progress on the answer, if the server asked to. */
  onProgress?: (progress: Json) => void;
}

/** A way back to the client. */
export interface Channel {
  notify(method: string, params?: Fragment): void;
  /** Absent where the client cannot be asked while its request is open. Rejects with a `GatewayError`. */
  ask?(question: Question): Promise<Answer>;
  /**
   * Keeps the request open as a stream, where the era has those. `onEnd` is called when the gateway stops or the caller's
   * token expires. The function that it returns sends a notification, or returns false if the client cannot take it.
   */
  openStream?(onEnd: () => void): (method: string, params: Fragment) => boolean;
}

/** What decides which instances and which catalog a client gets. */
export interface ClientScope {
  readonly caller: Caller;
  readonly capabilities: Capabilities;
  /** Tells apart the connections of one caller; empty where there is only one, or the protocol has none. */
  readonly session: string;
  /** The profile that it came in by, if any. */
  readonly profile?: string | undefined;
}

/** A client as the gateway sees it, whatever its transport. Its channel carries what belongs to no call. */
export interface Client extends ClientScope, Channel {
  /**
   * True for a `subscriptions/listen` stream, which counts against `limits.listenStreams` and not
   * `limits.sessions`.
   */
  readonly isListenStream?: boolean;
  /** False while a session has no stream or call open, as when its client has left without ending it. */
  readonly active?: boolean;
  /** Whether a page that the user must visit can reach it only as a question, and never as an error. */
  readonly needsUrlsAsQuestions?: boolean;
  /** What it calls itself. Not an identity. */
  readonly name: string;
  /** The protocol revision that it speaks. The command line has none. */
  readonly version?: string;
  /** The least level of log message that it asked for. */
  readonly logLevel: LogLevel | undefined;
  wantsLog(level: string | undefined): boolean;
}
