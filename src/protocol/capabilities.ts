import type { Json } from "../json/json.ts";
import { excerptOf } from "../json/prefix.ts";
import type { Era } from "./eras.ts";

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

export interface Capabilities {
  declared: Declared;
  text: string;
  /**
   * Whether it is a legacy client that can be asked things. A server of both eras may ask in the middle of a call only
   * on a legacy connection, so such a client gets one, as it would directly.
   */
  prefersLegacy: boolean;
  /** Clients with equal keys can share an instance and a catalog. */
  key: string;
}

export function capabilitiesOf(declared: Declared, isLegacy = false): Capabilities {
  const { sampling, elicitation, roots, extensions } = declared;
  const text = JSON.stringify({ sampling, elicitation, roots, extensions });
  const prefersLegacy = isLegacy && (sampling ?? elicitation ?? roots) !== undefined;
  return { declared, text, prefersLegacy, key: prefersLegacy ? `${text} legacy` : text };
}

export const NO_CAPABILITIES: Capabilities = capabilitiesOf({});

export function readCapabilities(given: Json | undefined, era: Era): Capabilities {
  const declared: Declared = {};
  const sampling = given?.get("sampling");
  if (sampling?.isObject) declared.sampling = flags(sampling, ["context", "tools"]);
  const elicitation = given?.get("elicitation");
  // An empty object means forms only, and is the one spelling of that which servers of every revision understand.
  if (elicitation?.isObject) declared.elicitation = elicitation.get("url") ? flags(elicitation, ["form", "url"]) : {};
  if (given?.get("roots")?.isObject) declared.roots = { listChanged: true };

  const extensions = given?.get("extensions");
  const apps = extensions?.get(APPS);
  if (apps) {
    const types = apps.get("mimeTypes");
    const mimeTypes = [...(types?.isArray ? types.each().take(8) : [])].flatMap((type) => excerptOf(type, 99) ?? []);
    declared.extensions = { [APPS]: { mimeTypes } };
  }
  if (era === "modern" && extensions?.get(TASKS)) {
    declared.extensions = { ...declared.extensions, [TASKS]: {} };
  }
  return capabilitiesOf(declared, era === "legacy");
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
