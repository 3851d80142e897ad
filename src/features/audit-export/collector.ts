import { type Attributes, SeverityNumber } from "@opentelemetry/api";
import { type ExportResult, ExportResultCode, millisToHrTime } from "@opentelemetry/core";
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http";
import type { ReadableLogRecord } from "@opentelemetry/sdk-logs";
import { parseRecord } from "../../audit/parts.ts";
import { IDENTITY } from "../../protocol/eras.ts";
import { agentOptions, logDiagnostics, ownResource } from "../../telemetry/otlp.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { Line } from "./backlog.ts";

/** The exporter's own timeout is for silence, and so never ends an answer that trickles. */
const SEND_MS = 60_000;
const SCOPE = { name: "manifold.audit", version: IDENTITY.version };

/** The collector did not accept a batch. The message holds neither the URL nor the answer, which may quote it. */
export class ExportError extends Error {
  /** Whether the status blames the batch's content or size. */
  readonly refused: boolean;

  constructor(cause: Error & { code?: unknown }) {
    const { code } = cause;
    super(typeof code === "number" ? `The collector answered HTTP ${code}.` : String(code ?? cause.message));
    this.refused = code === 400 || code === 413;
  }
}

/** Sends OTLP logs to one URL. Each method resolves only once the collector has accepted them. */
export class Collector {
  private readonly url: URL;
  private readonly resource = ownResource();
  private readonly signal: AbortSignal;

  constructor(url: string, signal: AbortSignal) {
    logDiagnostics();
    this.url = new URL(url);
    if (this.url.pathname === "/") this.url.pathname = "/v1/logs";
    this.signal = signal;
  }

  send(lines: Line[]): Promise<void> {
    return this.export(
      lines.map(({ file, text }) => {
        const record = parseRecord(text);
        const attributes = {
          "manifold.audit.series": file.series,
          "manifold.audit.part": file.number,
          ...(record && { "manifold.audit.seq": record.seq, "manifold.audit.type": record.type }),
        };
        return this.logRecord(text, attributes, record && Date.parse(record.time));
      }),
    );
  }

  /** Tells the collector of a line that it refuses. */
  sendNotice(text: string): Promise<void> {
    const notice = this.logRecord(text, { "manifold.audit.type": "export_refused" });
    return this.export([{ ...notice, severityNumber: SeverityNumber.ERROR }]);
  }

  private logRecord(body: string, attributes: Attributes, time?: number): ReadableLogRecord {
    const now = Date.now();
    return {
      body,
      attributes,
      hrTime: millisToHrTime(time || now),
      hrTimeObserved: millisToHrTime(now),
      severityNumber: SeverityNumber.INFO,
      resource: this.resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
    };
  }

  /** An exporter cannot be cancelled, so each batch has its own, whose sockets are destroyed by a signal. */
  private async export(records: ReadableLogRecord[]): Promise<void> {
    const { signal } = this;
    signal.throwIfAborted();
    const done = new AbortController();
    const httpAgentOptions = { ...agentOptions("LOGS"), signal: done.signal };
    const exporter = new OTLPLogExporter({ url: this.url.href, httpAgentOptions });
    const answer = new Promise<ExportResult>((resolve) => exporter.export(records, resolve));
    const { code, error } = await withTimeout(answer, { milliseconds: SEND_MS, signal }).finally(() => done.abort());
    if (code !== ExportResultCode.SUCCESS) throw new ExportError(error ?? new Error("The export failed."));
  }
}
