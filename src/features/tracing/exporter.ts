import type { Tracer } from "@opentelemetry/api";
import { getNumberFromEnv, getStringFromEnv, setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  type BatchSpanProcessorOptions,
  ParentBasedSampler,
  type Sampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import pTimeout from "p-timeout";
import { IDENTITY } from "../../protocol/eras.ts";
import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { FLUSH_MS, logDiagnostics, ownResource } from "../../telemetry/otlp.ts";
import type { OtlpProtocol } from "./settings.ts";

const COMPLAINT_INTERVAL_MS = 60_000;

/** Sends spans to an OTLP collector, in batches from a bounded queue. Import it only when tracing is wanted. */
export class Tracing {
  readonly tracer: Tracer;
  private readonly provider: TracerProvider;
  private quietUntil = 0;

  constructor(protocol: OtlpProtocol) {
    logDiagnostics();
    setGlobalErrorHandler((error) => this.complain(error));
    // Batches are seconds apart, and a kept connection would outlive `close`.
    const exporter = new (protocol === "http/json" ? JsonExporter : ProtobufExporter)({ keepAlive: false });
    this.provider = new TracerProvider({
      resource: ownResource(),
      sampler: samplerFromEnv(),
      spanProcessors: [new BatchSpanProcessor({ exporter, ...batchingFromEnv() })],
    });
    this.tracer = this.provider.getTracer(IDENTITY.name, IDENTITY.version);
  }

  /** Sends what is queued, unless the collector is too slow. Never rejects. */
  async close(): Promise<void> {
    const message = "The collector did not take them before shutdown.";
    await pTimeout(this.provider.shutdown(), { milliseconds: FLUSH_MS, message }).catch((error) =>
      this.complain(error),
    );
  }

  private complain(error: unknown): void {
    if (performance.now() < this.quietUntil) return;
    this.quietUntil = performance.now() + COMPLAINT_INTERVAL_MS;
    log.warn("Spans could not be sent, and were dropped.", { error: messageOf(error) });
  }
}

/** The trace SDK leaves its standard variables to whoever sets it up. */
function samplerFromEnv(): Sampler {
  const name = getStringFromEnv("OTEL_TRACES_SAMPLER")?.trim().toLowerCase() ?? "parentbased_always_on";
  const root = new Map<string, Sampler>([
    ["always_on", new AlwaysOnSampler()],
    ["always_off", new AlwaysOffSampler()],
    ["traceidratio", new TraceIdRatioBasedSampler(getNumberFromEnv("OTEL_TRACES_SAMPLER_ARG") ?? 1)],
  ]).get(name.replace(/^parentbased_/, ""));
  if (!root) log.warn(`OTEL_TRACES_SAMPLER is "${name}", which is not supported. Using parentbased_always_on.`);
  return root && !name.startsWith("parentbased_")
    ? root
    : new ParentBasedSampler({ root: root ?? new AlwaysOnSampler() });
}

function batchingFromEnv(): Partial<BatchSpanProcessorOptions> {
  return {
    scheduledDelayMillis: getNumberFromEnv("OTEL_BSP_SCHEDULE_DELAY"),
    exportTimeoutMillis: getNumberFromEnv("OTEL_BSP_EXPORT_TIMEOUT"),
    maxQueueSize: getNumberFromEnv("OTEL_BSP_MAX_QUEUE_SIZE"),
    maxExportBatchSize: getNumberFromEnv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
  };
}
