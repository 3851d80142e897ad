// What a test starts ends with that test; what `beforeAll` starts ends with the file. Tests in a file run one at a time.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const pending: (() => unknown)[] = [];

async function unwindTo(depth: number) {
  const failures: unknown[] = [];
  for (const undo of pending.splice(depth).reverse()) {
    try {
      await undo();
    } catch (failure) {
      failures.push(failure);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, "Cleaning up failed");
}

/** Returns the function that undoes everything deferred from now on, the latest first. */
export function cleanupScope() {
  const depth = pending.length;
  return () => unwindTo(depth);
}

export function defer(undo: () => unknown) {
  pending.push(undo);
}

export function temporaryFolder() {
  const dir = realpathSync.native(mkdtempSync(join(tmpdir(), "manifold-")));
  defer(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}
