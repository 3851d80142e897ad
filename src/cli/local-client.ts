import { once } from "node:events";
import type { OwnProcess } from "../admin/own-process.ts";
import { UsageError } from "../config/error.ts";
import { locateConfig } from "../config/locate.ts";
import { callerNames } from "../config/schema/who.ts";
import type { Config } from "../config/types.ts";
import { callerNamed } from "../config/who.ts";
import { explained } from "../downstream/failures.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Json } from "../json/json.ts";
import { Call } from "../protocol/call.ts";
import { NO_CAPABILITIES } from "../protocol/capabilities.ts";
import { type Client, LOCAL_CALLER } from "../protocol/client.ts";
import { GatewayError } from "../protocol/errors.ts";
import { failed, type Outcome } from "../protocol/outcome.ts";
import { loadConfig } from "../runtime/config.ts";
import { setLogLevel } from "../telemetry/log.ts";
import { createRuntime, stopRequested } from "./lifecycle.ts";
import type { Options } from "./output.ts";
import { printLogPlainly } from "./warnings.ts";

export const CLIENT: Client = {
  caller: LOCAL_CALLER,
  name: "manifold-cli",
  capabilities: NO_CAPABILITIES,
  session: "",
  logLevel: undefined,
  wantsLog: () => false,
  notify() {},
};

export interface ImpersonatingOptions extends Options {
  as?: string;
}

/** A client to ask questions about. Calls are only ever made as `local`, so that the audit log says who made them. */
export function clientAs({ as = "local" }: ImpersonatingOptions, { config }: Gateway): Client {
  const { data: names, error } = callerNames.safeParse(as);
  if (error) throw new UsageError(`--as ${error.issues[0]?.message}`);
  return { ...CLIENT, caller: callerNamed(names, config.auth) };
}

/** For commands that report servers' failures themselves. The log would also show those that a retry overcame. */
export function silenceLog(): void {
  if (!process.env.MANIFOLD_LOG) setLogLevel("silent");
}

/** From now on, the first request to stop aborts this signal in place of ending the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  void stopRequested().then(() => controller.abort(new GatewayError("cancelled", "Interrupted.")));
  return controller.signal;
}

/** Runs a gateway for the length of one command. Once `interrupted`, its servers fail because they are being stopped. */
export async function withGateway<T>(
  options: Options,
  use: (gateway: Gateway, own: OwnProcess, interrupted: AbortSignal) => Promise<T>,
): Promise<T> {
  printLogPlainly();
  const config = forCommand(loadConfig(locateConfig(options.config, { workingFolder: true })));
  const runtime = await createRuntime(config, { inspecting: true });
  const own = await runtime.forCommand();
  const { gateway } = own;
  try {
    const interrupted = interruption();
    const stopped = once(interrupted, "abort").then(() => Promise.reject(interrupted.reason));
    return await Promise.race([use(gateway, own, interrupted), stopped]);
  } finally {
    await runtime.close();
  }
}

/** Sends a request by the same path as a client's: policy, audit and timeouts all apply. Throws once `interrupted`. */
export async function send(
  gateway: Gateway,
  method: string,
  params: Json,
  client: Client,
  interrupted?: AbortSignal,
): Promise<Outcome> {
  const call = new Call(client, method, params, client, { size: params.size });
  interrupted?.addEventListener("abort", () => call.abort(interrupted.reason));
  const outcome = await gateway.handle(call);
  interrupted?.throwIfAborted();
  return outcome.kind === "failed" ? failed(explained(call, outcome.error)) : outcome;
}

/** A command cannot be told of later arrivals, so it starts only what it needs and waits for that in full. */
function forCommand(config: Config): Config {
  const servers = config.servers.map((server) => ({ ...server, start: "lazy" as const, required: false }));
  const firstList = Math.max(config.limits.firstList ?? 0, ...servers.map(({ startTimeout }) => startTimeout));
  return { ...config, servers, limits: { ...config.limits, firstList } };
}
