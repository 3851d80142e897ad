// Input schemas that MCP allows but model APIs do not. One such tool fails every request of a client that sends it on.
import { anyGlob } from "../../config/patterns.ts";
import type { Config } from "../../config/types.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { Json } from "../../json/json.ts";
import type { Examination } from "./examination.ts";
import type { Finding } from "./finding.ts";

const REFUSED_BY_BOTH = ["oneOf", "anyOf", "allOf"];
const REFUSED_BY_OPENAI = ["enum", "const", "not"];
/** What Anthropic's API demands of an argument's name. */
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

export function schemaFindings({ config, catalog }: Snapshot, examinations: readonly Examination[]): Finding[] {
  return examinations.flatMap(({ server, inventory }) => {
    const section = catalog.sections.get(server.name);
    const offered = (inventory?.tools ?? []).filter(
      ({ name, definition }) =>
        section?.allows("tools", name, definition) && isListed(config, `${server.name}/${name}`),
    );
    const faults = new Map(
      offered.flatMap(({ name, definition }) => {
        const fault = faultIn(definition.get("inputSchema"));
        return fault ? [[name, fault]] : [];
      }),
    );
    return [...faults].map(
      ([name, fault]): Finding => ({
        level: "warning",
        server: server.name,
        message: `The input schema of the tool ${JSON.stringify(name)} ${fault} the whole request.`,
        fix:
          `Add the tool to servers.${server.name}.denyTools, or set discovery: search and keep it out of alwaysList. ` +
          "The lasting fix is a plain object schema in the server.",
      }),
    );
  });
}

/** In search mode a schema reaches the model as text, unless its tool is always listed. */
function isListed(config: Config, tool: string): boolean {
  return [config, ...config.profiles.values()].some(
    ({ discovery = config.discovery, alwaysList = config.alwaysList }) =>
      discovery === "list" || anyGlob(alwaysList ?? [])(tool),
  );
}

function faultIn(schema: Json | undefined): string | undefined {
  const keywords = [...REFUSED_BY_BOTH, ...REFUSED_BY_OPENAI].filter((keyword) => schema?.get(keyword));
  const properties = schema?.get("properties");
  const oddName = properties?.isObject && properties.each().some(({ key }) => !ARGUMENT_NAME.test(key));
  const forms = [
    ...(keywords.length ? [`${keywords.join(" and ")} at the top`] : []),
    ...(oddName ? ['an argument whose name is not 1 to 64 letters, digits, "_", "." or "-"'] : []),
  ];
  if (forms.length === 0) return undefined;
  const anthropic = oddName || keywords.some((keyword) => REFUSED_BY_BOTH.includes(keyword));
  const apis = [...(anthropic ? ["Anthropic's"] : []), ...(keywords.length ? ["OpenAI's"] : [])];
  return `has ${forms.join(", and ")}, for which ${apis.join(" and ")} ${apis.length > 1 ? "APIs refuse" : "API refuses"}`;
}
