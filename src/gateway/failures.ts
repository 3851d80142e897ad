import { JsonError } from "../json/error.ts";
import { excerpt } from "../json/strings.ts";
import type { Verdict } from "../policy/subject.ts";
import { GatewayError } from "../protocol/errors.ts";
import type { Primitive } from "../protocol/lists.ts";
import { type Failed, failed } from "../protocol/outcome.ts";
import { log } from "../telemetry/log.ts";

/** What was thrown, as the failure of one request. Anything but a `GatewayError` or a limit is a bug, and is logged as one. */
export function failureOf(thrown: unknown): Failed {
  if (thrown instanceof GatewayError) return failed(thrown);
  if (thrown instanceof JsonError && thrown.kind === "rule")
    return failed(new GatewayError("over_limit", thrown.message));
  log.error("A request failed because of a bug in the gateway.", {
    stack: thrown instanceof Error ? thrown.stack : String(thrown),
  });
  return failed(new GatewayError("internal", "The gateway failed to handle the request. Its log says why."));
}

/** The denial of a call that needed consent. `note` is for the audit log. */
export function consentDenied({ reason }: Verdict, note: string, message: string): GatewayError {
  return new GatewayError("denied", message, { reason: `${reason} (${note})` });
}

/** The same answer for what does not exist and for what is hidden, so that a caller cannot tell them apart. */
export function notFound(primitive: Primitive, exposed: string, reason: string): GatewayError {
  const name = excerpt(exposed);
  if (primitive === "resources") {
    return new GatewayError("unknown_resource", `Resource not found: ${name}`, {
      reason,
      data: { uri: excerpt(exposed, 2048) },
    });
  }
  return new GatewayError("unknown_name", `Unknown ${primitive === "tools" ? "tool" : "prompt"}: ${name}`, { reason });
}
