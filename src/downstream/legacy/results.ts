import { withItemsInSlices } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { type Sliced, soon } from "../../json/pieces.ts";
import { type Changes, type Fragment, quote, withMembers } from "../../json/splice.ts";
import { META } from "../../protocol/eras.ts";
import type { Complete } from "../../protocol/outcome.ts";

const legacyLists = new WeakMap<Json, Json | Promise<Json>>();

/** A result in the form that a legacy client of this revision can read. Nearly always it is that already. */
export function legacyResult(
  method: string,
  outcome: Pick<Complete, "result" | "outputSchema">,
  version: string,
): Fragment | Promise<Fragment> {
  const { result, outputSchema } = outcome;
  if (method === "tools/list") {
    return legacyLists.getOrInsertComputed(result, () =>
      result.mayHold("outputSchema") ? soon(withItemsInSlices(result, "tools", withObjectOutput)) : result,
    );
  }
  if (version >= "2025-06-18") return withLegacyMembers(result, outputSchema);
  return soon(withReadableBlocks(result, outputSchema, version));
}

function* withReadableBlocks(given: Json, outputSchema: Json | undefined, version: string): Sliced<Fragment> {
  const readable = (block: Json): Fragment => readableBlock(block, version);
  const result = yield* withItemsInSlices(
    yield* withItemsInSlices(given, "content", readable),
    "messages",
    (message) => {
      const block = message.get("content");
      const content = block && readable(block);
      return content === block ? message : withMembers(message, { content });
    },
  );
  return withLegacyMembers(result, outputSchema);
}

function withLegacyMembers(result: Json, outputSchema: Json | undefined): Fragment {
  const isModern = result.get("resultType") !== undefined;
  // Structured output must match the schema that the client was shown, whichever era its server is of.
  const wraps = needsWrapping(outputSchema) || (isModern && result.get("structuredContent")?.isObject === false);
  const wrapped: Changes | undefined = wraps
    ? { structuredContent: withMembers(undefined, { result: result.get("structuredContent") }) }
    : undefined;
  if (!isModern) return wrapped ? withMembers(result, wrapped) : result;
  const meta = result.get("_meta");
  const hasOthers = meta && meta.width > Number(meta.get(META.serverInfo) !== undefined);
  return withMembers(result, {
    resultType: undefined,
    ttlMs: undefined,
    cacheScope: undefined,
    _meta: hasOthers ? withMembers(meta, { [META.serverInfo]: undefined }) : undefined,
    ...wrapped,
  });
}

/** Legacy structured output is always an object, so any other goes under the key `result`. */
function needsWrapping(schema: Json | undefined): schema is Json {
  return schema !== undefined && schema.get("type")?.string !== "object";
}

function withObjectOutput(tool: Json): Fragment {
  const schema = tool.get("outputSchema");
  if (!needsWrapping(schema)) return tool;
  // References within the schema start from its root, which is about to move, unless it has an identity of its own.
  const moved = schema.get("$id") ? schema : schema.text.replace(/("\$ref"\s*:\s*"#)(?=["/])/g, "$1/properties/result");
  return withMembers(tool, {
    outputSchema: ['{"type":"object","properties":{"result":', moved, '},"required":["result"]}'],
  });
}

/** An older client rejects a whole result over one content type that it does not know. */
function readableBlock(block: Json, version: string): Fragment {
  const type = block.get("type")?.string;
  if (type === "resource_link") return `{"type":"text","text":${quote(block.text)}}`;
  if (type !== "audio" || version >= "2025-03-26") return block;
  const resource = withMembers(undefined, {
    uri: '"audio:inline"',
    mimeType: block.get("mimeType"),
    blob: block.get("data"),
  });
  return withMembers(block, { type: '"resource"', data: undefined, mimeType: undefined, resource });
}
