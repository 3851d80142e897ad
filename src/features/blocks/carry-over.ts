import { hash } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { FeatureContext } from "../../gateway/feature.ts";
import { messageOf } from "../../protocol/errors.ts";
import { writeStateFile } from "../../state/files.ts";
import { FileRecords } from "../../state/records/files.ts";
import { log } from "../../telemetry/log.ts";
import { unlessMissing } from "../../util/line-files.ts";
import { type BlockList, NO_BLOCKS, parseBlocks, replaceBlocks, storedBlocks, withBlocksOf } from "./block-list.ts";

/**
 * Keeps blocks in force when a gateway changes its store: from the state folder to Redis, to another Redis, or back.
 * Other configs may share the folder, so its list is only read, and a replica's copy is a file for its config alone.
 */
export class CarryOver {
  private readonly gateway: FeatureContext;

  constructor(gateway: FeatureContext) {
    this.gateway = gateway;
  }

  /** Adds the state folder's blocks to the store in use. Rejects if either cannot be read. */
  async bringIn(): Promise<void> {
    const { store, stateDir } = this.gateway;
    const copy = await this.readCopy();
    if (store) return this.add([copy ?? NO_BLOCKS, parseBlocks(await storedBlocks(new FileRecords(stateDir)))]);
    if (!copy) return;
    await this.add([copy]);
    log.warn("This gateway was a replica. Its blocks hold, but linked accounts, sign-ins and marks stay in Redis.");
    await rm(this.path, { force: true });
  }

  /** Never rejects. */
  async saveCopy(list: BlockList): Promise<void> {
    if (!this.gateway.store) return;
    await writeStateFile(this.path, `${JSON.stringify(list)}\n`).catch((error) =>
      log.warn(`The list of blocked callers cannot be copied to the state folder: ${messageOf(error)}`),
    );
  }

  private async add(others: BlockList[]): Promise<void> {
    const { records } = this.gateway.storage;
    const stored = await storedBlocks(records);
    const before = parseBlocks(stored);
    const list = withBlocksOf(before, others);
    const callers = list.blocks.slice(before.blocks.length).map(({ who }) => who);
    // Lifts are carried too, or a later start would take the folder's old block for one that Redis lacks.
    if (callers.length === 0 && list.lifted.length <= before.lifted.length) return;
    if (!(await replaceBlocks(records, stored, list))) return this.add(others);
    if (callers.length > 0) log.warn("Blocks that the store lacked were taken from the state folder.", { callers });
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
