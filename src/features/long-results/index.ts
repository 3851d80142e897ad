import type { Route } from "../../catalog/route.ts";
import type { Parsed } from "../../config/schema/extensions.ts";
import { duration, size } from "../../config/schema/values.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { Feature } from "../../gateway/feature.ts";
import { Json } from "../../json/json.ts";
import { amend } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import type { ListKind } from "../../protocol/lists.ts";
import { cutIfLong, cutScriptResult, maxSizeOf } from "./cut.ts";
import { survivesCut } from "./output-schema.ts";
import { CutResults, READ_RESULT } from "./store.ts";

const limits = {
  keptResults: size
    .prefault("64MiB")
    .describe(
      "The most memory for results that were cut short. Past it, the caller who holds the most loses its " + "oldest.",
    ),
  keptResultTime: duration.prefault("15m").describe("How long a result that was cut short is kept unread."),
};

const tool = {
  maxResultSize: size
    .optional()
    .describe(
      "The size past which the text in a tool's result is cut, to be read on with `read_result`. Off by " +
        "default. Redaction comes first. Images, audio and embedded resources stay whole and are not counted. A " +
        "member of `structuredContent` that repeats the text is cut too. If the rest is too large, it moves into " +
        "the text as JSON, so the tool is listed without its output schema, unless that is one unconstrained " +
        "string.",
    ),
};

declare module "../../config/types.ts" {
  interface Limits extends Parsed<typeof limits> {}
  interface ServerConfig extends Parsed<typeof tool> {}
  interface ToolConfig extends Parsed<typeof tool> {}
}

const DEFINITION = Json.of({
  name: READ_RESULT,
  description: "Read the next part of a tool result that was cut short.",
  inputSchema: {
    type: "object",
    properties: { cursor: { type: "string", description: "From the note at the end of the last part." } },
    required: ["cursor"],
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
});

/** The tools that each running script has called, by their exposed names. */
const calledBy = new WeakMap<Call, Map<string, Route>>();

/** Cuts a tool's text at `maxResultSize`, and offers the rest through `read_result`. */
export const longResults: Feature<CutResults> = {
  settings: { limits, server: tool, tool },

  catalog: ({ servers }) => (servers.some(cutsResults) ? { reservedNames: [READ_RESULT], shownDefinition } : {}),

  start: (gateway) => new CutResults(() => gateway.config.limits, gateway.mode !== "command"),

  hooks({ config, state: store, gateway }) {
    if (!config.servers.some(cutsResults)) return {};
    return {
      result(context, outcome) {
        const {
          call: { source, parent },
          route,
        } = context;
        if (source.script === undefined || !parent) return cutIfLong(context, outcome, store);
        // A script reads it whole, and only what the script returns reaches the model.
        calledBy.getOrInsertComputed(parent, () => new Map()).set(route.exposed, route);
        return outcome;
      },
      scriptResult: (context, outcome) =>
        cutScriptResult(context, [...(calledBy.get(context.call)?.values() ?? [])], outcome, store),
      tools: [
        {
          name: READ_RESULT,
          definition: (view) => (view.toolServers.some(cutsResults) ? DEFINITION : undefined),
          run: (context) =>
            store.read(context.view, context.call.arguments, (route) => gateway.pipeline.reveal(context, route)),
        },
      ],
      holdsState: (_caller, route) => cutsResults(route.server),
    };
  },
};

/** A client refuses a result that lacks the structured data which the tool's schema promises. */
function shownDefinition(definition: Json, server: ServerConfig, kind: ListKind, forScripts?: boolean): Json {
  const schema = kind === "tools" && !forScripts ? definition.get("outputSchema") : undefined;
  const mayBeDropped = schema && maxSizeOf(server, definition.get("name")?.string ?? "") && !survivesCut(schema);
  return mayBeDropped ? amend(definition, { outputSchema: undefined }) : definition;
}

function cutsResults(server: ServerConfig): boolean {
  return [server, ...server.tools.values()].some(({ maxResultSize }) => maxResultSize !== undefined);
}
