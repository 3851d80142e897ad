import type { Route } from "../../catalog/route.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { CallContext, ServerCall } from "../../gateway/call-context.ts";
import { changedItems, toJsonInSlices } from "../../json/items.ts";
import { Json } from "../../json/json.ts";
import { inTurns, mapInSlices, type Sliced, sizeOf } from "../../json/pieces.ts";
import { excerptOf } from "../../json/prefix.ts";
import { arrayOf, type Fragment, objectOf, quote, withMembers } from "../../json/splice.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { innerResult } from "../../protocol/tasks.ts";
import { textBlock } from "../../protocol/tool-results.ts";
import { survivesCut } from "./output-schema.ts";
import { type CutResults, fitting } from "./store.ts";

/** Larger JSON counts as repeated only byte for byte, since comparing its values would hold up other calls. */
const MAX_COMPARED_BYTES = 512 * 1024;
const NO_BLOCKS = Json.of([]);

export function maxSizeOf(server: ServerConfig, tool: string): number | undefined {
  return server.tools.get(tool)?.maxResultSize ?? server.maxResultSize;
}

/** Cuts a tool's text and structured data at `maxResultSize`. Other blocks cannot be cut and stay valid. */
export function cutIfLong(context: ServerCall, outcome: Outcome, store: CutResults): Outcome | Promise<Outcome> {
  const { server, name, primitive } = context.route;
  const most = maxSizeOf(server, name);
  if (outcome.kind !== "complete" || primitive !== "tools" || !most || outcome.result.size <= most) return outcome;
  const { result, replace } = innerResult(context.call.method, outcome);
  return inTurns(cut(context, [context.route], result, most, store)).then(replace);
}

/** Cuts what a script returns at the smallest size among the tools that it called, or else among the servers. */
export function cutScriptResult(
  context: CallContext,
  routes: Route[],
  outcome: Outcome,
  store: CutResults,
): Outcome | Promise<Outcome> {
  const sizes =
    routes.length > 0
      ? routes.map(({ server, name }) => maxSizeOf(server, name))
      : context.view.toolServers.map(({ maxResultSize }) => maxResultSize);
  const most = Math.min(...sizes.map((size) => size || Number.POSITIVE_INFINITY));
  if (outcome.kind !== "complete" || outcome.result.size <= most) return outcome;
  return inTurns(cut(context, routes, outcome.result, most, store)).then(complete);
}

function textOf(block: Json): string | undefined {
  const text = block.get("text");
  return text && excerptOf(block.get("type")) === "text" ? text.string : undefined;
}

function* cut(
  { call: { client }, route }: CallContext,
  routes: Route[],
  result: Json,
  most: number,
  store: CutResults,
): Sliced<Json> {
  const given = result.get("content");
  const blocks = given?.isArray ? given : NO_BLOCKS;
  const texts = blocks.mayHold("text") ? yield* mapInSlices(blocks.each(), textOf) : [];
  const own = texts.filter((each) => each !== undefined);
  const ownText = own.join("\n");
  const structured = result.get("structuredContent");
  const schema = route?.definition?.get("outputSchema");
  const parts = structured && partsOf(structured, ownText, most, schema !== undefined && survivesCut(schema));
  const text = parts?.asText === undefined ? ownText : [...(own.length > 0 ? [ownText] : []), parts.asText].join("\n");
  const shown = fitting(text, most);
  if (shown === text.length && !parts?.isDropped) return result;

  let start = 0;
  const keep = (block: Json, whole: string | undefined): Fragment | undefined => {
    if (whole === undefined) return block;
    const room = shown - start;
    start += whole.length + 1;
    if (whole.length <= room) return block;
    return room > 0 ? withMembers(block, { text: quote(whole.slice(0, room)) }) : undefined;
  };
  let index = 0;
  const kept = (yield* changedItems(blocks, (block) => keep(block, texts[index++]))) ?? [
    blocks.bytes.subarray(blocks.start + 1, blocks.each().next().done ? blocks.start : blocks.end - 1),
  ];
  const note = shown < text.length ? store.keep({ owner: client.caller.id, routes, text, pageBytes: most }, shown) : "";
  const added = [parts?.asText === undefined ? "" : text.slice(start, Math.max(start, shown)), note].filter(Boolean);
  const content = [...(sizeOf(kept) > 0 ? [kept] : []), ...added.map(textBlock)];
  // Some clients show the model `structuredContent` alone, so a copy of the text there gets the cut and the note too.
  const short = quote(`${text.slice(0, shown)}\n${note}`);
  const members = parts?.members?.map((member): [string, Fragment] => [
    member.key,
    parts.copies.includes(member) ? short : member,
  ]);
  const structuredContent = parts?.isDropped ? undefined : members ? objectOf(members) : structured;
  return yield* toJsonInSlices(withMembers(result, { content: arrayOf(content), structuredContent }));
}

/** What becomes of a result's structured data. */
interface Parts {
  /** Its members, if it has `copies`. */
  members?: readonly Json[];
  /** The members that are cut as the text is. */
  copies: readonly Json[];
  /** It is too large, and goes only as text. */
  isDropped?: boolean;
  /** What must be added to the text, so that none of it is lost. */
  asText?: string | undefined;
}

/** `isString` says that the client was shown a schema of one string, which the result must go on fitting. */
function partsOf(structured: Json, text: string, most: number, isString: boolean): Parts {
  const members = structured.isWide ? [] : structured.members;
  const copies = members.filter((member) => text !== "" && member.size > text.length && member.string === text);
  const restBytes = copies.reduce((bytes, { size }) => bytes - size, structured.size);
  if (restBytes <= most || (isString && copies.length === 1 && members.length === 1))
    return copies.length > 0 ? { members, copies } : { copies };
  const [sole] = members.length === 1 ? members : [];
  if (isString && sole?.isString) return { members, copies: members, asText: sole.string };
  const isRepeated = [structured, sole].some((value) => value && isTextOf(value, text));
  return { copies: [], isDropped: true, asText: isRepeated ? undefined : structured.text };
}

function isTextOf(value: Json, text: string): boolean {
  if (text === "") return false;
  if (value.isString) return value.size > text.length && value.string === text;
  if (Math.max(value.size, text.length) > MAX_COMPARED_BYTES)
    return value.size === Buffer.byteLength(text) && value.text === text;
  try {
    return Json.scan(Buffer.from(text), { nesting: 512, uniqueKeys: false }).canonical === value.canonical;
  } catch {
    return false;
  }
}
