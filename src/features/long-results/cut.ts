import type { ServerCall } from "../../gateway/call-context.ts";
import { changedItems, toJsonInSlices } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { inTurns, type Sliced, sizeOf } from "../../json/pieces.ts";
import { excerptOf } from "../../json/prefix.ts";
import { objectOf, quote, withMembers } from "../../json/splice.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { innerResult } from "../../protocol/tasks.ts";
import { textBlock } from "../../protocol/tool-results.ts";
import { type CutResults, fitting } from "./store.ts";

/** The schema keywords that cannot depend on what a string says. */
const PLAIN_STRING = ["type", "title", "description"];
const PLAIN_OBJECT = [...PLAIN_STRING, "$schema", "properties", "required", "additionalProperties"];

/** Cuts a tool's text at `maxResultSize`. Other blocks, and structured data, cannot be cut and stay valid. */
export function cutIfLong(context: ServerCall, outcome: Outcome, store: CutResults): Outcome | Promise<Outcome> {
  const { server, name, primitive } = context.route;
  const most = server.tools.get(name)?.maxResultSize ?? server.maxResultSize;
  if (outcome.kind !== "complete" || primitive !== "tools" || !most || outcome.result.size <= most) return outcome;
  const { result, replace } = innerResult(context.call.method, outcome);
  return inTurns(cut(context, result, most, store)).then(replace);
}

function textOf(block: Json): string | undefined {
  const text = block.get("text");
  return text && excerptOf(block.get("type")) === "text" ? text.string : undefined;
}

function* cut({ call: { client }, route }: ServerCall, result: Json, most: number, store: CutResults): Sliced<Json> {
  const blocks = result.get("content");
  if (!blocks?.isArray || !blocks.mayHold("text")) return result;
  const texts: string[] = [];
  /** How much of `most` the blocks so far have left, with a line break after each. */
  let room = most;
  let shown = 0;
  const kept = yield* changedItems(blocks, (block) => {
    const own = textOf(block);
    if (own === undefined) return block;
    texts.push(own);
    if (room < 0) return undefined;
    const fits = fitting(own, room);
    shown += fits + Number(texts.length > 1);
    room = fits < own.length ? -1 : room - Buffer.byteLength(own) - 1;
    if (fits === own.length) return block;
    return fits > 0 ? withMembers(block, { text: quote(own.slice(0, fits)) }) : undefined;
  });
  if (!kept) return result;
  const text = texts.join("\n");
  const note = store.keep({ owner: client.caller.id, route, text, pageBytes: most }, shown);
  const content = ["[", kept, sizeOf(kept) > 0 ? "," : "", textBlock(note), "]"];
  const structured = result.get("structuredContent");
  const members = structured?.isWide ? [] : (structured?.members ?? []);
  const schema = route.definition?.get("outputSchema");
  const isCopy = (member: Json): boolean => takesAnyText(schema, member.key) && member.string === text;
  if (!members.some(isCopy)) return yield* toJsonInSlices(withMembers(result, { content }));
  // Some clients show the model `structuredContent` alone, so a copy of the text there gets the cut and the note too.
  const short = quote(`${text.slice(0, shown)}\n${note}`);
  const structuredContent = objectOf(members.map((member) => [member.key, isCopy(member) ? short : member]));
  return yield* toJsonInSlices(withMembers(result, { content, structuredContent }));
}

/** Whether an output schema is sure to hold whatever string this member has. */
function takesAnyText(schema: Json | undefined, member: string): boolean {
  const hasOnly = (part: Json | undefined, keywords: string[]): boolean =>
    part?.isObject === true && part.each().every(({ key }) => keywords.includes(key));
  return hasOnly(schema, PLAIN_OBJECT) && hasOnly(schema?.get("properties")?.get(member), PLAIN_STRING);
}
