import type { Json } from "../json/json.ts";
import { excerptOf } from "../json/prefix.ts";

export const APPS = "io.modelcontextprotocol/ui";
export const TASKS = "io.modelcontextprotocol/tasks";

type Flag = Record<string, never>;

/** The client capabilities that the gateway can route. No others are promised to a server. */
export interface Declared {
  sampling?: { context?: Flag; tools?: Flag };
  elicitation?: { form?: Flag; url?: Flag };
  roots?: { listChanged?: boolean };
  extensions?: { [APPS]?: { mimeTypes: string[] }; [TASKS]?: Flag };
}

/** Equal capabilities have equal text, so clients that declare them can share an instance and a catalog. */
export interface Capabilities {
  declared: Declared;
  text: string;
}

export function capabilitiesOf(declared: Declared): Capabilities {
  const { sampling, elicitation, roots, extensions } = declared;
  return { declared, text: JSON.stringify({ sampling, elicitation, roots, extensions }) };
}

export const NO_CAPABILITIES: Capabilities = capabilitiesOf({});

/** `known` names the extensions that the client's protocol has. */
export function readCapabilities(
  given: Json | undefined,
  known: readonly (typeof APPS | typeof TASKS)[],
): Capabilities {
  const declared: Declared = {};
  const sampling = given?.get("sampling");
  if (sampling?.isObject) declared.sampling = flags(sampling, ["context", "tools"]);
  const elicitation = given?.get("elicitation");
  // An empty object means forms only, and is the one spelling of that which servers of every revision understand.
  if (elicitation?.isObject) declared.elicitation = elicitation.get("url") ? flags(elicitation, ["form", "url"]) : {};
  if (given?.get("roots")?.isObject) declared.roots = { listChanged: true };

  const extensions = given?.get("extensions");
  const apps = known.includes(APPS) && extensions?.get(APPS);
  if (apps) {
    const types = apps.get("mimeTypes");
    const mimeTypes = [...(types?.isArray ? types.each().take(8) : [])].flatMap((type) => excerptOf(type, 99) ?? []);
    declared.extensions = { [APPS]: { mimeTypes } };
  }
  if (known.includes(TASKS) && extensions?.get(TASKS)) {
    declared.extensions = { ...declared.extensions, [TASKS]: {} };
  }
  return capabilitiesOf(declared);
}

function flags(given: Json, names: string[]): Record<string, Flag> {
  return Object.fromEntries(names.filter((name) => given.get(name)?.isObject).map((name) => [name, {}]));
}

/** The capability that a client lacks to be asked this question, if any. */
export function missingFor(method: string, params: Json, { declared }: Capabilities): Declared | undefined {
  if (method === "roots/list") return declared.roots ? undefined : { roots: {} };
  if (method === "sampling/createMessage") {
    if (!declared.sampling) return { sampling: {} };
    return params.get("tools") && !declared.sampling.tools ? { sampling: { tools: {} } } : undefined;
  }
  const { elicitation } = declared;
  if (params.get("mode")?.string === "url") return elicitation?.url ? undefined : { elicitation: { url: {} } };
  return elicitation && (elicitation.form || !elicitation.url) ? undefined : { elicitation: { form: {} } };
}
