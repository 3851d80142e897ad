// Lists servers as clients will, so that a client's launch finds the lists cached and starts nothing.
import { addAbortListener } from "node:events";
import type { Config } from "../config/types.ts";
import { NO_CAPABILITIES } from "../protocol/capabilities.ts";
import { GatewayError } from "../protocol/errors.ts";
import { LIST_KINDS } from "../protocol/lists.ts";
import { Runtime } from "../runtime/runtime.ts";
import type { Survey, SurveyOptions } from "../upstream/pool/inspection.ts";
import { capabilitiesOfClient, knownClients } from "./clients/handshakes.ts";

export interface FillOptions extends Pick<SurveyOptions, "probe"> {
  /** Names from the table of clients. By default, those that have a file on this machine. */
  clients?: readonly string[];
  /** By default, all that are enabled. */
  servers?: readonly string[];
  /** Aborting it stops the servers, and rejects. */
  signal?: AbortSignal;
  /** Hears of each server as soon as it is done. */
  onResult?: (result: FillResult) => void;
}

/** `tools` has the server's own names, before any filter, for any of the clients. `message` says what to do. */
export type FillResult = { server: string } & (
  | { outcome: "up"; tools: string[] }
  | { outcome: "failed" | "login"; message: string }
);

/** Starts each server as each client would, reads all its lists, and stops it. One result a server, in the config's order. */
export async function fillCache(config: Config, options: FillOptions = {}): Promise<FillResult[]> {
  const { clients = knownClients(), servers, signal = new AbortController().signal, onResult, probe } = options;
  const capabilities = clients.length > 0 ? clients.map(capabilitiesOfClient) : [NO_CAPABILITIES];
  const surveyed = { kinds: LIST_KINDS, signal, clients: capabilities, names: servers, probe };
  return withSurvey(config, surveyed, async (survey) => {
    const result = await resultOf(survey);
    signal.throwIfAborted();
    onResult?.(result);
    return result;
  });
}

/** Runs a gateway for the length of one survey, and hands each server's part to `read`. */
export async function withSurvey<T>(
  config: Config,
  { kinds, signal, stateDir, ...only }: SurveyOptions & { stateDir?: string },
  read: (survey: Survey) => Promise<T>,
): Promise<T[]> {
  await using runtime = await Runtime.create(config, { stateDir }, { inspecting: true });
  const { gateway } = await runtime.forCommand();
  using _listener = addAbortListener(signal, () => void runtime.close({ force: true }));
  return await Promise.all(gateway.operator.survey(kinds, signal, only).map(read));
}

async function resultOf({ server: { name: server }, listings }: Survey): Promise<FillResult> {
  try {
    const names = (await listings).flatMap(({ tools }) => tools.flatMap((tool) => tool.get("name")?.string ?? []));
    return { server, outcome: "up", tools: [...new Set(names)] };
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    return { server, outcome: error.details.cause === "login" ? "login" : "failed", message: error.withDiagnosis };
  }
}
