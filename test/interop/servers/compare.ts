// Sends the same requests to a server and to a gateway in front of it, and expects the same outcomes.
import { expect } from "vitest";
import type { HttpGateway } from "../../support/index.ts";
import { type Entry, type Era, Observer, type Outcome, type Request } from "./clients.ts";

/** The server's key in the gateway's config. */
export const SERVER = "real";

/** `shows` is a piece of the direct outcome's JSON, so that two like failures do not pass for agreement. */
export type Probe = Request & { shows: string };

export const tool = (name: string, args: object, shows: string) =>
  ({ method: "tools/call", name, arguments: args, shows }) satisfies Probe;
export const prompt = (name: string, args: object, shows: string): Probe => ({
  method: "prompts/get",
  name,
  arguments: args,
  shows,
});
export const resource = (uri: string, shows: string): Probe => ({ method: "resources/read", uri, shows });

const prefixed = <T extends object>(item: T): T =>
  "name" in item ? { ...item, name: `${SERVER}__${item.name}` } : item;

/** Applies the differences that docs/internals/protocol.md promises. There may be no others. */
function expectedThroughGateway(direct: Outcome, translated: boolean): Outcome {
  const outcome = structuredClone(direct);
  const { result = {}, questions } = outcome;
  for (const key of ["tools", "prompts"]) if (Array.isArray(result[key])) result[key] = result[key].map(prefixed);
  for (const question of questions) {
    question.message = `[${SERVER}] ${question.message}`;
    question._meta = { ...(question._meta as object), "manifold/server": SERVER };
  }
  if (translated && result.contents) Object.assign(result, { ttlMs: 0, cacheScope: "private" });
  return outcome;
}

/** Legacy revisions have no cache hints, though the Go SDK sends them in every era. */
function withoutCacheHints(outcome: Outcome): Outcome {
  if (!outcome.result) return outcome;
  const { ttlMs: _, cacheScope: __, ...result } = outcome.result;
  return { ...outcome, result };
}

interface Pairing {
  era: Era;
  entry: Entry;
  gateway: HttpGateway;
  negotiation: "auto" | "legacy";
}

/** `probes` is told the era of the direct connection. */
export async function expectSameOutcomes(
  { era, entry, gateway, negotiation }: Pairing,
  probes: (direct: Era) => Probe[],
) {
  const [direct, relayed] = await Promise.all([
    Observer.direct(era, entry, negotiation),
    Observer.throughGateway(era, gateway),
  ]);
  const comparable = era === "legacy" ? withoutCacheHints : (outcome: Outcome) => outcome;
  for (const { shows, ...request } of probes(direct.era)) {
    const label = JSON.stringify(request).slice(0, 100);
    const outcome = await direct.send(request);
    expect.soft(JSON.stringify(outcome), `directly, ${label}`).toContain(shows);
    const expected = expectedThroughGateway(outcome, era !== direct.era);
    expect.soft(comparable(await relayed.send(prefixed(request))), label).toEqual(comparable(expected));
  }
}
