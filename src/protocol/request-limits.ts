import type { Json } from "../json/json.ts";
import { excerpt } from "../json/strings.ts";

export interface RequestLimits {
  members: number;
  nameSize: number;
}

/** The members that are matched, logged or repeated in other messages. */
const NAMES = "jsonrpc method id name uri taskId requestId progressToken cursor level protocolVersion".split(" ");

/** Which limit a request's params pass, if any: they would be costly to judge and audit. Deeper data is only relayed. */
export function excessIn(params: Json, limits: RequestLimits): string | undefined {
  const { members, nameSize } = limits;
  if (params.size <= Math.min(members, nameSize)) return undefined;
  const isTooWide = (object: Json): boolean => object.size > members && object.width > members;
  const wide = isTooWide(params) ? params : params.members.find(isTooWide);
  if (wide) return `"${excerpt(wide.key)}" has more members than limits.members (${members}).`;
  return longNameIn(params, limits) ?? longNameIn(params.get("ref"), limits) ?? longNameIn(params.get("_meta"), limits);
}

export function longNameIn(object: Json | undefined, { nameSize }: RequestLimits): string | undefined {
  if (!object || object.size <= nameSize) return undefined;
  const long = NAMES.find((key) => (object.get(key)?.size ?? 0) > nameSize);
  return long && `The "${long}" is longer than limits.nameSize (${nameSize} bytes).`;
}
