// Backups hold secrets, so they live in the state folder and not beside a file that may be in a repository.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod";
import { messageOf } from "../../protocol/errors.ts";
import { sharedStateFile, writeStateFile } from "../../state/files.ts";
import { stateDir } from "../../state/folder.ts";
import { type Change, changeOf, entryAt } from "./change.ts";
import { editorFor, replaceFile, textAt } from "./formats.ts";
import type { Plan } from "./plan.ts";

const keyLists = z.array(z.array(z.string()));
const text = z.string();
const insertion = z.object({ keys: z.array(text), key: text.optional(), item: z.unknown() });
const journalSchema = z.object({
  version: z.literal(1),
  changes: z.array(
    z.object({
      path: text,
      existed: z.boolean(),
      before: text,
      after: text,
      removed: keyLists,
      added: keyLists,
      inserted: z.array(insertion).default([]),
    }),
  ),
});

const journalPath = (client: string): string => join(stateDir(), "installs", `${client}.json`);

async function installed(client: string): Promise<Change[]> {
  const path = journalPath(client);
  if (!existsSync(path)) return [];
  return (await sharedStateFile(path, journalSchema, () => ({ version: 1 as const, changes: [] }))).changes;
}

export async function backUp(path: string, content: string): Promise<string> {
  const stamp = `${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}-${randomUUID().slice(0, 4)}`;
  const backup = join(stateDir(), "backups", `${stamp}-${basename(path)}`);
  await writeStateFile(backup, content);
  return backup;
}

/** Returns the backups' paths. */
export async function apply(client: string, changes: Change[], undoing: boolean): Promise<string[]> {
  // The client itself may have written to a file while the user was being asked.
  const moved = changes.find(({ path, before }) => textAt(path) !== before);
  if (moved) throw new Error(`${moved.path} changed in the meantime. Nothing was written. Run the command again.`);
  const backups = await Promise.all(changes.filter((one) => one.existed).map((one) => backUp(one.path, one.before)));
  const earlier = await installed(client);
  const all = [...earlier, ...changes];
  const record = (kept: Change[]): Promise<void> =>
    kept.length > 0
      ? writeStateFile(journalPath(client), JSON.stringify({ version: 1, changes: kept }))
      : rm(journalPath(client), { force: true });
  const write = (path: string, content: string): Promise<void> => {
    const madeByUs = all.some((change) => change.path === path && !change.existed);
    return content === "" && madeByUs ? rm(path, { force: true }) : replaceFile(path, content);
  };
  // Recorded first, so that `--undo` can mend what a crash leaves half done.
  if (!undoing) await record(all);
  const written: Change[] = [];
  try {
    for (const change of changes.filter(({ before, after }) => before !== after)) {
      await write(change.path, change.after);
      written.unshift(change);
    }
  } catch (error) {
    for (const { path, before } of written) await write(path, before);
    await record(earlier);
    throw new Error(`Nothing was changed. ${messageOf(error)}`);
  }
  if (undoing) await record([]);
  return backups;
}

/** Takes back every install for the client, the latest first. */
export async function planUndo(client: string): Promise<Plan> {
  const plan: Plan = { changes: [], warnings: [] };
  for (const change of (await installed(client)).reverse()) {
    const later = plan.changes.find(({ path }) => path === change.path);
    const step = revert(change, later?.after ?? textAt(change.path), plan.warnings);
    if (!later) plan.changes.push(step);
    else {
      const added = [
        ...later.added.filter((keys) => !step.removed.some((one) => `${one}` === `${keys}`)),
        ...step.added,
      ];
      const [removed, inserted] = [
        [...later.removed, ...step.removed],
        [...later.inserted, ...step.inserted],
      ];
      Object.assign(later, { after: step.after, removed, added, inserted });
    }
  }
  return plan;
}

/** Its `inserted` are the rules that are taken out again. */
function revert({ path, before, after, removed, added, inserted }: Change, now: string, warnings: string[]): Change {
  const restorable = removed.filter((keys) => {
    if (entryAt(now, path, keys) === undefined) return true;
    if (!added.some((one) => `${one}` === `${keys}`))
      warnings.push(`${keys.at(-1)} has been added to ${path} again since, and is left as it is.`);
    return false;
  });
  const isNew = (keys: string[]): boolean => entryAt(before, path, keys) === undefined;
  const additions = [...restorable, ...added.filter((keys) => !isNew(keys))].map((keys) => {
    return { keys, piece: editorFor(path).cut(before, keys).piece };
  });
  const change = changeOf(path, now, added.filter(isNew), additions);
  const mended = inserted.reduce((rest, rule) => editorFor(path).withdraw(rest, rule), change.after);
  return { ...change, inserted, after: now === after ? before : mended };
}
