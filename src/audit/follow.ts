import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY_MS } from "../util/duration.ts";
import { linesBackward, linesForward, unlessMissing } from "../util/line-files.ts";
import { listSeries } from "./parts.ts";
import { type Entry, entriesOf, type Selection } from "./selection.ts";

const POLL_MS = 200;
/** The offset of a file that nothing will be added to. */
const FINISHED = Number.POSITIVE_INFINITY;

export interface FollowOptions extends Pick<Selection, "onDamage"> {
  signal?: AbortSignal;
}

/**
 * Notes where every file ends, and resolves to the records that come after, from all processes and across rotations,
 * until the signal. A result comes as a record of its own. Each series is in order; two may differ by one poll.
 */
export async function followAudit(dir: string, options: FollowOptions = {}): Promise<AsyncGenerator<Entry>> {
  const offsets = new Map<string, number>();
  for (const { path } of [...(await listSeries(dir)).values()].flat()) {
    const file = await stat(path).catch(unlessMissing);
    if (!file || isOld(file.mtimeMs)) offsets.set(path, FINISHED);
    else offsets.set(path, (await linesBackward(path, file.size).next()).value?.end ?? 0);
  }
  return follow(dir, offsets, options);
}

function isOld(modified: number): boolean {
  return modified < Date.now() - DAY_MS;
}

async function* follow(dir: string, known: Map<string, number>, options: FollowOptions): AsyncGenerator<Entry> {
  const { signal, onDamage } = options;
  for (let offsets = known; !signal?.aborted; await sleep(POLL_MS)) {
    const before = offsets;
    offsets = new Map();
    for (const parts of (await listSeries(dir)).values()) {
      for (const part of parts) {
        let offset = before.get(part.path) ?? 0;
        const file = offset === FINISHED ? undefined : await stat(part.path).catch(unlessMissing);
        if (file && file.size > offset) {
          for await (const { lines, end } of linesForward(part.path, offset)) {
            yield* entriesOf(part, lines, { onDamage });
            offset = end;
          }
        }
        offsets.set(part.path, file && part === parts.at(-1) && !isOld(file.mtimeMs) ? offset : FINISHED);
      }
    }
  }
}
