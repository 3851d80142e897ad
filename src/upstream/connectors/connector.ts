import type { HttpLaunch } from "../../config/types.ts";
import type { ErrorDetails } from "../../protocol/errors.ts";
import type { Authorizer } from "../oauth/authorizer.ts";
import type { Receiver, ServerContext, Transport } from "../transport.ts";

export type OpenTransport = (server: ServerContext, receiver: Receiver, authorizer?: Authorizer) => Transport;

/** All that depends on the kind of a server. It is made from the server's launch settings, and holds no state. */
export interface Connector {
  /** Whether each connection is a child process, which counts against `limits.instances`. */
  readonly runsProcess?: boolean;
  /** Whether a request can be served with no process or session behind it. */
  readonly sessionless?: boolean;
  /** Whether the transport carries only the revisions that begin with `initialize`. */
  readonly legacyOnly?: boolean;
  /** Whether it carries only the modern era, whatever `protocol` says. */
  readonly modernOnly?: boolean;
  /** Tried if the server rejects `initialize` on this transport. */
  readonly fallback?: Connector;
  /** The URL and credentials of a server that is reached over HTTP. OAuth applies only to these. */
  readonly remote?: HttpLaunch;
  /** Asynchronous, so that a transport's code is loaded only if some server uses it. */
  load(): Promise<OpenTransport>;
  /** Joins the settings in the key of the cached lists. It changes when the server may offer something else. */
  fingerprint?(): unknown[];
  /** What `doctor` suggests when the server is down. `setting` gives the full name of one of the server's settings. */
  advice(failure: ErrorDetails, setting: (key: string) => string): string;
}
