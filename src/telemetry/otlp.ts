// What the exporters of spans and of audit records share.
import { readFileSync } from "node:fs";
import type { AgentOptions } from "node:https";
import { DiagLogLevel, diag } from "@opentelemetry/api";
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { proxiesIn } from "../config/proxy.ts";
import { excerpt } from "../json/strings.ts";
import { IDENTITY } from "../protocol/eras.ts";
import { log } from "./log.ts";
import { otlpVariable } from "./otlp-variables.ts";

/** Editors kill a server that takes more than a few seconds to leave. */
export const FLUSH_MS = 1500;

/** Puts the libraries' warnings in our log. A partial success is reported in no other way. */
export function logDiagnostics(): void {
  // The logger is global, and a program that embeds the gateway may have set its own.
  if (Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1"))?.diag) return;
  const warn = (...parts: unknown[]): void =>
    log.warn(`OpenTelemetry: ${excerpt(parts.filter((part) => typeof part === "string").join(" "), 500)}`);
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);
}

export function ownResource(): Resource {
  return defaultResource()
    .merge(resourceFromAttributes({ "service.name": IDENTITY.name, "service.version": IDENTITY.version }))
    .merge(detectResources({ detectors: [envDetector] }));
}

/** An exporter that is given any agent option no longer reads the variables for certificates, so they are read here. */
export function agentOptions(signal: "TRACES" | "LOGS"): AgentOptions {
  const file = (setting: string): Buffer | undefined => {
    const path = otlpVariable(signal, setting)?.value;
    return path ? readFileSync(path) : undefined;
  };
  const { httpProxy, httpsProxy, noProxy } = proxiesIn(process.env);
  return {
    // Batches are seconds apart, and a kept connection would outlive the gateway.
    keepAlive: false,
    proxyEnv: { HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy, NO_PROXY: noProxy },
    ca: file("CERTIFICATE"),
    cert: file("CLIENT_CERTIFICATE"),
    key: file("CLIENT_KEY"),
  };
}
