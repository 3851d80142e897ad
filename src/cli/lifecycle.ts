// What the commands add to a gateway: all that concerns the whole process, which an embedded gateway leaves alone.

import type { Config } from "../config/types.ts";
import { failureOf } from "../gateway/failures.ts";
import { queueWrites } from "../platform/pipes.ts";
import { signalsOf } from "../platform/signals.ts";
import { Runtime } from "../runtime/runtime.ts";

const SIGNALS = signalsOf();

export async function createRuntime(config: Config, options?: { inspecting: boolean }): Promise<Runtime> {
  // The last resort, for unhandled rejections too: a bug must not take every other call and server with it.
  process.on("uncaughtException", failureOf);
  queueWrites(process.stderr);
  return Runtime.create(config, {}, options);
}

/** Resolves at the first request to stop. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    const heard = (): void => {
      for (const signal of SIGNALS.stop) process.off(signal, heard);
      resolve();
    };
    for (const signal of SIGNALS.stop) process.on(signal, heard);
  });
}

/** Reloads on SIGHUP until `end`, and then closes the gateway. A further signal cuts the drain short. */
export async function runUntil(runtime: Runtime, end: Promise<unknown>): Promise<void> {
  // A refusal has been logged.
  for (const signal of SIGNALS.reload) process.on(signal, () => void runtime.reload().catch(() => {}));
  await Promise.race([end, runtime.closing]);
  void stopRequested().then(() => runtime.close({ force: true }));
  await runtime.close();
  // A client that holds its end open without reading must not keep the process alive.
  setTimeout(() => process.exit(), 500).unref();
}
