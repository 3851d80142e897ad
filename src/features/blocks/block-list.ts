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
  /** The latest blocks to be lifted, and when. A session from before one stays ended. */
  lifted: z.array(z.object({ who: z.string(), at: z.number() })),
});

export type BlockList = z.output<typeof blockList>;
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
    const others = blocks.filter((block) => folded(block.who) !== folded(who));
    if (others.length < blocks.length === blocked) return false;
    if (others.length >= MAX_BLOCKS) throw new Error(`${MAX_BLOCKS} callers are blocked already. Unblock some.`);
    const next = blocked ? [...others, { who, by, since: new Date().toISOString() }] : others;
    const list: BlockList = {
      version: 1,
      revision: Math.max(revision + 1, Date.now()),
      blocks: next,
      lifted: blocked ? lifted : [...lifted, { who, at: Date.now() }].slice(-MAX_BLOCKS),
    };
    if (await replaceBlocks(records, stored, list)) return true;
  }
}

/** Adds, at the end, the blocks of `others` that no list has lifted since. It lifts none of the list's own. */
export function withBlocksOf(list: BlockList, others: readonly BlockList[]): BlockList {
  const lifts = [list, ...others].flatMap(({ lifted }) => lifted).sort((one, other) => one.at - other.at);
  const latestLift = new Map(lifts.map((lift) => [folded(lift.who), lift]));
  const blocks = new Map(list.blocks.map((block) => [folded(block.who), block]));
  for (const block of others.flatMap(({ blocks }) => blocks)) {
    const who = folded(block.who);
    if ((latestLift.get(who)?.at ?? 0) < Date.parse(block.since)) blocks.getOrInsert(who, block);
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
