import { log } from "../../telemetry/log.ts";
import { firstVariable, otlpVariable } from "../../telemetry/otlp-variables.ts";

const PROTOCOLS = ["http/protobuf", "http/json"] as const;
export type OtlpProtocol = (typeof PROTOCOLS)[number];

/** These variables are often set for other programs too, so one that cannot be followed does not stop the gateway. */
function off(why: string): undefined {
  log.warn(`Tracing is off: ${why}`);
}

/** How to send traces, if the standard variables ask for them. The OpenTelemetry libraries read the other variables. */
export function wantedProtocol(): OtlpProtocol | undefined {
  const exporter = firstVariable("OTEL_TRACES_EXPORTER")?.value.toLowerCase();
  const endpoint = otlpVariable("TRACES", "ENDPOINT");
  if (firstVariable("OTEL_SDK_DISABLED")?.value.toLowerCase() === "true" || exporter === "none") return undefined;
  if (!endpoint && !exporter) return undefined;
  if (exporter && !exporter.split(/\s*,\s*/).includes("otlp")) {
    return off(`OTEL_TRACES_EXPORTER is "${exporter}", and only otlp is supported.`);
  }
  // The library would fall back to localhost. The value is not quoted, because a URL can hold a password.
  if (endpoint && !/^https?:$/.test(URL.parse(endpoint.value)?.protocol ?? "")) {
    return off(`${endpoint.name} must be a URL that begins with http:// or https://.`);
  }
  const protocol = otlpVariable("TRACES", "PROTOCOL");
  if (!protocol) return "http/protobuf";
  return (
    PROTOCOLS.find((known) => known === protocol.value.toLowerCase()) ??
    off(
      `${protocol.name} is "${protocol.value}", which is not supported. ` +
        "Use http/protobuf or http/json, and the collector's HTTP port (usually 4318).",
    )
  );
}
