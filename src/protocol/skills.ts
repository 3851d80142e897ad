// The words of the Skills extension that routing and the lock need too.
import { hash } from "node:crypto";
import type { Json } from "../json/json.ts";

export const SKILLS = "io.modelcontextprotocol/skills";
export const GET_SKILL = "skills/get";
export const READ_DIRECTORY = "resources/directory/read";
export const SKILL_SCHEME = "skill://";
export const MANIFEST = "/SKILL.md";
const MAX_SKILL_DEPTH = 16;

/** A skill's folder, given the URI of its `SKILL.md`. */
export function rootOf(skillUri: string): string {
  return skillUri.endsWith(MANIFEST) ? skillUri.slice(0, -MANIFEST.length) : skillUri;
}

export function isInFolder(uri: string, folder: string): boolean {
  return uri.startsWith(folder) && (uri.length === folder.length || uri[folder.length] === "/");
}

/** Whether a text has the URI of a skill in whose folder `uri` lies. Outside the skills' own scheme, it must be `uri`. */
export function namesSkillAround(text: string | undefined, uri: string): boolean {
  if (!uri.startsWith(SKILL_SCHEME)) return uri.endsWith(MANIFEST) && text?.includes(uri) === true;
  const names = uri.split("/", MAX_SKILL_DEPTH);
  // The first two are the scheme and the gap after it.
  return names.some((_, at) => at > 1 && text?.includes(names.slice(0, at + 1).join("/") + MANIFEST));
}

/** The files that a skill lists. One that is generated lists none. */
export function filesOf(skill: Json): Json[] {
  const files = skill.get("resources");
  return files?.isArray ? [...files.each()] : [];
}

/** The file that an item of a `resources/read` result holds. */
export function bytesOf(contents: Json): Buffer {
  const text = contents.get("text")?.string;
  return text === undefined ? Buffer.from(contents.get("blob")?.string ?? "", "base64") : Buffer.from(text);
}

export function digestOf(bytes: Buffer): string {
  return `sha256:${hash("sha256", bytes)}`;
}
