import { renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ChainWatch } from "../../src/admin/chain-watch.ts";
import { AuditLog } from "../../src/audit/log.ts";
import { filesIn, HMAC_KEY, logCall, rewrite } from "../support/audit.ts";
import { defer, temporaryFolder } from "../support/index.ts";

test("the chain gets a verdict though the log grows faster than it is checked", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  defer(() => log.close());
  const write = () => {
    for (let calls = 0; calls < 1000; calls++) logCall(log);
    return log.written();
  };
  await write();
  const watch = new ChainWatch({ dirs: async () => [dir] });
  // Each pause of the check lets in more than a slice.
  let pauses = 0;
  Object.assign(watch, { pause: () => (++pauses < 50 ? write() : undefined) });
  await expect.poll(async () => (await watch.status()).state, { timeout: 20_000 }).toBe("intact");
  expect((await watch.status()).records).toBeGreaterThanOrEqual(1000);
  expect(pauses).toBeLessThan(50);
});

async function watched(hmacKey?: string) {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir, hmacKey });
  defer(() => log.close());
  for (let line = 2; line <= 9; line++) logCall(log, { decision: line === 5 ? "deny" : "allow" });
  await log.written();
  const watch = new ChainWatch({ dirs: async () => [dir], config: "/own.yaml" });
  return { log, file: filesIn(dir)[0] as string, watch, chain: expect.poll(() => watch.status()) };
}

test.each([
  ['"deny"', '"allow"', 5],
  ['"deny"', '"DENY"', 5],
  ['"pid"', '"configPath":"/other.yaml","pid"', 1],
  ['"sha256"', '"sha257"', 1],
])("changing %s to %s in a growing file breaks the chain at line %i", async (was, now, line) => {
  const { log, file, chain } = await watched();
  await chain.toMatchObject({ state: "intact", records: 8, files: 1 });
  logCall(log);
  const written = log.written();
  rewrite(file, (text) => text.replace(was, now));
  await written;
  await chain.toMatchObject({ state: "broken", problems: [expect.stringContaining(`.jsonl:${line} `)] });
});

test("neither a missing log nor one whose key is missing is intact", async () => {
  const { file, watch, chain } = await watched(HMAC_KEY);
  await chain.toMatchObject({ state: "unchecked", problems: [expect.stringContaining("audit.hmacKey")] });
  rmSync(file);
  await watch.status(true);
  await chain.toMatchObject({ state: "empty", records: 0 });
});

test.each<[string, (file: string) => void]>([
  ["deleted", (file) => rmSync(file)],
  ["truncated", (file) => truncateSync(file, statSync(file).size - 100)],
  [
    "replaced",
    (file) => {
      writeFileSync(`${file}.new`, "x\n".repeat(10_000));
      renameSync(`${file}.new`, file);
    },
  ],
])("the verdict on a file that has been %s is not shown again", async (_, change) => {
  const { file, watch, chain } = await watched();
  await chain.toMatchObject({ state: "intact", records: 8 });
  // As after the pass over a large log.
  Object.assign(watch, { restUntil: Number.POSITIVE_INFINITY });
  change(file);
  expect(await watch.status()).not.toMatchObject({ state: "intact", records: 8 });
});
