import { hash } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { FeatureContext } from "../../gateway/feature.ts";
import { messageOf } from "../../protocol/errors.ts";
import { writeStateFile } from "../../state/files.ts";
import { FileRecords } from "../../state/records/files.ts";
import { log } from "../../telemetry/log.ts";
import { unlessMissing } from "../../util/line-files.ts";
import {
  type BlockList,
  blocksLiftedBy,
  NO_BLOCKS,
  parseBlocks,
  replaceBlocks,
  storedBlocks,
  withBlocksOf,
} from "./block-list.ts";

/**
 * Keeps blocks in force when a gateway changes its store: from the state folder to Redis, to another Redis, or back.
 * Other configs may share the folder, so its list is only read, and a replica's copy is a file for its config alone.
 */
export class CarryOver {
  private readonly gateway: FeatureContext;

  constructor(gateway: FeatureContext) {
    this.gateway = gateway;
  }

  /** Adds the state folder's blocks to the store in use. Rejects if the store or the folder's own list fails. */
  async bringIn(): Promise<void> {
    const { store, stateDir } = this.gateway;
    const copy = await this.readCopy();
    if (!store && !copy) return;
    const folder = parseBlocks(await storedBlocks(new FileRecords(stateDir)));
    // Redis may hold blocks from an old backup, or from the copy of a replica that was down when they were lifted.
    if (store) return this.merge([copy ?? NO_BLOCKS, folder], copy);
    if (copy) await this.leaveRedis(copy, folder);
  }

  /** Never rejects. */
  async saveCopy(list: BlockList): Promise<void> {
    if (!this.gateway.store) return;
    await writeStateFile(this.path, `${JSON.stringify(list)}\n`).catch((error) =>
      log.warn(`The list of blocked callers cannot be copied to the state folder: ${messageOf(error)}`),
    );
  }

  private async leaveRedis(copy: BlockList, folder: BlockList): Promise<void> {
    await this.merge([copy]);
    log.warn("This gateway was a replica. Its blocks hold, but linked accounts, sign-ins and marks stay in Redis.");
    const callers = blocksLiftedBy(folder, copy).map(({ who }) => who);
    if (callers.length > 0)
      log.warn('Blocks that were lifted in Redis still hold in the state folder. "manifold unblock" lifts them.', {
        callers,
      });
    // A copy that stays does no harm: it brings back no block that is lifted from now on.
    await rm(this.path, { force: true }).catch((error) =>
      log.warn(`The copy of its blocks cannot be deleted: ${messageOf(error)}`),
    );
  }

  /** Adds the blocks of `others` to the store, and takes from it those that `lifter` has lifted. */
  private async merge(others: BlockList[], lifter = NO_BLOCKS): Promise<void> {
    const { records } = this.gateway.storage;
    const stored = await storedBlocks(records);
    const before = parseBlocks(stored);
    const stale = new Set(blocksLiftedBy(before, lifter));
    const kept = before.blocks.filter((block) => !stale.has(block));
    const list = withBlocksOf({ ...before, blocks: kept }, others);
    const callers = list.blocks.slice(kept.length).map(({ who }) => who);
    // Lifts are carried too, or a later start would take the folder's old block for one that Redis lacks.
    const knownLifts = new Set(before.lifted.map(({ who, at }) => `${at} ${who}`));
    const hasNewLifts = list.lifted.some(({ who, at }) => !knownLifts.has(`${at} ${who}`));
    if (callers.length === 0 && stale.size === 0 && !hasNewLifts) return;
    if (!(await replaceBlocks(records, stored, list))) return this.merge(others, lifter);
    if (callers.length > 0) log.warn("Blocks that the store lacked were taken from the state folder.", { callers });
    if (stale.size > 0)
      log.warn("Blocks that had been lifted were removed from Redis.", { callers: [...stale].map(({ who }) => who) });
  }

  private async readCopy(): Promise<BlockList | undefined> {
    try {
      const text = await readFile(this.path, "utf8").catch(unlessMissing);
      return text === undefined ? undefined : parseBlocks(text);
    } catch {
      // A power failure can leave it empty, which must not keep a replica from serving.
      log.warn(`${this.path} cannot be read, or was written by a later release. Its blocks are not carried over.`);
      return undefined;
    }
  }

  private get path(): string {
    const { stateDir, config } = this.gateway;
    return join(stateDir, "blocks", `${hash("sha256", config.path).slice(0, 32)}.json`);
  }
}
