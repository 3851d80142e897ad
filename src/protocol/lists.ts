import { EVENTS } from "./events.ts";
import { SKILLS } from "./skills.ts";

/** What a server offers, and what policy rules name. */
export type Primitive = "tools" | "prompts" | "resources";

interface ListSpec {
  method: string;
  primitive: Primitive;
  /** The member that identifies an item. */
  key: string;
  /** What a server must declare to have this list, if it is not in the core protocol. */
  extension?: string;
}

/** The lists, by the member of the result that holds each. */
export const LISTS = {
  tools: { method: "tools/list", primitive: "tools", key: "name" },
  prompts: { method: "prompts/list", primitive: "prompts", key: "name" },
  resources: { method: "resources/list", primitive: "resources", key: "uri" },
  resourceTemplates: { method: "resources/templates/list", primitive: "resources", key: "uriTemplate" },
  skills: { method: "skills/list", primitive: "resources", key: "uri", extension: SKILLS },
  events: { method: "events/list", primitive: "tools", key: "name", extension: EVENTS },
} as const satisfies Record<string, ListSpec>;

export type ListKind = keyof typeof LISTS;

export const LIST_KINDS = Object.keys(LISTS) as ListKind[];
export const PRIMITIVES: readonly Primitive[] = ["tools", "prompts", "resources"];

export function listChanged(primitive: Primitive): string {
  return `notifications/${primitive}/list_changed`;
}

export function extensionOf(kind: ListKind): string | undefined {
  return (LISTS[kind] as ListSpec).extension;
}
