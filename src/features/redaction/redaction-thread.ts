import { once } from "node:events";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import { type Json, TRUSTED } from "../../json/json.ts";
import { copiedInSlices, inTurns, scannedInSlices } from "../../json/pieces.ts";
import type { RedactionSettings } from "./redactor.ts";

/** `.js` in the bundle, `.ts` when Node runs the source. */
const PROGRAM = new URL(`redaction-worker${extname(import.meta.filename)}`, import.meta.url);
/** Redaction makes much garbage and keeps none, so the default would only take more memory. */
const YOUNG_HEAP_MB = 6;
const IDLE_MS = 60_000;
/** With this much waiting, the main thread redacts the next result itself, which slows the servers that send them. */
const MAX_WAITING_BYTES = 64 * 1024 * 1024;

/**
 * Redacts large results, one at a time, while other calls run. That cannot be done in slices, since a secret could
 * straddle any cut in a string. The thread exists only while there is such work.
 */
export class RedactionThread {
  /** Resolves once every result that it has taken so far is done. */
  private finished: Promise<void> = Promise.resolve();
  private running: { worker: Worker; settings: RedactionSettings } | undefined;
  private idle: NodeJS.Timeout | undefined;
  private waitingBytes = 0;

  get isFull(): boolean {
    return this.waitingBytes >= MAX_WAITING_BYTES;
  }

  redact(result: Json, settings: RedactionSettings): Promise<Json> {
    const { size } = result;
    this.waitingBytes += size;
    const redacted = this.finished.then(() => this.redactNow(result, settings));
    this.finished = redacted
      .then(
        () => this.stopWhenIdle(),
        () => this.stop(),
      )
      .then(() => {
        this.waitingBytes -= size;
      });
    return redacted;
  }

  private async redactNow(result: Json, settings: RedactionSettings): Promise<Json> {
    clearTimeout(this.idle);
    const copy = await inTurns(copiedInSlices(result));
    if (this.running?.settings !== settings) void this.stop();
    this.running ??= {
      worker: new Worker(PROGRAM, {
        workerData: settings,
        resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
      }),
      settings,
    };
    const { worker } = this.running;
    worker.ref();
    worker.postMessage(copy, [copy]);
    const [answer]: (ArrayBuffer | undefined)[] = await once(worker, "message");
    return answer ? inTurns(scannedInSlices(Buffer.from(answer), TRUSTED)) : result;
  }

  private stopWhenIdle(): void {
    this.running?.worker.unref();
    this.idle = setTimeout(() => this.stop(), IDLE_MS).unref();
  }

  async stop(): Promise<void> {
    clearTimeout(this.idle);
    const worker = this.running?.worker;
    this.running = undefined;
    await worker?.terminate();
  }
}
