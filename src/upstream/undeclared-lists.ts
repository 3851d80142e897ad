import { Json } from "../json/json.ts";
import { LISTS, PRIMITIVES, type Primitive } from "../protocol/lists.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { withTimeout } from "../util/timeout.ts";

/** How long a server has for a list that it probably lacks. */
const WAIT_MS = 2000;
const NO_SUCH_LIST: Outcome = { kind: "error", error: Json.of({ code: -32601, message: "Method not found" }) };

function declares(capabilities: Json, primitive: Primitive): boolean {
  const capability = capabilities.get(primitive);
  return capability !== undefined && (capability.isObject || capability.isTrue);
}

function declaresAny(capabilities: Json): boolean {
  return PRIMITIVES.some((primitive) => declares(capabilities, primitive));
}

/** Clients ask for tools whatever a server declares. Capabilities that name no list at all were not filled in. */
export function mayHave(capabilities: Json, primitive: Primitive): boolean {
  return primitive === "tools" || declares(capabilities, primitive) || !declaresAny(capabilities);
}

/** Whether a method asks for a list that the capabilities leave out. */
export function isUndeclaredList(capabilities: Json, method: string): boolean {
  return Object.values(LISTS).some(
    (list) => list.method === method && !("extension" in list) && !declares(capabilities, list.primitive),
  );
}

/** However a server turns down a list that it never declared, it has none. */
export async function undeclaredList(capabilities: Json, method: string, asked: Promise<Outcome>): Promise<Outcome> {
  // A server that declares nothing is there for its tools, so these are waited for, and asked for again after an outage.
  const isLikely = method === LISTS.tools.method && !declaresAny(capabilities);
  const outcome = await (isLikely ? asked : withTimeout(asked, { milliseconds: WAIT_MS, message: false }));
  if (outcome?.kind === "complete") return outcome;
  if (outcome?.kind !== "failed" || !isLikely) return NO_SUCH_LIST;
  return [400, 404, 405, 501].includes(outcome.error.details.status ?? 0) ? NO_SUCH_LIST : outcome;
}
