import type { Route } from "../../catalog/route.ts";
import { outcomeName } from "../../protocol/outcome.ts";
import type { CallMeter } from "../../telemetry/meter.ts";
import type { CallContext } from "../call-context.ts";
import type { Feature } from "../feature.ts";

/** Counts and times each request, by how it ended. Waiting for a person says nothing of a tool's speed, and is left out. */
export const measure: Feature = {
  hooks({ gateway: { metrics } }) {
    const toolMeters = new WeakMap<Route, CallMeter>();

    function meterOf({ call: { method }, route, requestedName, builtIn }: CallContext): CallMeter {
      // A name without a route is whatever the client typed.
      if (!route) return metrics.tool("", method, builtIn ? requestedName : "(unknown)");
      const known = method === "tools/call" ? toolMeters.get(route) : undefined;
      if (known) return known;
      const meter = metrics.tool(route.server.name, method, route.primitive === "resources" ? "" : route.name);
      if (method === "tools/call") toolMeters.set(route, meter);
      return meter;
    }

    return {
      log(context) {
        const { clock, client } = context.call;
        const meter = meterOf(context);
        const started = performance.now();
        meter.begin();
        return (outcome) => {
          const ended = outcomeName(outcome);
          const now = performance.now();
          meter.end(ended, (now - started - clock.pausedMs(now)) / 1000, context.record !== undefined);
          metrics.callers.add(client.caller.id, ended);
        };
      },
    };
  },
};
