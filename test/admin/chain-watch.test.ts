import { expect, test } from "vitest";
import { ChainWatch } from "../../src/admin/chain-watch.ts";
import { AuditLog } from "../../src/audit/log.ts";
import { logCall } from "../support/audit.ts";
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
