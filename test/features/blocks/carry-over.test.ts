import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NO_BLOCKS, parseBlocks, storedBlocks, withBlocksOf } from "../../../src/features/blocks/block-list.ts";
import { CarryOver } from "../../../src/features/blocks/carry-over.ts";
import type { FeatureContext } from "../../../src/gateway/feature.ts";
import { FileRecords } from "../../../src/state/records/files.ts";
import { temporaryFolder } from "../../support/index.ts";

const block = { who: "key:ann", by: "operator", since: "2027-01-01T00:00:00.000Z" };
const copy = { ...NO_BLOCKS, blocks: [block] };

test("a block that a host with a slow clock has lifted is not carried over", () => {
  const lifted = [{ who: block.who, at: Date.parse(block.since) - 60_000, since: block.since }];
  expect(withBlocksOf({ ...NO_BLOCKS, lifted }, [copy]).blocks).toEqual([]);
});

test("a copy that cannot be deleted does not keep a former replica from serving", async () => {
  const stateDir = temporaryFolder();
  const records = new FileRecords(stateDir);
  const gateway = { stateDir, config: { path: "/gateway.yaml" }, storage: { records } } as unknown as FeatureContext;
  await new CarryOver({ ...gateway, store: {} } as FeatureContext).saveCopy(copy);
  const path = join(stateDir, "blocks", readdirSync(join(stateDir, "blocks"))[0] ?? "");
  const swap = records.swap.bind(records);
  // Once the copy has been read, a folder takes its place: permissions would not stop root.
  records.swap = (...args) => {
    rmSync(path);
    mkdirSync(path);
    return swap(...args);
  };
  await new CarryOver(gateway).bringIn();
  expect(parseBlocks(await storedBlocks(records)).blocks).toEqual([block]);
});
