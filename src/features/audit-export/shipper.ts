import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.ts";
import { ifLockIsFree } from "../../state/files.ts";
import { log } from "../../telemetry/log.ts";
import { FLUSH_MS } from "../../telemetry/otlp.ts";
import { Timeout } from "../../util/timeout.ts";
import { Backlog, type Line, readBatch } from "./backlog.ts";
import { Collector, ExportError } from "./collector.ts";
import { type Owner, writeCursor } from "./cursor.ts";

const POLL_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const BATCH_RECORDS = 512;
/** Long enough for another window's last batch, when several close together. */
const LOCK_RETRIES = { retries: 5, minTimeout: 20, maxTimeout: 200 };

/** Moves one config's audit records from the files to its collector. Processes that share the folder take turns. */
export class Shipper {
  private readonly backlog: Backlog;
  private readonly closing = new AbortController();
  private target: { url: string; stop: AbortController } | undefined;
  private running = Promise.resolve();
  private batchRecords = BATCH_RECORDS;
  private failures = 0;
  private refused = 0;

  constructor(dir: string, owner: Owner) {
    this.backlog = new Backlog(dir, owner);
  }

  /** A batch that is on its way to an earlier URL is given up, and goes to the new one. */
  configure(url: string | undefined): void {
    if (url === this.target?.url) return;
    this.target?.stop.abort();
    this.target = undefined;
    if (!url) return;
    const stop = new AbortController();
    this.target = { url, stop };
    this.running = this.running.then(() => this.run(new Collector(url, stop.signal), stop.signal));
  }

  /** Makes a brief last attempt. What is left stays in the files for the next process. */
  async close(): Promise<void> {
    this.closing.abort();
    const timeout = new Timeout(() => this.configure(undefined), FLUSH_MS);
    await this.running;
    timeout.clear();
  }

  async status(): Promise<{ bytes: number; failing: boolean; refused: number } | undefined> {
    if (!this.target) return undefined;
    const { bytes } = await this.backlog.scan().catch(() => ({ bytes: Number.NaN }));
    return { bytes, failing: this.failures > 0, refused: this.refused };
  }

  private async run(collector: Collector, stop: AbortSignal): Promise<void> {
    const wake = AbortSignal.any([stop, this.closing.signal]);
    this.failures = 0;
    for (let last = false; !last && !stop.aborted;) {
      last = this.closing.signal.aborted;
      try {
        await this.ship(collector);
        if (this.failures > 0) log.info("Audit records are being shipped again.");
        this.failures = 0;
      } catch (error) {
        if (!stop.aborted && this.failures++ === 0) {
          const message = "Audit records cannot be shipped to audit.otlp. They stay on disk, and will be sent later.";
          log.warn(message, { error: messageOf(error) });
        }
      }
      const pause = Math.min(POLL_MS * 2 ** Math.max(0, this.failures - 1), LONGEST_PAUSE_MS);
      await sleep(pause, undefined, { signal: wake, ref: false }).catch(() => {});
    }
  }

  /** Ships what is in the files now, unless another process is doing so. */
  private async ship(collector: Collector): Promise<void> {
    const { backlog } = this;
    if ((await backlog.scan()).bytes === 0) return;
    await ifLockIsFree(backlog.cursor, { retries: LOCK_RETRIES }, async (lost) => {
      // The cursor may have moved before the lock was ours.
      const { pending, offsets } = await backlog.scan();
      while (!lost.aborted) {
        const batch = await readBatch(pending, offsets, this.batchRecords);
        if (batch.length === 0) break;
        const accepted = await this.deliver(collector, batch);
        if (!accepted || lost.aborted) continue;
        for (const { file, next } of batch) offsets[file.name] = next;
        await writeCursor(backlog.cursor, offsets);
      }
    });
  }

  /** Returns false if a smaller batch must be tried. Throws if the collector takes nothing. */
  private async deliver(collector: Collector, batch: Line[]): Promise<boolean> {
    if (!(await refusalOf(collector.send(batch)))) {
      this.batchRecords = Math.min(Math.ceil(this.batchRecords * 1.25), BATCH_RECORDS);
      return true;
    }
    if (batch.length > this.batchRecords) {
      // A slice with damaged bytes, which the cursor can only pass as a whole.
      for (const line of batch) await this.deliver(collector, [line]);
    } else if (batch.length > 1) {
      this.batchRecords = batch.length >> 1;
      return false;
    } else await this.passOver(collector, batch[0] as Line);
    return true;
  }

  /** One record must not block the rest. It is only to blame if the collector takes a notice, and refuses it again. */
  private async passOver(collector: Collector, line: Line): Promise<void> {
    const notice = `The collector refused the audit record that ends at byte ${line.next} of ${line.file.name}.`;
    await collector.sendNotice(notice);
    const refusal = await refusalOf(collector.send([line]));
    if (!refusal) return;
    this.refused++;
    log.error(`${notice} It is only in that file.`, { error: refusal.message });
  }
}

function refusalOf(sending: Promise<void>): Promise<ExportError | undefined> {
  return sending.then(
    () => undefined,
    (error) => {
      if (error instanceof ExportError && error.refused) return error;
      throw error;
    },
  );
}
