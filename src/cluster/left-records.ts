import { join } from "node:path";
import { FileRecords } from "../state/records/files.ts";
import { log } from "../telemetry/log.ts";

const KINDS = { links: "linked accounts", "sign-in-people": "sign-ins", marks: "marks" };

/**
 * Warns of what a gateway stored before it became a replica. It is not copied: Redis keeps no trace of a deleted record,
 * so a copy could bring back a sign-in that was ended there. Never rejects.
 */
export async function warnOfLeftRecords(stateDir: string): Promise<void> {
  const files = new FileRecords(stateDir);
  for (const [kind, what] of Object.entries(KINDS)) {
    if (!(await hasLive(files, kind).catch(() => false))) continue;
    const folder = join(stateDir, "records", kind);
    log.warn(`A replica does not use the ${what} in ${folder}. Delete that folder unless another gateway needs it.`);
  }
}

async function hasLive(files: FileRecords, kind: string): Promise<boolean> {
  for await (const [, name] of files.names(kind)) if (await files.get(kind, name)) return true;
  return false;
}
