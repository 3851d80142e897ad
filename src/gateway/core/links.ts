import { fillTemplate } from "../../catalog/uris.ts";
import { changedItems, toJsonInSlices, withItemsInSlices } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { type Sliced, soon } from "../../json/pieces.ts";
import { type Fragment, quote, withMembers } from "../../json/splice.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { innerResult } from "../../protocol/tasks.ts";
import type { ServerCall } from "../call-context.ts";
import type { Feature } from "../feature.ts";

/** Keeps the URIs in a result readable. One changes only if it would otherwise lead to another server. */
export const links: Feature = { hooks: () => ({ result: rewriteUris }) };

function rewriteUris(context: ServerCall, outcome: Outcome): Outcome | Promise<Outcome> {
  if (outcome.kind !== "complete") return outcome;
  const { result, replace } = innerResult(context.call.method, outcome);
  const work = withLinks(context, result);
  const rewritten = work ? soon(work) : result;
  return rewritten instanceof Promise ? rewritten.then(replace) : replace(rewritten);
}

/** Nothing if the result plainly has no link, as most have not. */
function withLinks(context: ServerCall, result: Json): Sliced<Json> | undefined {
  const { route } = context;
  const { method } = context.call;
  if (method === "completion/complete" && route.primitive === "resources") return withoutHidden(context, result);
  if (method === "prompts/get") {
    return withItemsInSlices(result, "messages", (message) => {
      const given = message.get("content");
      const content = given && rewriteBlock(context, given);
      return content === given ? message : withMembers(message, { content });
    });
  }
  if (method === "resources/read") {
    return withItemsInSlices(result, "contents", (contents) => {
      if (contents.get("uri")?.string !== route.name) return rewriteUri(context, contents);
      return route.exposed === route.name ? contents : withMembers(contents, { uri: quote(route.exposed) });
    });
  }
  const blocks = result.get("content");
  if (!(blocks?.noted ? blocks.noted.some(mayLink) : blocks?.mayHold("resource"))) return undefined;
  return withItemsInSlices(result, "content", (block) => rewriteBlock(context, block));
}

function mayLink(block: Json): boolean {
  return (block.get("uri") ?? block.get("resource")) !== undefined;
}

/** A value suggested for a template's variable would name a resource, which may be hidden from this caller. */
function* withoutHidden({ view, route, call: { params } }: ServerCall, result: Json): Sliced<Json> {
  const completion = result.get("completion");
  const values = completion?.get("values");
  if (!values?.isArray) return result;
  const completed = params.get("argument")?.get("name")?.string;
  const settled = params.get("context")?.get("arguments");
  const kept = yield* changedItems(values, (value) => {
    const uri = fillTemplate(route.name, (name) => (name === completed ? value : settled?.get(name))?.string);
    return view.allowsResource(route.server.name, uri) ? value : undefined;
  });
  if (!kept) return result;
  const shown = withMembers(completion, { values: ["[", kept, "]"], total: undefined });
  return yield* toJsonInSlices(withMembers(result, { completion: shown }));
}

function rewriteBlock(context: ServerCall, block: Json): Fragment {
  const type = block.get("type")?.string;
  if (type === "resource_link") return rewriteUri(context, block);
  const embedded = type === "resource" ? block.get("resource") : undefined;
  const resource = embedded && rewriteUri(context, embedded);
  return resource === embedded ? block : withMembers(block, { resource });
}

function rewriteUri({ view, route }: ServerCall, holder: Json): Fragment {
  const uri = holder.get("uri")?.string;
  const exposed = uri === undefined ? uri : view.resources.noteLink(route.server.name, uri);
  return exposed === undefined || exposed === uri ? holder : withMembers(holder, { uri: quote(exposed) });
}
