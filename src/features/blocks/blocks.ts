import { isAmong } from "../../config/who.ts";
import type { Caller } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { RecordStore } from "../../state/records/store.ts";
import { log } from "../../telemetry/log.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { type BlockList, NO_BLOCKS, parseBlocks, replaceBlocks, storedBlocks } from "./block-list.ts";
import type { CarryOver } from "./carry-over.ts";

const POLL_MS = 250;

/** Who is blocked, as this process last read it. */
export class Blocks {
  /** Undefined until the store has been read once. Nobody may be let in before that. */
  list: BlockList | undefined;
  /** Called when the list has changed. */
  onChange: (() => void) | undefined;
  /** Whether the last read failed. */
  failing = false;
  readonly records: RecordStore;
  /** The latest callers found to be blocked. Only their tokens tell which emails and groups they have. */
  readonly refused = new RecentMap<Caller>(200);
  private stored: string | undefined;
  private verdicts = new WeakMap<Caller, boolean>();
  private reading: Promise<void> = Promise.resolve();
  private readonly carryOver: CarryOver | undefined;

  constructor(records: RecordStore, carryOver: CarryOver | undefined) {
    this.carryOver = carryOver;
    this.records = records;
  }

  has(caller: Caller): boolean {
    const { blocks } = this.list ?? NO_BLOCKS;
    if (blocks.length === 0) return false;
    const blocked = this.verdicts.getOrInsertComputed(caller, () =>
      isAmong(
        caller,
        blocks.map(({ who }) => who),
      ),
    );
    if (blocked) this.refused.set(caller.id, caller);
    return blocked;
  }

  hadSince(caller: Caller, time: number): boolean {
    return (this.list ?? NO_BLOCKS).lifted.some(({ who, at }) => at > time && isAmong(caller, [who]));
  }

  /** Reads the store now, and then several times a second, since another process may write it. */
  async follow(closing: AbortSignal): Promise<void> {
    await this.refresh();
    if (!closing.aborted) setTimeout(() => void this.follow(closing), POLL_MS).unref();
  }

  /** Never rejects: while the store cannot be read, the last list holds. */
  refresh(): Promise<void> {
    this.reading = this.reading
      .then(() => this.read())
      .then(() => {
        this.failing = false;
      })
      .catch((error) => {
        if (!this.failing) log.error(`The list of blocked callers cannot be read: ${messageOf(error)}`);
        this.failing = true;
      });
    return this.reading;
  }

  private async read(): Promise<void> {
    if (!this.list) await this.carryOver?.bringIn();
    const stored = await storedBlocks(this.records);
    if (this.list && stored === this.stored) return;
    const list = parseBlocks(stored);
    // A store that was emptied, or restored from an old copy, must unblock nobody.
    if (this.list && list.revision < this.list.revision)
      return void (await replaceBlocks(this.records, stored, this.list));
    this.stored = stored;
    this.list = list;
    this.verdicts = new WeakMap();
    this.onChange?.();
    await this.carryOver?.saveCopy(list);
  }
}
