import * as z from "zod";
import { foldEmail } from "../../config/who.ts";
import type { RecordStore } from "../../state/records/store.ts";

const RECORD = ["blocks", "all"] as const;
const MAX_BLOCKS = 10_000;

const blockList = z.object({
  version: z.literal(1),
  /** Rises with each change, so that an older copy of the store can be told. */
  revision: z.number(),
  blocks: z.array(z.object({ who: z.string(), by: z.string(), since: z.string() })),
  /** The latest blocks to be lifted, and when. A session from before one stays ended. `since` is that of the block. */
  lifted: z.array(z.object({ who: z.string(), at: z.number(), since: z.string().optional() })),
});

export type BlockList = z.output<typeof blockList>;
export type Block = BlockList["blocks"][number];
export const NO_BLOCKS: BlockList = { version: 1, revision: 0, blocks: [], lifted: [] };

/** It is not sealed, since blocking must work while the config and its secrets cannot be read. */
export function storedBlocks(records: RecordStore): Promise<string | undefined> {
  return records.get(...RECORD);
}

export function parseBlocks(stored: string | undefined): BlockList {
  return stored === undefined ? NO_BLOCKS : blockList.parse(JSON.parse(stored));
}

export function replaceBlocks(records: RecordStore, stored: string | undefined, list: BlockList): Promise<boolean> {
  return records.swap(...RECORD, stored, JSON.stringify(list));
}

/** Resolves to whether that changed anything. */
export async function setBlocked(records: RecordStore, who: string, blocked: boolean, by: string): Promise<boolean> {
  for (;;) {
    const stored = await storedBlocks(records);
    const { revision, blocks, lifted } = parseBlocks(stored);
    const current = blocks.find((block) => folded(block.who) === folded(who));
    if ((current !== undefined) === blocked) return false;
    const others = blocks.filter((block) => folded(block.who) !== folded(who));
    if (others.length >= MAX_BLOCKS) throw new Error(`${MAX_BLOCKS} callers are blocked already. Unblock some.`);
    const next = blocked ? [...others, { who, by, since: new Date().toISOString() }] : others;
    const list: BlockList = {
      version: 1,
      revision: Math.max(revision + 1, Date.now()),
      blocks: next,
      lifted: blocked ? lifted : [...lifted, { who, at: Date.now(), since: current?.since }].slice(-MAX_BLOCKS),
    };
    if (await replaceBlocks(records, stored, list)) return true;
  }
}

/** The blocks of `list` that `other` has lifted: those very blocks, not others of the same caller. */
export function blocksLiftedBy(list: BlockList, other: BlockList): Block[] {
  const lifted = new Set(other.lifted.map(({ who, since }) => `${since} ${folded(who)}`));
  return list.blocks.filter(({ who, since }) => lifted.has(`${since} ${folded(who)}`));
}

/** Adds the blocks of `others` that no list has lifted since, and their lifts. It lifts none of the list's own. */
export function withBlocksOf(list: BlockList, others: readonly BlockList[]): BlockList {
  const lifts = [list, ...others].flatMap(({ lifted }) => lifted).sort((one, other) => one.at - other.at);
  const latestLift = new Map(lifts.map((lift) => [folded(lift.who), lift]));
  const blocks = new Map(list.blocks.map((block) => [folded(block.who), block]));
  for (const block of others.flatMap(({ blocks }) => blocks)) {
    const lift = latestLift.get(folded(block.who));
    // The times may come from two hosts' clocks, so they do not decide where the lift names the block.
    const isLifted = lift && (lift.since === block.since || lift.at >= Date.parse(block.since));
    if (!isLifted) blocks.getOrInsert(folded(block.who), block);
  }
  for (const who of blocks.keys()) latestLift.delete(who);
  return {
    version: 1,
    // Not the time: after Redis has lost its data, a running replica's newer list must still win.
    revision: Math.max(list.revision + 1, ...others.map(({ revision }) => revision)),
    blocks: [...blocks.values()],
    lifted: [...latestLift.values()].slice(-MAX_BLOCKS),
  };
}

function folded(who: string): string {
  return who.startsWith("email:") ? foldEmail(who) : who;
}
