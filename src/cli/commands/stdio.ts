import { locateConfig } from "../../config/locate.ts";
import { loadConfig } from "../../runtime/config.ts";
import { clientDied } from "../client-process.ts";
import { releaseStartUpMemory, tuneEngine } from "../engine.ts";
import { createRuntime, runUntil, stopRequested } from "../lifecycle.ts";
import type { Options } from "../output.ts";

export async function stdio({ config, profile }: Options & { profile?: string }): Promise<void> {
  // First, since who is behind a launcher can be told only while the client lives.
  const died = clientDied();
  // Editors start this command inside strangers' repositories, whose gateway.yaml could run anything.
  const runtime = await createRuntime(loadConfig(locateConfig(config, { workingFolder: false })));
  tuneEngine();
  releaseStartUpMemory();
  await runUntil(runtime, Promise.race([runtime.stdio({ profile }), died, stopRequested()]));
}
