// The gateway's own tools. What is said of them depends on the config and the caller, never on which servers are up.
import type { ServerConfig } from "../../config/types.ts";
import { Json } from "../../json/json.ts";

export const SEARCH_TOOLS = "search_tools";
export const CALL_TOOL = "call_tool";
export const CALL_READ_ONLY_TOOL = "call_read_only_tool";
export const RUN_CODE = "run_code";
export const USUAL_MATCHES = 5;
export const MAX_MATCHES = 50;
/** A short list is the point of searching, so the servers get this many bytes however many there are. */
const DIRECTORY_BYTES = 2000;

const CALL_SCHEMA = {
  type: "object",
  properties: {
    name: { type: "string", description: `The name that ${SEARCH_TOOLS} gave.` },
    arguments: { type: "object", description: "As its inputSchema asks.", additionalProperties: true },
  },
  required: ["name"],
};

export const CALL_DEFINITION = Json.of({
  name: CALL_TOOL,
  description: `Call a tool that may change or delete things. Search first, for the tool's name and inputSchema.`,
  inputSchema: CALL_SCHEMA,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
});

export const CALL_READ_ONLY_DEFINITION = Json.of({
  name: CALL_READ_ONLY_TOOL,
  description: `Call a tool whose "callWith" in ${SEARCH_TOOLS} names this one. It runs only read-only tools.`,
  inputSchema: CALL_SCHEMA,
  annotations: { readOnlyHint: true, openWorldHint: true },
});

export const RUN_CODE_DEFINITION = Json.of({
  name: RUN_CODE,
  description:
    `Run JavaScript that calls the tools which ${SEARCH_TOOLS} finds. \`await tools.NAME(args)\` (or tools["NAME"]) gives ` +
    "the result, { content, structuredContent }, and throws on an error. Promise.all runs calls in parallel. You see " +
    "only what the code returns or logs, so filter first. There is no timer, import or network, and nothing is kept between runs.",
  inputSchema: {
    type: "object",
    properties: { code: { type: "string", description: "The body of an async function, without type annotations." } },
    required: ["code"],
  },
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
});

export function searchDefinition(servers: readonly ServerConfig[], forScripts: boolean): Json {
  const use = forScripts
    ? `Gives their TypeScript signatures, for ${RUN_CODE}.`
    : `Run one with ${CALL_READ_ONLY_TOOL} if its "callWith" says so, or else with ${CALL_TOOL}.`;
  return Json.of({
    name: SEARCH_TOOLS,
    description: `Find tools for a task, best first. ${use} Servers: ${directory(servers)}.`,
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "One thing to do, in plain words." },
        server: { type: "string", description: "Search only this server." },
        limit: { type: "integer", minimum: 1, maximum: MAX_MATCHES, default: USUAL_MATCHES },
      },
      required: ["query"],
    },
    outputSchema: {
      type: "object",
      properties: { tools: { type: "array", items: { type: "object" } } },
      required: ["tools"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  });
}

/** Descriptions give way before names do. */
function directory(servers: readonly ServerConfig[]): string {
  for (const most of [200, 60]) {
    const described = servers
      .map(({ name, description }) => (description ? `${name} (${opening(description, most)})` : name))
      .join(", ");
    if (Buffer.byteLength(described) <= DIRECTORY_BYTES) return described || "none";
  }
  let bytes = 0;
  const named = servers
    .map(({ name }) => name)
    .filter((name) => {
      bytes += Buffer.byteLength(`${name}, `);
      return bytes <= DIRECTORY_BYTES;
    });
  return named.join(", ") + (named.length < servers.length ? ` and ${servers.length - named.length} more` : "");
}

function opening(text: string, most: number): string {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most).join("")}…` : text;
}
