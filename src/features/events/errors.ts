import { Json } from "../../json/json.ts";
import { excerpt } from "../../json/strings.ts";
import type { GatewayError } from "../../protocol/errors.ts";

const NOT_FOUND = -32023;
const FORBIDDEN = -32024;
const UNSUPPORTED = -32026;

/** A refusal under the extension's own code, by which a client knows to give up. Nothing for what is worth a retry. */
export function asEventsError({ kind, message, details: { data } }: GatewayError, exposed: string): Json | undefined {
  if (kind === "unknown_name")
    return Json.of({ code: NOT_FOUND, message: `Unknown event type: ${excerpt(exposed)}`, data: { kind: "event" } });
  if (kind !== "denied") return undefined;
  const isAboutMode = typeof data === "object" && data !== null && "feature" in data;
  return Json.of({ code: isAboutMode ? UNSUPPORTED : FORBIDDEN, message, data });
}
