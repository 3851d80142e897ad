import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { unlessMissing } from "../../util/line-files.ts";
import { retryWhileInUse, withFileLock, writeStateFile } from "../files.ts";
import type { RecordStore } from "./store.ts";

const recordFile = z.object({ version: z.literal(1), expires: z.number().optional(), value: z.string() });
type RecordFile = z.output<typeof recordFile>;

/** One file for each record, under `records/KIND/` in the state folder. */
export class FileRecords implements RecordStore {
  private readonly folder: string;

  constructor(stateDir: string) {
    this.folder = join(stateDir, "records");
  }

  async get(kind: string, name: string): Promise<string | undefined> {
    const record = await read(this.pathOf(kind, name));
    return record && !hasExpired(record) ? record.value : undefined;
  }

  set(kind: string, name: string, value: string, expires?: number): Promise<void> {
    const path = this.pathOf(kind, name);
    return withFileLock(path, () => write(path, value, expires));
  }

  swap(kind: string, name: string, expected: string | undefined, value: string, expires?: number): Promise<boolean> {
    const path = this.pathOf(kind, name);
    return withFileLock(path, async () => {
      if ((await this.get(kind, name)) !== expected) return false;
      await write(path, value, expires);
      return true;
    });
  }

  delete(kind: string, name: string): Promise<void> {
    const path = this.pathOf(kind, name);
    return withFileLock(path, () => retryWhileInUse(() => rm(path, { force: true })));
  }

  async *names(only?: string): AsyncIterable<[string, string]> {
    for (const kind of only ? [only] : await filesIn(this.folder)) {
      for (const file of await filesIn(join(this.folder, kind)))
        if (file.endsWith(".json")) yield [kind, file.slice(0, -5)];
    }
  }

  locked<T>(kind: string, name: string, work: () => Promise<T>): Promise<T> {
    return withFileLock(`${this.pathOf(kind, name)}.work`, work);
  }

  /** Redis does this by itself. */
  async removeExpired(signal: AbortSignal): Promise<void> {
    for await (const [kind, name] of this.names()) {
      if (signal.aborted) return;
      const path = this.pathOf(kind, name);
      const isDue = async (): Promise<boolean> => hasExpired(await read(path).catch(() => undefined));
      if (await isDue()) await withFileLock(path, async () => (await isDue()) && rm(path, { force: true }));
    }
  }

  private pathOf(kind: string, name: string): string {
    return join(this.folder, kind, `${name}.json`);
  }
}

function hasExpired(record: RecordFile | undefined): boolean {
  return record?.expires !== undefined && record.expires <= Date.now();
}

async function read(path: string): Promise<RecordFile | undefined> {
  const text = await readFile(path, "utf8").catch(unlessMissing);
  try {
    return text === undefined ? undefined : recordFile.parse(JSON.parse(text));
  } catch {
    throw new Error(`${path} is damaged, or was written by a later release.`);
  }
}

function write(path: string, value: string, expires: number | undefined): Promise<void> {
  return writeStateFile(path, `${JSON.stringify({ version: 1, expires, value } satisfies RecordFile)}\n`);
}

async function filesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessMissing)) ?? [];
}
