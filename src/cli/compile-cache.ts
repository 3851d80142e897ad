import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { join } from "node:path";

const MONTH = /^\d{4}-\d\d$/;

/**
 * Keeps Node's compile cache in the state folder, if that exists: a mere `--help` must not make it. Node's default is
 * the temporary folder, where another user could leave code.
 */
export function useCompileCache(stateDir: string): void {
  const root = join(stateDir, "compiled");
  // Node never deletes what earlier releases left, so each month starts afresh.
  const month = new Date().toISOString().slice(0, 7);
  const folder = join(root, month);
  try {
    if (!existsSync(folder)) {
      if (!existsSync(stateDir)) return;
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      for (const name of readdirSync(root))
        if (MONTH.test(name) && name < month) rmSync(join(root, name), { recursive: true, force: true });
    }
    enableCompileCache(folder);
  } catch {
    // Without the cache, the command only starts more slowly.
  }
}
