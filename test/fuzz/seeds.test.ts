import { expect, test } from "vitest";
import { loadTarget, TARGETS } from "./target.ts";

test.each(TARGETS)("the %s fuzz target holds for its seeds and past findings", async (name) => {
  const { fuzz, seeds } = await loadTarget(name);
  expect(seeds.length).toBeGreaterThan(0);
  for (const seed of seeds) await expect((async () => fuzz(seed))(), seed.toString()).resolves.toBeUndefined();
});
