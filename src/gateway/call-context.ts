import type { Route } from "../catalog/route.ts";
import type { Json } from "../json/json.ts";
import type { Changes } from "../json/splice.ts";
import type { Seen, Verdict } from "../policy/subject.ts";
import type { Call } from "../protocol/call.ts";
import type { Outgoing } from "../upstream/connection.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import { failureOf } from "./failures.ts";
import type { Snapshot } from "./snapshot.ts";
import type { View } from "./view.ts";

/** A call on its way through the pipeline: the request, where it leads, and what the gateway has decided about it. */
export class CallContext {
  readonly call: Call;
  readonly view: View;
  /** The config under which the call arrived. `view.snapshot` is the one in force now. */
  readonly snapshot: Snapshot;
  /** The name or URI as the client gave it. */
  readonly requestedName: string;
  /** Absent for a built-in tool, and for a name that leads nowhere. */
  readonly route: Route | undefined;
  /** Set if the gateway answers the call itself. */
  readonly builtIn: boolean;
  verdict: Verdict | undefined = undefined;
  /** The marks that its caller had when it arrived, if the config has any. */
  seen: Seen | undefined = undefined;
  /** The keyed digest of its arguments, for the audit record. */
  digest: string | undefined = undefined;
  /** The `seq` of its audit record, once it has been allowed. */
  record: number | undefined = undefined;
  /** The `_meta` that the server gets. */
  meta: Json | undefined;
  private cleanups: (() => unknown)[] | undefined = undefined;

  constructor(call: Call, view: View, asked: string, target?: Route | "built-in") {
    this.call = call;
    this.view = view;
    this.snapshot = view.snapshot;
    this.requestedName = asked;
    this.builtIn = target === "built-in";
    this.route = target === "built-in" ? undefined : target;
    this.meta = call.params.get("_meta");
  }

  /** For a hook from `admit` on: `cleanup` runs when the call has ended, however it ended, and is awaited. */
  onEnd(cleanup: () => unknown): void {
    if (this.cleanups) this.cleanups.push(cleanup);
    else this.cleanups = [cleanup];
  }

  /** Runs every cleanup, even if one throws. Returns a promise only if one of them did. */
  end(): Promise<unknown> | undefined {
    let pending: Promise<unknown> | undefined;
    for (const cleanup of this.cleanups ?? []) {
      try {
        const done = cleanup();
        if (done instanceof Promise) pending = Promise.allSettled([pending, done]);
      } catch (thrown) {
        failureOf(thrown);
      }
    }
    return pending;
  }
}

/** A call that leads to a server. */
export class ServerCall extends CallContext implements Outgoing {
  declare readonly route: Route;
  readonly instance: Instance;
  readonly changes: Changes;

  constructor(call: Call, view: View, asked: string, route: Route, instance: Instance, changes: Changes) {
    super(call, view, asked, route);
    this.instance = instance;
    this.changes = changes;
  }

  /** The called tool as its server lists it now. */
  get latestDefinition(): Json | undefined {
    const tools = this.call.method === "tools/call" ? this.instance.lists.list("tools")?.items : undefined;
    return tools?.find((tool) => tool.get("name")?.string === this.route.name);
  }

  get mirrored(): Route["mirrored"] {
    return this.route.mirrored;
  }
}
