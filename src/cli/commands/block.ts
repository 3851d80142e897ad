import { existsSync } from "node:fs";
import { ApiError, OPERATOR } from "../../admin/route.ts";
import { UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { loadClusterStore } from "../../config/load.ts";
import { locateConfig } from "../../config/locate.ts";
import { accessOf, readAccess, type WrittenAccess } from "../../config/written-access.ts";
import { type Block, parseBlocks, setBlocked, storedBlocks } from "../../features/blocks/block-list.ts";
import { malformedName, unknownName } from "../../features/blocks/names.ts";
import { messageOf } from "../../protocol/errors.ts";
import { loadConfig } from "../../runtime/config.ts";
import { stateDir } from "../../state/folder.ts";
import { FileRecords } from "../../state/records/files.ts";
import { RedisRecords } from "../../state/records/redis.ts";
import type { RecordStore } from "../../state/records/store.ts";
import { gatewaysFor, type RemoteOptions } from "../gateways.ts";
import { complain, print, printJson, table } from "../output.ts";

type BlockOptions = RemoteOptions & { force?: boolean };

export async function block(who: string | undefined, options: BlockOptions): Promise<void> {
  if (who !== undefined) return change(who, true, options);
  const lists = await atEachStore(options, "GET", "/api/blocks", async (records) =>
    parseBlocks(await storedBlocks(records)),
  );
  const blocks = [
    ...new Map(lists.flatMap(({ blocks }: { blocks: Block[] }) => blocks.map((each) => [each.who, each]))).values(),
  ];
  const rows = blocks.map((each) => [each.who, each.since, each.by]);
  if (options.json) printJson(JSON.stringify({ blocks }));
  else print(rows.length > 0 ? table([["BLOCKED", "SINCE", "BY"], ...rows]) : "Nobody is blocked.");
}

export function unblock(who: string, options: RemoteOptions): Promise<void> {
  return change(who, false, options);
}

async function change(who: string, blocked: boolean, options: BlockOptions): Promise<void> {
  const refusal = malformedName(who);
  if (refusal) throw new UsageError(refusal);
  const path = `/api/callers/${encodeURIComponent(who)}/${blocked ? "block" : "unblock"}${options.force ? "?force=true" : ""}`;
  const answers = await atEachStore(options, "POST", path, async (records, isAccepted) => {
    if (blocked && !isAccepted && !options.force) checkName(who, options.config);
    return { changed: await setBlocked(records, who, blocked, OPERATOR) };
  });
  const changed = answers.some((answer) => answer.changed);
  if (options.json) printJson(JSON.stringify({ who, blocked, changed }));
  else if (changed) print(`${blocked ? "Blocked" : "Unblocked"} ${who}.`);
  else print(`${who} was ${blocked ? "blocked already" : "not blocked"}.`);
}

function checkName(who: string, flag: string | undefined): void {
  const access = accessIn(flag);
  const unknown = unknownName(who, access);
  if (unknown) throw new UsageError(unknown);
  if (!access.keys) complain(`The name ${who} was not checked, since the config's keys cannot be read.`);
}

/** Blocking must work while the config is broken, or its variables are not set in this shell. */
function accessIn(flag: string | undefined): WrittenAccess {
  let path: string | undefined;
  try {
    path = locateConfig(flag, { workingFolder: true });
    return accessOf(loadConfig(path).auth);
  } catch {
    return path ? readAccess(path) : {};
  }
}

/**
 * Asks the running gateways, which audit the change and need no config to be read. If none answers, it goes to the store
 * itself: the replicas' Redis, or the state folder. `isAccepted` says whether some gateway has done as asked.
 */
async function atEachStore<T>(
  options: RemoteOptions,
  method: string,
  path: string,
  directly: (records: RecordStore, isAccepted: boolean) => Promise<T>,
): Promise<T[]> {
  const isGone = options.config !== undefined && !existsSync(absolutePath(options.config));
  const gateways = await gatewaysFor({ ...options, config: isGone ? undefined : options.config });
  if (options.url !== undefined) return Promise.all(gateways.map((gateway) => gateway.send<T>(method, path)));
  const serving = gateways.filter(({ process }) => process?.command === "serve");
  const asked = await Promise.allSettled(serving.map((gateway) => gateway.send<T>(method, path)));
  const answers = asked.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
  const failures = asked.flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
  // Gateways of several configs may be running, and only one need know the name.
  if (asked.length > 0 && failures.every((error) => error instanceof ApiError && error.status === 404)) {
    if (answers.length === 0) throw new UsageError(messageOf(failures[0]));
    return answers;
  }
  const cluster = clusterIn(options.config);
  using store = cluster && (await (await import("../../cluster/store-client.ts")).connectToStore(cluster));
  return [
    ...answers,
    await directly(store ? new RedisRecords(store) : new FileRecords(stateDir()), answers.length > 0),
  ];
}

function clusterIn(flag: string | undefined): ReturnType<typeof loadClusterStore> {
  try {
    return loadClusterStore(locateConfig(flag, { workingFolder: true }));
  } catch (error) {
    complain(`Using the state folder. For replicas, run this beside one of them, or pass --url. ${messageOf(error)}`);
    return undefined;
  }
}
