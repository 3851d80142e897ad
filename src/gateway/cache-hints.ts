import type { ListKind } from "../protocol/lists.ts";
import type { CacheHints } from "../protocol/outcome.ts";
import { EMPTY_LIST } from "../upstream/lists/listing.ts";
import type { View } from "./view.ts";

/** A merged list is as fresh as its stalest part, and as private as its most private. */
export function cacheHints(view: View, kind: ListKind): CacheHints {
  const lists = [...view.instances.values()].map(({ lists }) => lists.list(kind)).filter((list) => list !== EMPTY_LIST);
  if (lists.length === 0) return { ttlMs: 0, cacheScope: "private" };
  const now = performance.now();
  const left = lists.map((list) => (list ? list.fetchedAt + list.ttlMs - now : 0));
  const isPublic =
    !view.snapshot.policy.variesByCaller && !view.isLinked && lists.every((list) => list?.cacheScope === "public");
  return { ttlMs: Math.max(0, Math.floor(Math.min(...left))), cacheScope: isPublic ? "public" : "private" };
}
