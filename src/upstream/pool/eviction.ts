import { GatewayError } from "../../protocol/errors.ts";
import { Tally } from "../../util/tally.ts";
import type { PoolContext } from "./context.ts";
import type { Instance, InstanceOwner } from "./instance.ts";

/** Makes room for an instance's process if it can. Returns the refusal otherwise. */
export function admit(context: PoolContext, instance: Instance): GatewayError | undefined {
  if (context.mode === "serve" && limitRefusal(context, instance.server))
    instanceToEvict(context.processes, instance)?.stopForNow();
  return limitRefusal(context, instance.server);
}

/** The error if `limits.instances` allows no further process. */
export function limitRefusal({ limits, processes }: PoolContext, server: InstanceOwner): GatewayError | undefined {
  if (!server.connector.runsProcess || processes.size < limits.instances) return undefined;
  const full = `limits.instances (${limits.instances}) processes are running already. Try again later.`;
  const message = `Server "${server.config.name}" cannot be started for you: ${full}`;
  return new GatewayError("over_limit", message, { cause: "limit" });
}

/**
 * The instance to stop so that `wanted` can start when `limits.instances` is reached: the longest unused of those whose
 * callers have left, or else of a caller that holds more than half of them.
 */
function instanceToEvict(running: ReadonlySet<Instance>, wanted: Instance): Instance | undefined {
  const oldestFirst = [...running].sort((a, b) => a.usedAt - b.usedAt);
  const abandoned = oldestFirst.filter((each) => !isWorking(each) && !each.attended && !each.server.config.required);
  // A shared instance holds the state of many callers.
  if (abandoned[0]) return abandoned.find(({ callerId }) => callerId) ?? abandoned[0];
  const held = new Tally();
  for (const { callerId } of running) if (callerId) held.add(callerId, 1);
  // Without the margin, two callers would take one instance from each other for ever.
  const fairShare = Math.max(running.size / 2, held.of(wanted.callerId) + 1);
  const surplus = oldestFirst.filter(({ callerId }) => held.of(callerId) > fairShare);
  return surplus.find((each) => !isWorking(each)) ?? surplus[0];
}

function isWorking({ busy, supervisor }: Instance): boolean {
  return busy || supervisor.isStarting;
}
