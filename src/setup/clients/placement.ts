// Which entry of gateway.yaml an imported server goes into, or the name and prefix of a new one.
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Listed } from "./client-file.ts";
import { type Entry, listOf } from "./dialects.ts";
import { belongsTo } from "./gateway-file.ts";
import { type Imported, sameLaunch, sameServer } from "./import.ts";

type Servers = Map<string, Entry>;

export const prefixOf = ([name, { prefix }]: [string, Entry]): string => String(prefix ?? name);

/** The entry that serves it already or, for a project's server, another project's that is just like it. */
export function entryFor(servers: Servers, prefix: string, imported: Imported): [string, Entry] | undefined {
  const { entry, project } = imported;
  const all = [...servers];
  const namesakes = all.filter((one) => prefixOf(one) === prefix);
  const serving = all.filter(([, existing]) => sameServer(existing, imported));
  if (!project) return serving[0];
  const isTwin = ([, existing]: [string, Entry]): boolean =>
    Boolean(existing.projects) &&
    sameLaunch(existing, entry) &&
    ["cwd", "disabled", "allowTools", "denyTools"].every((key) => isDeepStrictEqual(existing[key], entry[key]));
  // A user's server under another name would not hide the one that has this name.
  const hidesNothing = !namesakes.some(([, existing]) => !existing.projects);
  return (
    serving.find(([, existing]) => existing.projects) ??
    serving.find((one) => hidesNothing || namesakes.includes(one)) ??
    (namesakes.some(([, existing]) => belongsTo(existing, project)) ? undefined : namesakes.find(isTwin))
  );
}

/** A name that is free. `prefix` is absent if a window could be offered another server that has the wanted one. */
export function nameFor(
  servers: Servers,
  { name, project }: Pick<Listed, "name" | "project">,
  wanted: string,
): { key: string; prefix?: string } {
  const clashes = [...servers].some(
    (one) => prefixOf(one) === wanted && (project ? belongsTo(one[1], project) : listOf(one[1].projects).length === 0),
  );
  const base = project && !clashes ? `${name}-${basename(project).replace(/[^\p{L}\p{N}_-]+/gu, "-")}` : name;
  let key = servers.has(name) || clashes ? base : name;
  for (let copy = 2; servers.has(key) || (clashes && key === name); copy++) key = `${base}-${copy}`;
  return clashes ? { key } : { key, prefix: wanted };
}
