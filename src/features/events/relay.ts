import type { Route } from "../../catalog/route.ts";
import type { ServerCall } from "../../gateway/call-context.ts";
import type { Dispatcher } from "../../gateway/dispatch.ts";
import { isRoute } from "../../gateway/routing.ts";
import type { View } from "../../gateway/view.ts";
import { withItemsInSlices } from "../../json/items.ts";
import { soon } from "../../json/pieces.ts";
import { quote, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { complete, fail, type Outcome } from "../../protocol/outcome.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import { webhookTtl } from "./delivery.ts";
import { asEventsError } from "./errors.ts";
import { findEventType } from "./event-types.ts";
import { PushStream } from "./push-stream.ts";

/** Takes each request about one event type through the pipeline to its server. */
export class EventRelay {
  private readonly streams = new WeakMap<Call, PushStream>();
  /** The streams that have been let in, and have not ended. */
  private readonly open = new Map<ServerCall, PushStream>();
  private readonly dispatcher: Dispatcher;

  constructor(dispatcher: Dispatcher) {
    this.dispatcher = dispatcher;
  }

  async forward(call: Call, view: View): Promise<Outcome> {
    const exposed = call.params.get("name")?.string;
    if (exposed === undefined) return fail("invalid_params", `${call.method} needs a "name".`);
    if (call.arguments && !call.arguments.isObject && !call.arguments.isNull)
      return fail("invalid_params", `The "arguments" of ${call.method} must be an object.`);
    const found = await view.keepAliveDuring(findEventType(view, exposed));
    const outcome = await (isRoute(found)
      ? this.send(call, view, found)
      : this.dispatcher.refuse(call, view, exposed, found));
    // A server that refuses a request may have changed the event type.
    const instance = isRoute(found) && call.sent && view.instances.get(found.server.name);
    if (instance && outcome.kind !== "complete" && !call.aborted) void instance.waits.revalidate("events", false);
    const error = outcome.kind === "failed" && asEventsError(outcome.error, exposed);
    return error ? { kind: "error", error } : outcome;
  }

  track(context: ServerCall): undefined {
    const stream = context.call.onStreamed && this.streams.get(context.call);
    if (!stream) return;
    this.open.set(context, stream);
    context.onEnd(() => this.open.delete(context));
  }

  /** Ends the streams for which `check` throws, and those that would keep a replaced process or session alive for ever. */
  recheck(check: (context: ServerCall) => void): void {
    const current = new Map<Instance, Set<Call>>();
    for (const [context, stream] of this.open) {
      const { call, instance } = context;
      stream.recheck(context, check);
      const calls = current.getOrInsertComputed(instance, () => new Set(instance.supervisor.connection?.link.calls));
      if (call.sent && !calls.has(call)) stream.interrupt("The server is being restarted.");
    }
  }

  private async send(call: Call, view: View, route: Route): Promise<Outcome> {
    const { dispatcher } = this;
    if (call.method === "events/stream") {
      const stream = new PushStream(call, route);
      this.streams.set(call, stream);
      return stream.finish(await dispatcher.send(call, view, stream.route, route.changes));
    }
    const ttl = call.method === "events/subscribe" && { ttlMs: String(webhookTtl(call.params)) };
    const outcome = await dispatcher.send(call, view, route, { ...route.changes, ...ttl });
    if (outcome.kind !== "complete") return outcome;
    const name = quote(route.exposed);
    return complete(await soon(withItemsInSlices(outcome.result, "events", (event) => withMembers(event, { name }))));
  }
}
