import { Json, TRUSTED } from "./json.ts";
import { atOnce, joinedInSlices, mapInSlices, type Sliced, SMALL_BYTES, scannedInSlices } from "./pieces.ts";
import { type Fragment, piecesOf, toBuffer, withMembers } from "./splice.ts";
import { endBefore, nextToken } from "./walk.ts";

const BATCH = 256;

/** What takes an item's place: the item itself if it is to stay, and nothing if it is to go. */
export type ItemChange = (item: Json) => Fragment | undefined;

/** The items of an array, changed and without their brackets, or nothing if none changes. No item is kept meanwhile. */
export function* changedItems(array: Json, change: ItemChange): Sliced<Buffer[] | undefined> {
  const { bytes } = array;
  const done: Buffer[] = [];
  let parts: Fragment[] = [];
  let comma = "";
  const add = (part: Fragment): void => {
    parts.push(comma, part);
    comma = ",";
  };
  let kept = nextToken(bytes, array.start + 1);
  const keepUpTo = (token: number): void => {
    if (kept < token) add(bytes.subarray(kept, endBefore(bytes, token)));
  };
  let hasChanged = false;
  let pause = array.start + SMALL_BYTES;
  for (const item of array.each()) {
    if (item.start > pause) {
      pause = item.start + SMALL_BYTES;
      if (parts.length > 0) done.push(toBuffer(parts));
      parts = [];
      yield;
    }
    const changed = change(item);
    if (changed === item) continue;
    hasChanged = true;
    keepUpTo(item.start);
    if (changed !== undefined) add(changed);
    kept = nextToken(bytes, item.end);
  }
  if (!hasChanged) return undefined;
  keepUpTo(array.end - 1);
  return [...done, ...piecesOf(parts)];
}

/** `object` with the items of its array `key` changed, or `object` itself if none changes. */
export function* withItemsInSlices(object: Json, key: string, change: ItemChange): Sliced<Json> {
  const array = object.get(key);
  const items = array?.isArray ? yield* changedItems(array, change) : undefined;
  return items ? yield* toJsonInSlices(withMembers(object, { [key]: ["[", items, "]"] })) : object;
}

/** The same for an object whose size is known to be small. */
export function withItems(object: Json, key: string, change: ItemChange): Json {
  return atOnce(withItemsInSlices(object, key, change));
}

/** `arrayOf` for very many items. */
export function* arrayInSlices(items: readonly Fragment[]): Sliced<Json> {
  const batches = Array.from({ length: Math.ceil(items.length / BATCH) }, (_, index) => index * BATCH);
  const pieces = yield* mapInSlices(batches, (first) =>
    piecesOf(items.slice(first, first + BATCH).map((item, index) => (first + index > 0 ? [",", item] : item))),
  );
  return Json.trusted(yield* joinedInSlices(piecesOf(["[", pieces, "]"])));
}

/** `toJson` for a value that may be large, and will be read again. */
export function* toJsonInSlices(fragment: Fragment): Sliced<Json> {
  return yield* scannedInSlices(yield* joinedInSlices(piecesOf(fragment)), TRUSTED);
}
